#include "commands/runtime_stacks.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "commands/java_programs.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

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

TEST_P(RuntimeStacks, HandlerOfACallThroughABadPointerLeadsToTheCaller) {
#ifdef __x86_64__
  const Arguments flags{"-m64", "-m32"};
#else
  const Arguments flags{"-g"};
#endif
  for (const std::string& flag : flags) {
    for (const char* kind : {"null", "wild"}) {
      for (const ScriptSample& sample : taken_in(record_odd_stack(kind, flag), "spin")) {
        ASSERT_EQ(sample.stack_end, "root") << flag << " " << kind << ": " << sample.user_stack();
        ASSERT_EQ(sample.user_stack("odd_stacks"), "_start;main;call_through;on_fault;spin");
        const auto caller = std::ranges::find(sample.frames, "call_through", &ScriptFrame::function);
        ASSERT_THAT(caller->via, testing::AnyOf("prologue", "link-register"));
        ASSERT_EQ(std::prev(caller)->address == 0, std::string_view(kind) == "null");
      }
    }
  }
}

#ifdef __x86_64__
TEST_P(RuntimeStacks, ReturnToABadAddressIsNotTakenForACall) {
  for (const ScriptSample& sample : taken_in(record_odd_stack("return"), "spin")) {
    ASSERT_EQ(sample.stack_end, "bad-frame");
    ASSERT_EQ(sample.user_stack("odd_stacks"), "on_fault;spin");
  }
}

TEST_P(RuntimeStacks, FrameAddressInTheRedZoneIsReadOrTheStackEnds) {
  std::size_t truncated = 0;
  for (const ScriptSample& sample : taken_in(record_odd_stack("red-zone"), "in_red_zone")) {
    // The first and last few instructions need no red zone.
    if (!uses_bpf() && sample.stack_end == "truncated") {
      ASSERT_EQ(sample.user_stack(), "in_red_zone");
      ++truncated;
      continue;
    }
    ASSERT_EQ(sample.stack_end, "root");
    ASSERT_EQ(sample.user_stack("odd_stacks"), "_start;main;in_red_zone");
  }
  EXPECT_EQ(truncated == 0, uses_bpf());
  EXPECT_EQ(audit().find("keeps its frame's address below sp") == std::string::npos, uses_bpf()) << audit();
}

TEST_P(RuntimeStacks, SplitStackEndsAtItsSegmentAndTheAuditSaysWhy) {
  // The loader's resolver would not fit in a segment.
  const std::string program = compile("tests/programs/odd_stacks.c", {"-O2", "-fsplit-stack", "-Wl,-z,now"});
  for (const ScriptSample& sample : taken_in(record({program, "large"}), "spin")) {
    ASSERT_THAT(sample.user_stack(), testing::StartsWith("__morestack;"));
    ASSERT_EQ(sample.stack_end, "truncated");
  }
  EXPECT_THAT(audit(), HasSubstr("Build without -fsplit-stack"));
}

TEST_P(RuntimeStacks, JavaOfAnUnknownVersionKeepsTheCallerOfCodeWithoutAFrame) {
  REQUIRE_PROGRAM("javac");
  output_of(
      {"javac", "-J-XX:TieredStopAtLevel=1", "-d", folder_.path(), source_path("tests/programs/TinyMethods.java")});
  // With -Xbatch the program waits for its compiler, however busy the machine is.
  const std::vector<ScriptSample> samples =
      record({"java", future_java_option(), "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions",
              "-XX:+DumpPerfMapAtExit", "-Xbatch", "-XX:-TieredCompilation", "-XX:-UseOnStackReplacement",
              "-XX:CompileCommand=dontinline,TinyMethods::dispatch", "-cp", folder_.path(), "TinyMethods"});
  ASSERT_FALSE(samples.empty());
  std::filesystem::remove("/tmp/perf-" + std::to_string(samples.back().pid) + ".map");

  std::size_t checked = 0;
  std::size_t from_dispatch = 0;
  for (const ScriptSample& sample : samples) {
    const auto is_in = [&](std::size_t frame, std::string_view name) {
      return frame < sample.frames.size() && sample.frames[frame].function.find(name) != std::string::npos;
    };
    // No method here calls itself, so a stale return address would show.
    ASSERT_FALSE(is_in(1, ".dispatch(") && (is_in(0, ".dispatch(") || is_in(2, ".dispatch("))) << sample.user_stack();
    // Only BPF copies the code that tells a method's prologue from its body.
    const bool is_checked = is_in(0, "vtable chunks") || (uses_bpf() && is_in(0, ".apply("));
    if (!is_checked) continue;
    ++checked;
    if (!is_in(1, ".dispatch(")) continue;
    ++from_dispatch;
    ASSERT_THAT(sample.frames[1].via, testing::AnyOf("prologue", "frame-pointer"));
  }
  // The rest are from the JVM's start, and from before dispatch is compiled.
  EXPECT_GT(checked, 30U);
  EXPECT_GE(from_dispatch, checked * 9 / 10);
}
#endif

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
  REQUIRE_X86_MACHINE();
  // The kernel's headers serve both widths, but only the 64-bit compiler looks for them here.
  const Arguments flags{"-m32", "-O2", "-fomit-frame-pointer", "-idirafter", "/usr/include/x86_64-linux-gnu"};
  const std::vector<ScriptSample> samples = record({compile("workloads/calltree.c", flags), "100"});
  EXPECT_GE(whole_share(samples), 0.99);
  for (const ScriptSample& sample : samples)
    ASSERT_TRUE(is_true_calltree_stack(sample, "calltree")) << sample.user_stack();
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
