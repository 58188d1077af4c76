#pragma once

#include <gmock/gmock.h>

#include <sstream>

#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {

/// Its parameter is the capture. runtime_stacks_test.cpp instantiates it.
class RuntimeStacks : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && (uses_bpf() || !users_may_profile())) GTEST_SKIP() << "needs root";
  }

  [[nodiscard]] static bool uses_bpf() { return std::string_view(GetParam()) == "bpf"; }

  std::vector<ScriptSample> record(const Arguments& command) {
    Arguments arguments{"record", "-o", folder_ / "data", "-e", "cpu-clock:u", "--capture", GetParam(), "--"};
    arguments.insert(arguments.end(), command.begin(), command.end());
    regprof_output(arguments, {.folder = folder_.path()});
    return script_samples(folder_ / "data");
  }

  /// The samples that are taken in `function`, of which there must be enough to tell.
  static std::vector<ScriptSample> taken_in(std::vector<ScriptSample> samples, std::string_view function) {
    std::erase_if(samples, [&](const ScriptSample& sample) { return !sample.user_stack().ends_with(function); });
    EXPECT_GT(samples.size(), 30U);
    return samples;
  }

  std::vector<ScriptSample> spin_on_other_stack(const std::string& kind) {
    return taken_in(
        record({compile("tests/programs/other_stacks.cpp", {"-O2", "-std=c++20", "-lboost_context"}, "g++"), kind}),
        "spin");
  }

  std::vector<ScriptSample> record_odd_stack(const std::string& kind, const std::string& flag = "-g") {
    return record({compile("tests/programs/odd_stacks.c", {"-O2", flag}), kind});
  }

  /// Without its line breaks and indents.
  std::string audit() {
    std::istringstream words(regprof_output({"audit", "--all", "-i", folder_ / "data"}));
    std::string text;
    for (std::string word; words >> word;) text += word + " ";
    return text;
  }

  TempDir folder_;
};

}  // namespace regprof::test
