#include "lab/lab.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

namespace regprof::test {

void Lab::SetUp() {
  // Some of the tests record the whole machine or change its settings, so only lab/boot's own word will do.
  if (read_file("/proc/cmdline").value_or("").find("regprof.lab=1") == std::string::npos) {
    GTEST_SKIP() << "runs in the emulated machines of scripts/test-arm64 and scripts/test-x86-64";
  }
}

RunResult Lab::record(Arguments arguments, const RunOptions& options) {
  arguments.insert(arguments.begin(), {"record", "-o", data_});
  RunResult result = run_regprof(std::move(arguments), options);
  EXPECT_EQ(result.status, 0) << result.err;
  return result;
}

std::vector<ScriptSample> Lab::samples_of(const Arguments& arguments, const RunOptions& options) {
  record(arguments, options);
  return script_samples(data_);
}

std::vector<ScriptSample> Lab::enough_samples_of(const std::vector<std::string>& programs, const Arguments& arguments,
                                                 const RunOptions& options) {
  std::vector<ScriptSample> samples;
  const auto has_enough = [&](const std::string& program) { return samples_in(samples, program).size() >= 200; };
  for (int ms = 200; ms <= 12'800 && !std::ranges::all_of(programs, has_enough); ms *= 4) {
    Arguments timed = arguments;
    for (std::string& word : timed) word = fmt::format(fmt::runtime(word), fmt::arg("ms", ms));
    samples = samples_of(timed, options);
  }
  return samples;
}

std::string workload(const std::string& name, const std::string& abi) { return name + "-" + abi; }

void set_paranoid(int level) { std::ofstream("/proc/sys/kernel/perf_event_paranoid") << level; }

std::vector<ScriptSample> samples_in(const std::vector<ScriptSample>& samples, const std::string& program) {
  std::vector<ScriptSample> chosen;
  std::ranges::copy_if(samples, std::back_inserter(chosen),
                       [&](const ScriptSample& sample) { return sample.comm == program; });
  return chosen;
}

bool has_kernel_frame(const ScriptSample& sample) {
  return std::ranges::any_of(sample.frames, [](const ScriptFrame& frame) {
    return frame.mode == "kernel" || frame.address >= kFirstKernelAddress;
  });
}

void expect_calltree(const std::vector<ScriptSample>& samples, const std::string& program, const std::string& abi) {
  SCOPED_TRACE(program);
  std::vector<ScriptSample> own = samples_in(samples, program);
  // During exec a task already has its new name, but not yet its new registers, and at exit it loses its memory.
  const auto is_in_main = [](const ScriptSample& sample) { return sample.has_function("main"); };
  own.erase(own.begin(), std::ranges::find_if(own, is_in_main));
  while (!own.empty() && !is_in_main(own.back())) own.pop_back();
  ASSERT_GE(own.size(), 100U);

  std::set<std::string> whole_stacks;
  for (const ScriptSample& sample : own) {
    EXPECT_EQ(sample.abi, abi);
    EXPECT_TRUE(is_true_calltree_stack(sample, program)) << sample.user_stack();
    if (sample.stack_end == "root") whole_stacks.insert(sample.user_stack(program));
  }
  EXPECT_GE(whole_share(own), 0.97);
  for (const char* branch : {"middle;leaf_spin", "sort_branch;cmp_cb;leaf_spin", "signal_branch;on_usr1;leaf_spin",
                             "signal_branch;on_usr2;leaf_spin", "vdso_branch", "syscall_branch"}) {
    EXPECT_TRUE(whole_stacks.contains(std::string("_start;main;outer;") + branch)) << branch;
  }
}

}  // namespace regprof::test
