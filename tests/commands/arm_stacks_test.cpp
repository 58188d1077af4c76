#include <algorithm>
#include <fstream>
#include <sstream>

#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

struct ArmRecording {
  std::string folder;
  std::string program;
};

void PrintTo(const ArmRecording& recording, std::ostream* out) { *out << recording.folder; }

class ArmStacks : public testing::TestWithParam<ArmRecording> {
 protected:
  void SetUp() override { REQUIRE_TEST_DATA(); }

  static std::string path_of(const std::string& name) {
    return data_path("recordings/" + GetParam().folder + "/" + name);
  }

  /// By sample, the addresses of the stacks in which gdb reaches main.
  static std::map<std::size_t, std::vector<std::uint64_t>> gdb_stacks() {
    std::map<std::size_t, std::vector<std::uint64_t>> stacks;
    std::ifstream file(path_of("gdb-bt.txt"));
    for (std::string line; std::getline(file, line);) {
      if (line.find(":main ") == std::string::npos) continue;
      std::vector<std::uint64_t>& stack = stacks[std::stoul(line)];
      std::istringstream frames(line.substr(line.find(' ')));
      for (std::string frame; frames >> frame;) stack.push_back(std::stoull(frame, nullptr, 16));
    }
    return stacks;
  }

  static std::vector<std::uint64_t> user_addresses(const ScriptSample& sample) {
    std::vector<std::uint64_t> addresses;
    for (const ScriptFrame& frame : sample.frames) {
      if (frame.mode == "user" && !frame.inlined) addresses.push_back(frame.address);
    }
    return addresses;
  }
};

TEST_P(ArmStacks, AreGdbsWhereverGdbReachesMain) {
  const std::vector<ScriptSample> samples = script_samples(path_of("perf.data"), {"--sysroot", path_of("sysroot")});
  const auto expected = gdb_stacks();
  ASSERT_GT(expected.size(), 50U);
  for (const auto& [index, stack] : expected) {
    EXPECT_EQ(user_addresses(samples.at(index)), stack) << "sample " << index;
    EXPECT_EQ(samples.at(index).stack_end, "root") << "sample " << index;
  }
  for (const ScriptSample& sample : samples) {
    EXPECT_TRUE(is_true_calltree_stack(sample, GetParam().program)) << sample.user_stack();
  }
}

TEST_P(ArmStacks, StayTrueWithoutTheImageOfTheVdso) {
  const TempDir folder;
  output_of({"cp", path_of("perf.data"), folder / "perf.data"});
  const std::vector<ScriptSample> samples = script_samples(folder / "perf.data", {"--sysroot", path_of("sysroot")});
  for (const auto& [index, stack] : gdb_stacks()) {
    const ScriptSample& sample = samples.at(index);
    const std::vector<std::uint64_t> found = user_addresses(sample);
    EXPECT_EQ(std::ranges::mismatch(found, stack).in1, found.end()) << "sample " << index;
    EXPECT_EQ(sample.stack_end, found == stack ? "root" : "missing-binary") << "sample " << index;
    // Only arm32's vDSO has frames that need its code.
    EXPECT_TRUE(found == stack || sample.abi == "arm32") << "sample " << index;
  }
}

INSTANTIATE_TEST_SUITE_P(Recordings, ArmStacks,
                         testing::Values(ArmRecording{"arm64", "calltree-arm64"},
                                         ArmRecording{"arm64-signal-8k", "calltree-arm64-static"},
                                         ArmRecording{"armhf-exidx", "calltree-armhf-exidx"}));

}  // namespace
}  // namespace regprof::test
