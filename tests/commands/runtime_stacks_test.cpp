#include <algorithm>

#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

class RuntimeStacks : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && (uses_bpf() || !users_may_profile())) GTEST_SKIP() << "needs root";
  }

  [[nodiscard]] static bool uses_bpf() { return std::string_view(GetParam()) == "bpf"; }

  std::vector<ScriptSample> record(const Arguments& command) {
    Arguments arguments{"record", "-o", folder_ / "data", "-e", "cpu-clock:u", "--capture", GetParam(), "--"};
    arguments.insert(arguments.end(), command.begin(), command.end());
    regprof_output(arguments);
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

  TempDir folder_;
};

TEST_P(RuntimeStacks, FibersEndAtTheirEntry) {
  for (const char* kind : {"ucontext", "boost"}) {
    for (const ScriptSample& sample : spin_on_other_stack(kind)) {
      ASSERT_EQ(sample.stack_end, "root") << kind << ": " << sample.user_stack();
      ASSERT_TRUE(sample.user_stack().ends_with("fiber_body;spin")) << sample.user_stack();
      ASSERT_EQ(std::ranges::count(sample.frames, "main", &ScriptFrame::function), 0) << sample.user_stack();
    }
  }
}

TEST_P(RuntimeStacks, HandlerOnAnAlternateStackLeadsToTheInterruptedCode) {
  for (const ScriptSample& sample : spin_on_other_stack("sigaltstack")) {
    ASSERT_GT(std::ranges::count(sample.frames, "signal", &ScriptFrame::via), 0) << sample.user_stack();
    // The kernel's own dump holds only the stack that sp is on.
    ASSERT_EQ(sample.stack_end, uses_bpf() ? "root" : "truncated") << sample.user_stack();
    ASSERT_EQ(sample.user_stack("other_stacks"),
              uses_bpf() ? "_start;main;raise_signal;on_signal;spin" : "on_signal;spin");
  }
}

TEST_P(RuntimeStacks, MuslHasWholeStacksWithoutTables) {
  REQUIRE_PROGRAM("musl-gcc");
  const std::vector<ScriptSample> samples = record({compile("workloads/calltree.c", {"-O2"}, "musl-gcc"), "100"});
  EXPECT_GE(whole_share(samples), 0.99);
  for (const ScriptSample& sample : samples)
    ASSERT_TRUE(is_true_calltree_stack(sample, "calltree")) << sample.user_stack();
  EXPECT_TRUE(std::ranges::any_of(samples, [](const ScriptSample& sample) {
    return sample.has_function("on_usr2") && sample.has_function("main");
  }));

  const std::string threads = compile("tests/programs/spinning_threads.c", {"-O2"}, "musl-gcc");
  for (const ScriptSample& sample : taken_in(record({threads}), "spin")) {
    ASSERT_EQ(sample.stack_end, "root") << sample.user_stack();
    ASSERT_EQ(sample.user_stack("spinning_threads"), "worker;spin");
  }
}

TEST_P(RuntimeStacks, I386HasWholeAndTrueStacks) {
  if (run({"uname", "-m"}).out != "x86_64\n") GTEST_SKIP() << "needs an x86-64 machine";
  // The kernel's headers serve both widths, but only the 64-bit compiler looks for them here.
  const Arguments flags{"-m32", "-O2", "-fomit-frame-pointer", "-idirafter", "/usr/include/x86_64-linux-gnu"};
  const std::vector<ScriptSample> samples = record({compile("workloads/calltree.c", flags), "100"});
  EXPECT_GE(whole_share(samples), 0.99);
  for (const ScriptSample& sample : samples)
    ASSERT_TRUE(is_true_calltree_stack(sample, "calltree")) << sample.user_stack();
}

std::string build_goroutines(const TempDir& folder) {
  output_of(
      {"go", "build", "-o", folder / "goroutines", source_path("tests/programs/goroutines.go")},
      {.environment = {"GOCACHE=" + build_path("go-cache"), "GOPATH=" + folder / "go", "GOFLAGS=-buildvcs=false"}});
  return folder / "goroutines";
}

#ifdef __x86_64__
TEST(GoCalls, HaveRegistersButNoArgumentsByCsConvention) {
  REQUIRE_PROGRAM("go");
  const TempDir folder;
  regprof_output({"record", "--call", "main.leaf", "-c", "100", build_goroutines(folder)}, {.folder = folder.path()});
  const RunResult refused = run_regprof({"values", "--value", "arg1"}, {.folder = folder.path()});
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("in a Go function"), std::string::npos) << refused.err;
  EXPECT_NE(regprof_output({"values", "--value", "ax", "--json"}, {.folder = folder.path()}).find("0x186a0"),
            std::string::npos);
}
#endif

TEST_P(RuntimeStacks, GoKeepsTheCallerOfAFramelessLeaf) {
  REQUIRE_PROGRAM("go");
  const std::vector<ScriptSample> samples = record({build_goroutines(folder_)});
  EXPECT_GE(whole_share(samples), 0.99);
  for (const ScriptSample& sample : taken_in(samples, "main.leaf")) {
    ASSERT_TRUE(sample.user_stack().starts_with("runtime.goexit")) << sample.user_stack();
    ASSERT_TRUE(sample.user_stack().ends_with(";main.main.func1;main.middle;main.leaf")) << sample.user_stack();
  }
}

TEST_P(RuntimeStacks, RustThreadsReachTheirStart) {
  REQUIRE_PROGRAM("rustc");
  output_of({"rustc", "-O", "-o", folder_ / "rust_threads", source_path("tests/programs/rust_threads.rs")});
  const std::vector<ScriptSample> samples = record({folder_ / "rust_threads"});
  EXPECT_GE(whole_share(samples), 0.99);
  for (const ScriptSample& sample : taken_in(samples, "rust_threads::leaf")) {
    ASSERT_TRUE(sample.user_stack().ends_with(";rust_threads::middle;rust_threads::leaf")) << sample.user_stack();
  }
}

INSTANTIATE_TEST_SUITE_P(Captures, RuntimeStacks, testing::Values("perf", "bpf"),
                         [](const testing::TestParamInfo<const char*>& test) { return test.param; });

}  // namespace
}  // namespace regprof::test
