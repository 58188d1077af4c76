#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <fstream>

#include "lab/lab.h"

namespace regprof::test {
namespace {

TEST_F(Lab, ACommandAndTheWholeMachineHaveAnAccountOfTheirTime) {
  for (const Arguments& target : {Arguments{"--"}, Arguments{"-a", "--"}}) {
    Arguments arguments{"-e", "cpu-clock", "-F", "99"};
    arguments.insert(arguments.end(), target.begin(), target.end());
    arguments.insert(arguments.end(), {workload("tree", kNativeAbi), "1000"});
    record(arguments);
    const auto time = nlohmann::json::parse(regprof_output({"audit", "-i", data_, "--json"}))["cpu_time"];
    // The workload stops by its own CPU clock.
    EXPECT_GT(time["user_ns"].get<double>() + time["system_ns"].get<double>(), 0.5e9) << target[0];
    EXPECT_GT(time["sampled_ns"].get<double>(), 0.25e9) << target[0];
  }
}

TEST_F(Lab, ACommandRunsInACgroupOfItsOwnUnlessThatWouldHideItsLimits) {
  const std::string show = "\"$0\" record -q -o \"$1\" cat /proc/self/cgroup";
  EXPECT_THAT(output_of({"sh", "-c", show, regprof_path(), data_}), testing::HasSubstr("/regprof.command."));
  const std::string limited =
      "cd /sys/fs/cgroup && echo +memory >cgroup.subtree_control && mkdir -p limited && "
      "echo 1G >limited/memory.max && echo $$ >limited/cgroup.procs && ";
  EXPECT_EQ(output_of({"sh", "-c", limited + show, regprof_path(), data_}), "0::/limited\n");
}

TEST_F(Arm64Lab, RecordSaysSoIfTheKernelLowersItsRateLimit) {
  const std::string rate = "/proc/sys/kernel/perf_event_max_sample_rate";
  const std::string percent = "/proc/sys/kernel/perf_cpu_time_max_percent";
  const std::string usual_percent = read_file(percent).value();
  std::ofstream(percent) << 1;
  std::ofstream(rate) << 100000;
  const RunResult result = record({"-e", "cycles", "-F", "199", workload("tree", kNativeAbi), "1000"});
  EXPECT_NE(read_file(rate), "100000\n");
  EXPECT_THAT(result.err, testing::HasSubstr("sysctl kernel.perf_event_max_sample_rate=100000"));
  std::ofstream(rate) << 100000;
  std::ofstream(percent) << usual_percent;
}

}  // namespace
}  // namespace regprof::test
