#include <algorithm>

#include "commands/runtime_stacks.h"
#include "support/binaries.h"

namespace regprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

#ifdef __x86_64__
TEST(GoCalls, HaveRegistersButNoArgumentsByCsConvention) {
  REQUIRE_PROGRAM("go");
  const TempDir folder;
  regprof_output({"record", "--call", "main.leaf", "-c", "100", build_go(folder, "goroutines")},
                 {.folder = folder.path()});
  const RunResult refused = run_regprof({"values", "--value", "arg1"}, {.folder = folder.path()});
  EXPECT_EQ(refused.status, 1);
  EXPECT_NE(refused.err.find("in a Go function"), std::string::npos) << refused.err;
  EXPECT_NE(regprof_output({"values", "--value", "ax", "--json"}, {.folder = folder.path()}).find("0x186a0"),
            std::string::npos);
}
#endif

TEST_P(RuntimeStacks, GoKeepsTheCallerOfAFramelessLeaf) {
  REQUIRE_PROGRAM("go");
  const std::vector<ScriptSample> samples = record({build_go(folder_, "goroutines")});
  EXPECT_GE(whole_share(samples), 0.99);
  for (const ScriptSample& sample : taken_in(samples, "main.leaf")) {
    ASSERT_TRUE(sample.user_stack().starts_with("runtime.goexit")) << sample.user_stack();
    ASSERT_TRUE(sample.user_stack().ends_with(";main.main.func1;main.middle;main.leaf")) << sample.user_stack();
  }
}

TEST_P(RuntimeStacks, StrippedGoHasWholeStacksWithoutGuesses) {
  REQUIRE_PROGRAM("go");
  for (const Arguments& flags : {Arguments{"-ldflags=-s -w"}, Arguments{"-ldflags=-s -w", "-buildmode=pie"},
                                 Arguments{"-ldflags=-s -w -linkmode=external"},
                                 Arguments{"-ldflags=-s -w -linkmode=external", "-buildmode=pie"}}) {
    for (const ScriptSample& sample : taken_in(record({build_go(folder_, "goroutines", flags)}), "main.leaf")) {
      ASSERT_EQ(sample.stack_end, "root") << flags.back() << ": " << sample.user_stack();
      ASSERT_EQ(sample.user_stack(), "runtime.goexit;main.main.func1;main.middle;main.leaf");
      ASSERT_EQ(std::ranges::count(sample.frames, "cfi", &ScriptFrame::via), 3);
    }
    EXPECT_THAT(audit(), Not(HasSubstr("-fasynchronous-unwind-tables")));
  }
}

TEST_P(RuntimeStacks, GoReadsTheClockOnAnotherStack) {
  REQUIRE_PROGRAM("go");
  if (!vdso_reads_the_clock()) GTEST_SKIP() << "this machine's clock needs a system call";
  std::size_t in_vdso = 0;
  std::size_t whole = 0;
  for (const ScriptSample& sample : record({build_go(folder_, "go_clock")})) {
    if (sample.frames.empty() || sample.frames.front().module != "[vdso]") continue;
    ++in_vdso;
    if (sample.stack_end != "root") continue;
    ++whole;
    // The runtime reads the clock too.
    if (!sample.has_function("time.Now") && !sample.has_function("time.Since")) continue;
    ASSERT_THAT(sample.user_stack(),
                testing::ContainsRegex(
                    "^runtime.goexit[^;]*;(runtime.main;main.main|main.main.func1);main.work;main.readClock;"));
  }
  ASSERT_GE(in_vdso, 30U);
  // Without BPF the callers are found by frame pointer, which some builds of the vDSO do not keep.
  if (uses_bpf() || audit().find("Go calls the vDSO on another stack") == std::string::npos) {
    EXPECT_GE(whole, in_vdso * 9 / 10);
  }
  EXPECT_THAT(audit(), Not(HasSubstr("Build " + folder_ / "go_clock")));
}

/// The user stacks of the samples that have `function` among their frames, with their ends after a blank.
std::vector<std::string> stacks_through(const std::vector<ScriptSample>& samples, std::string_view function) {
  std::vector<std::string> stacks;
  for (const ScriptSample& sample : samples) {
    if (sample.user_stack().find(function) != std::string::npos)
      stacks.push_back(sample.user_stack() + " " + sample.stack_end);
  }
  EXPECT_GT(stacks.size(), 30U) << function;
  return stacks;
}

std::size_t count_whole(const std::vector<std::string>& stacks) {
  return static_cast<std::size_t>(
      std::ranges::count_if(stacks, [](const std::string& stack) { return stack.ends_with(" root"); }));
}

constexpr const char* kFromMain = "^runtime.goexit[^;]*;runtime.main;main.main;main.repeat;";

TEST_P(RuntimeStacks, GoWorkOnTheSystemStackKeepsItsGoroutine) {
  REQUIRE_PROGRAM("go");
  const auto stacks = stacks_through(record({build_go(folder_, "go_switches"), "system"}), "runtime.callers.func1");
  for (const std::string& stack : stacks) {
    // The runtime's own heap profiler asks for callers too, and already while it starts.
    if (!stack.ends_with(" root") || stack.find(";runtime.mProf_Malloc;") != std::string::npos) continue;
    ASSERT_THAT(stack, ContainsRegex(std::string(kFromMain) +
                                     "main.askForCallers;.*runtime.systemstack[^;]*;runtime.callers.func1"));
  }
  EXPECT_GE(count_whole(stacks), stacks.size() * (uses_bpf() ? 99 : 90) / 100);
}

TEST_P(RuntimeStacks, CCodeThatGoCallsKeepsItsGoCallers) {
  REQUIRE_PROGRAM("go");
  const auto stacks = stacks_through(record({build_go(folder_, "go_switches"), "cgo"}), ";c_spin");
  for (const std::string& stack : stacks) {
    if (stack.ends_with(" root")) {
      ASSERT_THAT(stack, ContainsRegex(std::string(kFromMain) + "main.viaC;.*runtime.asmcgocall.*;c_spin"));
    }
  }
  // The wrapper that cgo writes uses the frame pointer's register for something else.
  if (uses_bpf() || audit().find("Go switches between a goroutine's stack") == std::string::npos) {
    EXPECT_GE(count_whole(stacks), stacks.size() * (uses_bpf() ? 99 : 90) / 100);
  }
}

TEST_P(RuntimeStacks, GoCallbacksStandOnTheirCCallersOrAreCalledBroken) {
  REQUIRE_PROGRAM("go");
  const std::string program = build_go(folder_, "go_switches");
  const std::string to_leaf = ";crosscall2;runtime.cgocallback.*;main.goLeaf;main.spin";
  for (const auto& [kind, truth] :
       {std::pair(
            "callback",
            kFromMain + ("main.viaC;.*;c_outer;goMiddle;crosscall2;.*;main.goMiddle;.*;c_inner;goLeaf" + to_leaf)),
        std::pair("thread", "clone.*;start_thread;c_thread;goLeaf" + to_leaf)}) {
    const auto stacks = stacks_through(record({program, kind}), ";main.spin");
    for (const std::string& stack : stacks) {
      if (stack.ends_with(" root")) {
        ASSERT_THAT(stack, ContainsRegex(truth));
      }
    }
    EXPECT_GE(count_whole(stacks), uses_bpf() ? stacks.size() * 98 / 100 : 0);
    if (uses_bpf()) continue;
    EXPECT_EQ(count_whole(stacks), 0U);
    EXPECT_THAT(audit(), HasSubstr("Go switches between a goroutine's stack and the system stack"));
  }
}

TEST_P(RuntimeStacks, GoStackGrowthIsChargedToTheFunctionThatNeededIt) {
  REQUIRE_PROGRAM("go");
  const auto stacks = stacks_through(record({build_go(folder_, "go_switches"), "growth"}), ";runtime.copystack");
  for (const std::string& stack : stacks) {
    if (stack.ends_with(" root")) {
      ASSERT_THAT(stack, ContainsRegex("^runtime.goexit[^;]*;.+;runtime.(morestack|systemstack)"));
    }
  }
  EXPECT_GE(count_whole(stacks), uses_bpf() ? stacks.size() * 98 / 100 : 0);
  const auto is_for_recursion = [](const std::string& stack) {
    return stack.find("main.recurse;runtime.morestack") != std::string::npos;
  };
  EXPECT_EQ(std::ranges::count_if(stacks, is_for_recursion) > std::ssize(stacks) / 2, uses_bpf());
}

}  // namespace

}  // namespace regprof::test
