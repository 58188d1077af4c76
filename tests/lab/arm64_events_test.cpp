#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "lab/lab.h"

namespace regprof::test {
namespace {

/// QEMU counts instructions only with -icount. Its shift of 2 makes each take 4 ns, which are 4 cycles.
class Arm64LabWithInstructionCounter : public Lab {
 protected:
  static constexpr double kInstructionsPerCycle = 0.25;

  /// The report's entry for leaf_spin, in each event.
  [[nodiscard]] std::vector<nlohmann::json> entries_of_leaf() const {
    const auto report = nlohmann::json::parse(regprof_output({"report", "-i", data_, "--json"}));
    std::vector<nlohmann::json> entries;
    for (const auto& event : report["events"]) {
      for (const auto& entry : event["entries"]) {
        if (entry["name"] == "leaf_spin") entries.push_back(entry);
      }
    }
    return entries;
  }
};

TEST_F(Arm64LabWithInstructionCounter, SamplesThatReadTheirGroupGiveInstructionsPerCycleInAChild) {
  for (const bool unprivileged : {false, true}) {
    SCOPED_TRACE(unprivileged ? "as an ordinary user" : "as root");
    const auto samples =
        samples_of({"-e", "{cycles,instructions}:S", "-F", "499", "sh", "-c", "tree-arm64 600 p; true"},
                   {.unprivileged = unprivileged});
    EXPECT_TRUE(
        std::ranges::all_of(samples, [](const ScriptSample& sample) { return sample.event.starts_with("cycles"); }));
    EXPECT_GE(whole_share(samples_in(samples, "tree-arm64")), 0.9);
    const nlohmann::json leaf = entries_of_leaf().at(0);
    EXPECT_GT(leaf["self_weight"].get<double>(), 200e6);
    EXPECT_NEAR(leaf["self_ipc"].get<double>(), kInstructionsPerCycle, 0.01);
  }
}

TEST_F(Arm64LabWithInstructionCounter, EachMemberOfAPlainGroupIsSampled) {
  record({"-e", "{cycles,instructions}", "-c", "1000003", "tree-arm64", "600", "p"});
  const std::vector<nlohmann::json> leaf = entries_of_leaf();
  ASSERT_EQ(leaf.size(), 2U);
  EXPECT_NEAR(leaf[1]["self_weight"].get<double>() / leaf[0]["self_weight"].get<double>(), kInstructionsPerCycle, 0.04);
}

TEST_F(Arm64LabWithInstructionCounter, AGroupLargerThanThePmuIsRefused) {
  std::string group = "{cycles";
  for (int member = 0; member < 12; ++member) group += ",instructions";
  const RunResult result = run_regprof({"record", "-o", data_, "-e", group + "}:S", "true"});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, testing::HasSubstr("cannot count at the same time"));
}

using Arm64LabWithSve = Lab;

TEST_F(Arm64LabWithSve, AFrameWithAVectorIsUnwoundByItsLength) {
  for (const char* capture : {"perf", "bpf"}) {
    SCOPED_TRACE(capture);
    auto samples = samples_of({"--capture", capture, "-F", "499", "sve-frame", "3000"});
    std::erase_if(samples, [](const ScriptSample& sample) { return !sample.has_function("holds_vector"); });
    ASSERT_GE(samples.size(), 50U);
    EXPECT_GE(whole_share(samples), 0.97);
    EXPECT_THAT(samples.back().user_stack("sve-frame"), testing::StartsWith("_start;main;holds_vector"));
    for (const ScriptFrame& frame : samples.back().frames) {
      if (frame.function == "main") {
        EXPECT_EQ(frame.via, "cfi");
      }
    }
  }
  EXPECT_FALSE(samples_of({"-e", "cpu-clock", "sve-frame", "200"}).empty()) << "a software event refuses vg";
}

}  // namespace
}  // namespace regprof::test
