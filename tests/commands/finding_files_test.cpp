#include <gmock/gmock.h>

#include <algorithm>

#include "support/binaries.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

TEST(FindingFiles, AFlatSysrootServesARecordingWithoutBuildIds) {
  REQUIRE_PROGRAM("perf");
  REQUIRE_ROOT();
  const TempDir folder;
  shell(folder,
        "mkdir built flat; gcc -O2 -static -Wl,--build-id=none $programs/moved_code.c -o built/app 2>/dev/null; "
        "perf record -q -N -B -e cpu-clock:u -F 499 --call-graph dwarf -o data built/app copied; mv built/app flat/");
  const auto is_named = [](const ScriptSample& sample) { return sample.has_function("middle"); };
  EXPECT_EQ(std::ranges::count_if(script_samples(folder / "data"), is_named), 0);
  EXPECT_GT(std::ranges::count_if(script_samples(folder / "data", {"--sysroot", folder / "flat"}), is_named), 30);
}

TEST(FindingFiles, AnElfFileThatIsNoVdsoIsRefusedAsOne) {
  const RunResult result =
      run_regprof({"report", "-i", source_path("tests/fixtures/format-2/mixed.data"), "--vdso", regprof_path()});
  EXPECT_EQ(result.status, 1);
  EXPECT_THAT(result.err, testing::HasSubstr("is an ELF file, but not a vDSO"));
}

TEST(FindingFiles, AReplacedFileIsSaidToBeSoAndTheAdviceWorks) {
  if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  const TempDir folder;
  const std::string build = "gcc -O2 -Wl,--build-id=none $programs/moved_code.c -o app; ";
  shell(folder, build + regprof_path() + " record -q ./app copied; mkdir kept; mv app kept; " + build);
  const RunResult replaced = run_regprof({"annotate", "spin"}, {.folder = folder.path()});
  EXPECT_THAT(replaced.err, testing::HasSubstr("app was replaced after it was recorded"));
  EXPECT_THAT(replaced.err, testing::HasSubstr("the code of spin is not at hand"));
  const RunResult found = run_regprof({"annotate", "spin", "--sysroot", "kept"}, {.folder = folder.path()});
  EXPECT_THAT(found.err, testing::Not(testing::HasSubstr("not at hand")));
  EXPECT_THAT(found.out, testing::HasSubstr("ret"));
}

TEST(FindingFiles, AFileThatIsOverwrittenBeforeTheRecorderSeesItNeverGetsItsSuccessorsNames) {
  if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  const TempDir folder;
  folder.write("spin.c",
               "__attribute__((noipa)) void WORK(void) { for (volatile int i = 0; i < 100000000; i++); }\n"
               "int main(void) { WORK(); return 0; }\n");
  shell(folder, "for name in first second; do gcc -O2 -Wl,--build-id=none -DWORK=${name}_work spin.c -o $name; done");
  // The shell's parent is the recorder.
  shell(folder, regprof_path() +
                    " record -q -F 99 -- sh -c 'cp first one; ln one two; kill -STOP $PPID; ./one; "
                    "cp second one; kill -CONT $PPID; ./two'");
  const auto stacks_of = [&](const std::string& command) {
    return regprof_output({"export", "--format", "folded", "--comm", command}, {.folder = folder.path()});
  };
  EXPECT_THAT(stacks_of("one"), testing::HasSubstr("[one]"));
  EXPECT_THAT(stacks_of("one"), testing::Not(testing::HasSubstr("second_work")));
  EXPECT_THAT(stacks_of("two"), testing::HasSubstr("second_work"));
}

}  // namespace

}  // namespace regprof::test
