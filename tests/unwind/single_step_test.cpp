#include <gtest/gtest.h>

#include <iostream>

#include "support/machine.h"
#include "support/paths.h"
#include "support/subprocess.h"
#include "unwind/shadow_stack.h"

namespace regprof::test {
namespace {

struct Build {
  std::string name;
  Abi abi;
  std::string compiler;
  Arguments flags;
  /// The share of instructions at which the stack may end early. It may never be wrong.
  double may_be_cut_short = 0;
  StartAt start = StartAt::program_entry;
};

void PrintTo(const Build& build, std::ostream* out) { *out << build.name; }

class SingleStep : public testing::TestWithParam<Build> {};

TEST_P(SingleStep, FindsTheTrueStackAtEveryInstruction) {
  const Build& build = GetParam();
  const bool is_emulated = build.abi == Abi::arm64 || build.abi == Abi::arm32;
  REQUIRE_PROGRAM(build.compiler);
  if (is_emulated) {
    REQUIRE_PROGRAM("qemu-arm");
  } else if (!kIsX86Machine) {
    GTEST_SKIP() << "needs an x86-64 machine";
  }
  const std::string program = compile("tests/programs/frame_shapes.c", build.flags, build.compiler);
  const std::unique_ptr<Tracee> tracee = (is_emulated ? trace_in_emulator : trace_natively)(program, build.abi);

  const Verdict verdict = check_every_instruction(*tracee, program, build.start);
  std::cout << verdict.whole << " whole (" << verdict.guessed << " with a guess), " << verdict.cut_short
            << " cut short, " << verdict.wrong << " wrong" << verdict.failures << "\n";
  EXPECT_EQ(verdict.wrong, 0U);
  EXPECT_LE(static_cast<double>(verdict.cut_short), build.may_be_cut_short * static_cast<double>(verdict.whole));
  EXPECT_GT(verdict.whole, 2000U);
  EXPECT_GT(verdict.through_signals, 20U);
  EXPECT_TRUE(verdict.functions.contains("never_returns"));
}

constexpr const char* kArm64Gcc = "aarch64-linux-gnu-gcc";
constexpr const char* kArm32Gcc = "arm-linux-gnueabihf-gcc";
constexpr const char* kNoTables = "-fno-asynchronous-unwind-tables";

std::vector<Build> builds() {
  std::vector<Build> usual{
      Build{"x86_64_with_loader", Abi::x86_64, "gcc", {"-O2", "-Wl,-z,lazy"}, 0, StartAt::first_instruction},
      Build{"x86_64_static", Abi::x86_64, "gcc", {"-O3", "-static", "-fno-omit-frame-pointer"}},
      Build{"x86_64_mold_debug_frame", Abi::x86_64, "gcc", {"-O0", "-g", "-gz", kNoTables, "-fuse-ld=mold"}},
      Build{"x86_64_musl", Abi::x86_64, "musl-gcc", {"-O2"}, 0.01},
      Build{"i386", Abi::x86_32, "gcc", {"-m32", "-O2", "-Wl,-z,lazy"}},
      Build{"arm64_signed", Abi::arm64, kArm64Gcc, {"-O2", "-Wl,-z,now", "-mbranch-protection=pac-ret+leaf"}},
      Build{"arm64_clang_without_epilogues",
            Abi::arm64,
            clang_path(),
            {"--target=aarch64-linux-gnu", "-O2", kNoTables, "-funwind-tables", "-mbranch-protection=standard"}},
      Build{"thumb_exidx", Abi::arm32, kArm32Gcc, {"-O2", "-funwind-tables"}, 0.01},
      Build{"arm_clang",
            Abi::arm32,
            clang_path(),
            {"--target=arm-linux-gnueabihf", "-O2", "-g", "-funwind-tables"},
            0.01},
  };
  // Each costs some seconds, so the rest are for work on the unwinder.
  if (std::getenv("REGPROF_TEST_EVERY_BUILD") == nullptr) return usual;
  usual.insert(
      usual.end(),
      {
          Build{"x86_64_clang_lld", Abi::x86_64, clang_path(), {"-O2", "-fuse-ld=lld", "-Wl,-z,lazy"}},
          Build{"x86_64_without_tables", Abi::x86_64, "gcc", {"-O2", kNoTables}, 0.01},
          Build{"x86_64_musl_static", Abi::x86_64, "musl-gcc", {"-O2", "-static"}, 0.01},
          Build{"i386_with_loader", Abi::x86_32, "gcc", {"-m32", "-O2", "-Wl,-z,lazy"}, 0, StartAt::first_instruction},
          Build{"i386_static", Abi::x86_32, "gcc", {"-m32", "-O0", "-static"}},
          // This one reaches the jump tables in glibc's memcpy, whose CFI is wrong.
          Build{"i386_clang_lld", Abi::x86_32, clang_path(), {"-m32", "-O2", "-fuse-ld=lld"}, 0.02},
          Build{"arm64", Abi::arm64, kArm64Gcc, {"-O2", "-fomit-frame-pointer"}},
          Build{"arm64_without_tables", Abi::arm64, kArm64Gcc, {"-O2", kNoTables, "-fno-unwind-tables"}, 0.01},
          Build{"thumb_debug_frame_static", Abi::arm32, kArm32Gcc, {"-O3", "-g", "-static"}, 0.01},
          Build{"thumb_without_tables", Abi::arm32, kArm32Gcc, {"-Os"}, 0.01},
          Build{"arm_exidx", Abi::arm32, kArm32Gcc, {"-O0", "-marm", "-funwind-tables"}, 0.01},
      });
  return usual;
}

INSTANTIATE_TEST_SUITE_P(Builds, SingleStep, testing::ValuesIn(builds()),
                         [](const testing::TestParamInfo<Build>& test) { return test.param.name; });

}  // namespace
}  // namespace regprof::test
