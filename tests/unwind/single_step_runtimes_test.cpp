#include <gtest/gtest.h>

#include <filesystem>

#include "base/text/text.h"
#include "support/binaries.h"
#include "support/machine.h"
#include "support/subprocess.h"
#include "unwind/shadow_stack.h"

namespace regprof::test {
namespace {

Verdict step_through(const Arguments& command, const RuntimeCheck& check, const Arguments& environment = {}) {
  Verdict verdict = check_every_instruction(*trace_command(command, environment), command[0], check);
  std::cout << verdict.whole << " whole, " << verdict.cut_short << " cut short, " << verdict.wrong << " wrong"
            << verdict.failures << "\n";
  EXPECT_EQ(verdict.wrong, 0U);
  return verdict;
}

TEST(SingleStepRuntime, GoHasTheTrueStackAtEveryInstructionOfEachSwitch) {
  REQUIRE_X86_MACHINE();
  REQUIRE_PROGRAM("go");
  const TempDir folder;
  const Verdict verdict =
      step_through({build_go(folder, "go_switches"), "once"}, {.function = "main.once"}, {"GODEBUG=asyncpreemptoff=1"});
  EXPECT_GT(verdict.whole, 5000U);
  EXPECT_LT(verdict.cut_short, verdict.whole / 50);
  for (const char* function : {"runtime.systemstack.abi0", "runtime.asmcgocall.abi0", "runtime.cgocallback.abi0",
                               "crosscall2", "runtime.copystack", "main.spin"}) {
    EXPECT_TRUE(verdict.functions.contains(function)) << function;
  }
}

TEST(SingleStepRuntime, AFiberEndsAtItsPlantedBottom) {
  REQUIRE_X86_MACHINE();
  const Verdict verdict =
      step_through({compile("tests/programs/moved_code.c", {"-O2", "-DBRIEF", "-Wl,-z,now"}), "planted"}, {});
  EXPECT_TRUE(verdict.functions.contains("fiber_entry"));
  // Only a frame that is at a call is trusted to lead to a planted address, so the entry's own instructions are not.
  EXPECT_LE(verdict.cut_short, 6U);
}

TEST(SingleStepRuntime, PythonsTrampolineKeepsItsCaller) {
  REQUIRE_X86_MACHINE();
  const TempDir folder;
  std::filesystem::copy_file(compile("tests/programs/moved_code.c", {"-O2", "-DBRIEF", "-Wl,-z,now"}),
                             folder / "python");
  const Verdict verdict = step_through({folder / "python", "trampoline"}, {.only_below_jit_code = true});
  EXPECT_GT(verdict.whole, 15U);
  EXPECT_EQ(verdict.cut_short, 0U);
}

TEST(SingleStepRuntime, LuaJitTracesKeepTheirCallers) {
  REQUIRE_X86_MACHINE();
  REQUIRE_PROGRAM("luajit");
  const std::string luajit = std::filesystem::canonical(trim(output_of({"sh", "-c", "command -v luajit"})));
  const Verdict verdict =
      step_through({luajit, source_path("tests/programs/traces.lua"), "0"}, {.only_below_jit_code = true});
  EXPECT_GT(verdict.whole, 200U);
  EXPECT_LT(verdict.cut_short, verdict.whole / 10);
}

}  // namespace

}  // namespace regprof::test
