// Each optimizer builds a working program from an export, and shows in its own words that it used the profile.

#include <gmock/gmock.h>

#include <regex>

#include "support/binaries.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

class Optimizers : public testing::Test {
 protected:
  /// With standard error. `$source` is dispatch.cpp.
  std::string script(const std::string& text) {
    return shell(folder_, "exec 2>&1; source=$programs/formats/dispatch.cpp; regprof=" + regprof_path() + "\n" + text);
  }

  void record(const std::string& command) { script("$regprof record -q -e cpu-clock:u -F 10000 -- " + command); }

  static double number_after(const std::string& pattern, const std::string& text) {
    std::smatch match;
    EXPECT_TRUE(std::regex_search(text, match, std::regex(pattern + "([0-9]+)"))) << pattern << " in " << text;
    return match.empty() ? 0 : std::stod(match[1]);
  }

  TempDir folder_;
};

TEST_F(Optimizers, ClangPromotesTheCommonTargetOfAnIndirectCall) {
  const std::string compile = "$clang -x c++ -O2 -g -fdebug-info-for-profiling $source ";
  script(compile + "-o app");
  record("./app 400");
  script("$regprof export --format llvm-sample -o app.prof");
  const std::string profile = script("cat app.prof");
  // The call is one line below the start of `drive`, in another block than the loop's own code on that line.
  EXPECT_THAT(profile, ContainsRegex("\n 1\\.[0-9]+: [0-9]+ [^\n]*_Z6commonm:"));
  EXPECT_THAT(profile, ContainsRegex("_Z6commonm:[0-9]+:[0-9]+\n( [^\n]*\n)* 0\\.1: _ZL4stepm:[0-9]+\n  1: [1-9]"));
  EXPECT_GT(number_after(" _Z6commonm:", profile), 3 * number_after(" _Z4rarem:", profile));

  const std::string remarks = script(compile + "-fprofile-sample-use=app.prof -Rpass=pgo-icall-prom -o fast");
  EXPECT_THAT(remarks, HasSubstr("Promote indirect call to _Z6commonm"));
  EXPECT_EQ(script("./fast"), script("./app"));
}

TEST_F(Optimizers, SplitDwarfGivesTheSameProfile) {
  for (const auto& [compiler, format] :
       {std::pair("$clang -x c++ -fdebug-info-for-profiling", "llvm-sample"), std::pair("gcc", "gcc-afdo")}) {
    // Both builds have the same code and build id, so one recording serves both.
    const std::string build =
        std::string(compiler) + " -O2 -g -Wl,--build-id=0x0123456789abcdef0123456789abcdef01234567 $source -o app";
    const std::string write = std::string("$regprof export --format ") + format + " -o ";
    script(build);
    record("./app 50");
    script(write + "whole");
    script("rm app; " + build + " -gsplit-dwarf; " + write + "split");
    EXPECT_THAT(script("cat split"), HasSubstr("step")) << format;
    EXPECT_EQ(script("cat split"), script("cat whole")) << format;
    EXPECT_THAT(script("rm *.dwo; ! " + write + "none"), HasSubstr(".dwo is missing")) << format;
  }
}

TEST_F(Optimizers, NameTheBusyCodeThatLacksDebugInfo) {
  folder_.write("start.c", "int work(int, char**); int main(int n, char** words) { return work(n, words) != 0; }");
  script("gcc -O2 -c $source -o work.o; objcopy --redefine-sym main=work work.o; gcc -O2 -g start.c work.o -o app");
  record("./app 50");
  EXPECT_THAT(script("$regprof export -o app.gcov"), ContainsRegex("functions such as (common|drive)"));
}

TEST_F(Optimizers, RefuseDiscriminatorsOfAnotherKind) {
  for (const std::string flag : {"-fpseudo-probe-for-profiling", "-mllvm -enable-fs-discriminator"}) {
    const std::string needed = flag.starts_with("-mllvm") ? " -fdebug-info-for-profiling" : "";
    script("$clang -x c++ -O2 -g $source -o app " + flag + needed);
    record("./app 50");
    EXPECT_THAT(script("! $regprof export --format llvm-sample"), HasSubstr("was built with " + flag));
  }
}

TEST_F(Optimizers, GccTakesItsCountsFromTheProfile) {
  if (std::stoi(script("gcc -dumpversion")) < 12) GTEST_SKIP() << "needs GCC 12";
  script("gcc -O2 -g $source -o app");
  record("./app 400");
  script("$regprof export -o app.gcov");
  EXPECT_EQ(script("gcc -O2 -g $source -fauto-profile=app.gcov -fdump-tree-optimized=dump -o fast"), "");
  const auto entries_of = [&](const std::string& function) {
    return number_after("<bb 2> \\[count: ", script("sed -n '/^;; Function " + function + " /,$p' dump"));
  };
  EXPECT_GT(entries_of("common"), 3 * entries_of("rare"));
  // The loop has several blocks on one line, which GCC 13 and later look up by discriminator.
  const std::string hottest_block =
      script("sed -n '/^;; Function drive /,/^}/p' dump | grep -o '<bb.*count: [0-9]*' | sort -k4 -n | tail -n 1");
  EXPECT_GT(number_after("count: ", hottest_block), entries_of("common") / 2);
  EXPECT_EQ(script("./fast"), script("./app"));
}

TEST_F(Optimizers, BoltMovesTheSampledFunctions) {
  const std::string bolt = script("ls /usr/lib/llvm-*/bin/llvm-bolt 2>/dev/null | tail -n 1 | tr -d '\\n'");
  if (bolt.empty()) GTEST_SKIP() << "llvm-bolt is not installed";
  script("gcc -O2 -fno-reorder-blocks-and-partition -Wl,--emit-relocs $source -o app");
  record("./app 400");
  script("$regprof export -o app.fdata");
  const std::string log =
      script(bolt + " app -data app.fdata -o fast -reorder-blocks=ext-tsp -reorder-functions=exec-count -v=1");
  EXPECT_THAT(log, Not(HasSubstr("objects was ignored")));
  EXPECT_GE(number_after("BOLT-INFO: ", log.substr(log.rfind('\n', log.find("have non-empty execution profile")))), 3);
  // BOLT puts the functions that have a profile between these two symbols. `drive` is local to its file.
  const std::string hot = script(
      "nm -n fast | sed -n '/__hot_start/,/__hot_end/p'; nm -n fast | grep \"^$(nm fast | awk '/__hot_start/ { print "
      "$1 }')\"");
  for (const char* function : {"_Z6commonm", "_Z4rarem", "_ZL5drivemi"}) EXPECT_THAT(hot, HasSubstr(function));
  EXPECT_THAT(script("nm fast"), HasSubstr("_Z6unusedm"));
  EXPECT_THAT(hot, Not(HasSubstr("_Z6unusedm")));
  EXPECT_EQ(script("./fast"), script("./app"));
}

TEST_F(Optimizers, GoInlinesTheHotCall) {
  REQUIRE_PROGRAM("go");
  if (number_after("go1\\.", script("go version")) < 21) GTEST_SKIP() << "needs Go 1.21";
  const std::string plain = build_go(folder_, "hot_call");
  record(plain);
  EXPECT_EQ(script("$regprof export -o default.pgo"), "");
  const std::string result = script("./hot_call");
  const auto functions = [&] { return script("nm hot_call"); };
  EXPECT_THAT(functions(), HasSubstr(" main.mix\n"));
  build_go(folder_, "hot_call", {"-pgo=" + folder_ / "default.pgo"});
  EXPECT_THAT(functions(), Not(HasSubstr(" main.mix\n")));
  EXPECT_EQ(script("./hot_call"), result);
}

TEST_F(Optimizers, RustcCountsTheEntriesOfASampledFunction) {
  REQUIRE_PROGRAM("rustc");
  const std::string compile = "RUSTC_BOOTSTRAP=1 rustc -O -g -Zdebug-info-for-profiling $programs/formats/dispatch.rs ";
  script(compile);
  record("./dispatch 1000000");
  const std::string result = script("$regprof export --format llvm-sample -o app.prof 2>/dev/null; ./dispatch 10");
  const double entries = number_after("3mix[^:\n ]*:[0-9]+:", script("cat app.prof"));
  script(compile + "-Zprofile-sample-use=app.prof --emit=link,llvm-ir");
  // LLVM adds one.
  EXPECT_THAT(script("grep function_entry_count dispatch.ll"),
              HasSubstr("i64 " + std::to_string(std::lround(entries) + 1) + "}"));
  EXPECT_EQ(script("./dispatch 10"), result);
}

TEST_F(Optimizers, TakeBranchRecordsOfAnEventThatHasOnlyANumber) {
  REQUIRE_TEST_DATA();
  // Its event is rc4, for taken branches. All its samples are in the kernel, which is the only thing to object to.
  const std::string recording = data_path("corpus/quipper/perf.data.branch_stack_spec");
  EXPECT_THAT(script("! $regprof export --format bolt -i " + recording), HasSubstr("no sample has an address"));
}

TEST_F(Optimizers, SayWhatIsMissing) {
  const auto refusal = [&](const std::string& arguments) { return script("! $regprof export " + arguments); };
  script("gcc -O2 $source -o app");
  record("./app 100");
  EXPECT_THAT(refusal("--format llvm-sample"), HasSubstr("lacks the debug info"));
  script("gcc -O1 $source -o app");
  EXPECT_THAT(refusal("--format bolt"), HasSubstr("rebuilt since it was recorded"));
  folder_.write("stacks", "main;parse 5\n");
  EXPECT_THAT(refusal("--format bolt -i stacks"), HasSubstr("no sample has an address"));
}

}  // namespace
}  // namespace regprof::test
