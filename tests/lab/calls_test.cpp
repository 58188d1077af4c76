#include <nlohmann/json.hpp>

#include "lab/lab.h"

namespace regprof::test {
namespace {

struct CallingTask {
  const char* name;
  const char* abi;
  bool unprivileged;
};

class LabCalls : public Lab, public testing::WithParamInterface<CallingTask> {
 protected:
  using Counts = std::map<std::string, int>;

  /// By caller, then by value.
  std::map<std::string, Counts> calls_to(const std::string& function, const std::string& argument) {
    const auto table = nlohmann::json::parse(
        regprof_output({"values", "-i", data_, "--function", function, "--value", argument, "--json"}));
    std::map<std::string, Counts> calls;
    for (const nlohmann::json& row : table.at("values")) {
      for (const auto& caller : row.at("callers").items()) {
        caller.value().get_to(calls[caller.key()][row.at("value").get<std::string>()]);
      }
    }
    return calls;
  }
};

TEST_P(LabCalls, AreExactAcrossThreadsAndChildren) {
  // Five tasks make 20 rounds each, at a pace that an ordinary user's rings can take.
  const std::string program = workload("calls", GetParam().abi);
  const RunResult result = record({"--call", "malloc", "--call", "memcpy", program, "20", "2", "2", "20000"},
                                  {.unprivileged = GetParam().unprivileged});
  ASSERT_EQ(result.out, "100\n");
  auto sizes = calls_to("malloc", "arg1");
  EXPECT_EQ(sizes["small"], (Counts{{"0x18", 300}}));
  EXPECT_EQ(sizes["large"], (Counts{{"0x11171", 100}}));
  auto lengths = calls_to("memcpy", "arg3");
  EXPECT_EQ(lengths["copy_short"], (Counts{{"0x11", 300}}));
  EXPECT_EQ(lengths["copy_long"], (Counts{{"0x3e7", 100}}));
}

TEST_P(LabCalls, AreTimedToTheirReturns) {
  // Each sleeps for 20 ms at its end, which is a tail call.
  const std::string program = workload("calls", GetParam().abi);
  ASSERT_EQ(record({"--call", "large", "--returns", program, "3", "1", "0", "20000"},
                   {.unprivileged = GetParam().unprivileged})
                .out,
            "6\n");
  EXPECT_EQ(calls_to("large", "duration >= 20ms")["run_rounds"], (Counts{{"0x1", 6}}));
}

INSTANTIATE_TEST_SUITE_P(Tasks, LabCalls,
                         testing::Values(CallingTask{"NativeAsRoot", kNativeAbi, false},
                                         CallingTask{"NativeAsAUser", kNativeAbi, true},
                                         CallingTask{"CompatAsRoot", kCompatAbi, false}),
                         [](const auto& task) { return std::string(task.param.name); });

}  // namespace
}  // namespace regprof::test
