#include "base/text/text.h"
#include "commands/value_table.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

#define EXPECT_MENTIONS(text, part) EXPECT_NE((text).find(part), std::string::npos) << (text)

std::string refusal_of(const Arguments& arguments) {
  const RunResult result = run_regprof(arguments);
  EXPECT_NE(result.status, 0);
  EXPECT_EQ(result.out, "");
  return result.err;
}

/// The weights of the folded stacks that hold `frame`.
std::uint64_t folded_weight_through(const std::string& folded, std::string_view frame) {
  std::uint64_t total = 0;
  for (const std::string_view line : lines_of(folded)) {
    if (line.find(frame) != std::string_view::npos) total += parse_unsigned(line.substr(line.rfind(' ') + 1)).value();
  }
  return total;
}

class Values : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this user may not use perf events";
  }
  void record_known_calls() {
    regprof_output({"record", "-o", data_, "--call", "malloc", "--call", "memcpy",
                    compile("workloads/known_calls.c", {"-O2", "-g", "-pthread"}), "5"});
  }
  static std::string divider() { return compile("tests/programs/divide.c", {"-O2", "-g"}); }

#ifdef __x86_64__
  /// It holds the divisor throughout the loop.
  std::string divisor_ = "esi";
#else
  std::string divisor_ = "w1";
#endif
  TempDir dir_;
  std::string data_ = dir_ / "values.data";
};

TEST_F(Values, TextHasQuantilesCallersAndAHistogram) {
  record_known_calls();
  const std::string text = regprof_output(
      {"values", "-i", data_, "--value", "arg1", "--function", "malloc", "--where", "arg1 == 24 || arg1 == 70001"});
  EXPECT_MENTIONS(text, "minimum 24, median 24, 99th percentile 70,001, maximum 70,001, sum 350,365");
  EXPECT_MENTIONS(text, "75.0%");
  EXPECT_MENTIONS(text, "small");
  EXPECT_MENTIONS(text, "131,071");
}

TEST_F(Values, WrappersCanBeSkipped) {
  record_known_calls();
  EXPECT_EQ(values_of(data_, "arg3", {"--function", "memcpy", "--skip-callers", "1"}).from("run_rounds"),
            (std::map<std::uint64_t, std::uint64_t>{{17, 15}, {999, 5}}));
}

TEST_F(Values, WeightMakesAProfileOfBytesAndWhereChoosesSamples) {
  record_known_calls();
  const std::string bytes =
      regprof_output({"export", "-i", data_, "--format", "folded", "--function", "memcpy", "--weight", "arg3"});
  EXPECT_EQ(folded_weight_through(bytes, ";copy_short;"), 15U * 17);
  EXPECT_EQ(folded_weight_through(bytes, ";copy_long;"), 5U * 999);
  EXPECT_EQ(folded_weight_through(bytes, ";small;"), 0U);
  const std::string report = regprof_output({"report", "-i", data_, "--function", "memcpy", "--where", "arg3 == 999"});
  EXPECT_MENTIONS(report.substr(report.find("Callers")), "copy_long");
  EXPECT_EQ(report.find("copy_short"), std::string::npos) << report;
}

TEST_F(Values, TimerSamplesGiveRegistersButNoArguments) {
  regprof_output({"record", "-o", data_, "-e", "cpu-clock:u", "--user-regs", divider()});
  const ValueTable divisors = values_of(data_, divisor_, {"--function", "divide_often"});
  EXPECT_GT(divisors.count(7), 2 * divisors.count(1000));
  EXPECT_EQ(divisors.count(7) + divisors.count(1000), divisors.samples);
  EXPECT_MENTIONS(refusal_of({"values", "-i", data_, "--value", "arg2", "--function", "divide_often"}),
                  "--call divide_often");
  EXPECT_MENTIONS(refusal_of({"report", "-i", data_, "--where", "arg2 == 7"}), "only at a function's entry");
  EXPECT_MENTIONS(refusal_of({"values", "-i", data_, "--value", "intr.sp"}), "--intr-regs");
  EXPECT_MENTIONS(refusal_of({"values", "-i", data_, "--value", "sp", "--function", "divide_ofetn"}), "divide_often");
}

TEST_F(Values, PerfsOwnRegistersAreRead) {
  REQUIRE_PROGRAM("perf");
  output_of({"perf", "record", "-N", "-o", data_, "-e", "cpu-clock:u", "-F", "999",
             divisor_ == "esi" ? "--user-regs=si" : "--user-regs=x1", divider()});
  const ValueTable divisors = values_of(data_, divisor_, {"--function", "divide_often"});
  EXPECT_GT(divisors.count(7), divisors.samples / 2);
  EXPECT_MENTIONS(refusal_of({"values", "-i", data_, "--value", "sp"}), "--user-regs=sp");
}

TEST_F(Values, AnnotationShowsSourceSharesAndTheValuesAtAnAddress) {
  regprof_output({"record", "-o", data_, "-e", "cpu-clock:u", "--user-regs", divider()});
  const std::string listing = regprof_output({"annotate", "-i", data_, "divide_often"});
  EXPECT_MENTIONS(listing, "value = ~(value / divisor);");
  EXPECT_MENTIONS(listing, "div ");
  EXPECT_MENTIONS(listing, divisor_ + " = 7");
  double shares = 0;
  std::string hottest_address;
  double hottest = 0;
  for (std::string_view line : lines_of(listing)) {
    const std::string share(take_word(line));
    if (!share.ends_with('%')) continue;
    shares += std::stod(share);
    if (std::stod(share) > hottest) hottest = std::stod(share), hottest_address = take_word(line);
  }
  EXPECT_NEAR(shares, 100, 1);
  const auto in_function = static_cast<double>(values_of(data_, "1", {"--function", "divide_often"}).samples);
  EXPECT_NEAR(100 * static_cast<double>(values_of(data_, "1", {"--address", hottest_address}).samples) / in_function,
              hottest, 0.2);
}

#ifdef __x86_64__
TEST_F(Values, ArgumentsOfAStaticI386FunctionAreTrueOrRefused) {
  struct Build {
    std::string compiler;
    const char* level;
    /// Where the first argument of a function without unknown callers is.
    std::string first;
  };
  for (const auto& [compiler, level, first] :
       {Build{"gcc", "-O0", "arg1"}, {"gcc", "-O2", "ax"}, {"gcc", "-Os", "ax"}, {clang_path(), "-O2", "cx"}}) {
    SCOPED_TRACE(std::string(compiler) + level);
    regprof_output({"record", "-o", data_, "--call", "uses", "--call", "passes_on", "--call", "called_back",
                    compile("tests/programs/static_functions.c", {"-m32", level}, compiler)});
    EXPECT_EQ(values_of(data_, "arg1", {"--function", "called_back"}).count(33), 1U);
    for (const auto& [function, value] : {std::pair{"uses", 11U}, {"passes_on", 22U}}) {
      EXPECT_EQ(values_of(data_, first, {"--function", function}).count(value), 1U) << function;
      if (first == "arg1") continue;
      EXPECT_MENTIONS(refusal_of({"values", "-i", data_, "--value", "arg1", "--function", function}), "in registers");
    }
  }
}
#endif

TEST_F(Values, ArgumentsAreRefusedInACopyThatLacksAParameter) {
  const std::string program = compile("tests/programs/static_functions.c", {"-O2", "-no-pie"});
  const std::string symbols = output_of({"nm", program});
  const std::size_t end = symbols.find(" t scaled.constprop");
  ASSERT_NE(end, std::string::npos) << symbols;
  // A breakpoint is a counter whose samples are all at the entry.
  regprof_output(
      {"record", "-o", data_, "-e", "mem:0x" + symbols.substr(end - 16, 16) + ":x", "-c", "1", "--user-regs", program});
  EXPECT_MENTIONS(refusal_of({"values", "-i", data_, "--value", "arg1"}), "may have dropped parameters");
}

TEST_F(Values, ArgumentsAreRefusedWhereClangHasDroppedAParameter) {
  const std::string source = "tests/programs/static_functions.c";
  regprof_output(
      {"record", "-o", data_, "--call", "scaled", "--call", "uses", compile(source, {"-O2", "-g"}, clang_path())});
  EXPECT_EQ(values_of(data_, "i32(arg1)", {"--function", "uses"}).count(11), 1U);
  EXPECT_MENTIONS(refusal_of({"values", "-i", data_, "--value", "arg1", "--function", "scaled"}), "dropped parameters");
  for (const std::string flag : {"-g0", "-gline-tables-only", "-g"}) {
    const std::string messages =
        run_regprof({"record", "-o", data_, "--call", "scaled", compile(source, {"-O2", flag}, clang_path())}).err;
    EXPECT_EQ(messages.find("Build with -g") == std::string::npos, flag == "-g") << flag << ": " << messages;
  }
}

TEST_F(Values, MixedRatesAndWrappedWeightsAreNotPassedOffAsAnswers) {
  record_known_calls();
  EXPECT_MENTIONS(refusal_of({"report", "-i", data_, "--function", "memcpy", "--weight", "arg3 - 1000"}), "negative");
  regprof_output({"record", "-o", dir_ / "sparse", "-c", "2", "--call", "malloc",
                  compile("workloads/known_calls.c", {"-O2", "-g", "-pthread"}), "50"});
  EXPECT_MENTIONS(run_regprof({"values", "-i", data_, "-i", dir_ / "sparse", "--value", "arg1"}).err, "different -c");
}

Arguments arm_recording(const std::string& command, const std::string& name, Arguments more) {
  const std::string folder = data_path("recordings/" + name);
  more.insert(more.begin(), {command, "-i", folder + "/perf.data", "--sysroot", folder + "/sysroot"});
  return more;
}

TEST(ArmValues, CompatTaskHasOnlyItsOwnRegisters) {
  REQUIRE_TEST_DATA();
  const ValueTable marks = values_of(data_path("recordings/armhf-regmark/perf.data"), "r4");
  EXPECT_GT(marks.count(0xa0a0a004), marks.samples / 2);
  EXPECT_MENTIONS(refusal_of(arm_recording("values", "armhf-regmark", {"--value", "x20"})), "r0 r1 r2");
}

TEST(ArmValues, GuestsRegistersAreRefused) {
  REQUIRE_TEST_DATA();
  const RunResult result =
      run_regprof(arm_recording("values", "arm64-kvm-guest", {"--value", "x0", "--guest", "zero"}));
  EXPECT_MENTIONS(result.err, "not known in a guest");
}

TEST(ArmValues, Arm64AndThumbCodeIsAnnotated) {
  REQUIRE_TEST_DATA();
  const std::string arm64 = regprof_output(arm_recording("annotate", "arm64", {"leaf_spin"}));
  const std::string thumb = regprof_output(arm_recording("annotate", "armhf-exidx", {"leaf_spin"}));
  EXPECT_MENTIONS(arm64, " ret");
  EXPECT_MENTIONS(thumb, " bne ");
  for (const std::string& listing : {arm64, thumb}) EXPECT_MENTIONS(listing, "  ; ");
}

TEST(ValuesCommand, BadExpressionIsAUsageErrorWithItsColumn) {
  const RunResult result = run_regprof({"values", "--value", "arg1 + * 2"});
  EXPECT_EQ(result.status, 2);
  EXPECT_MENTIONS(result.err, "column 8");
  EXPECT_MENTIONS(result.err, "    arg1 + * 2\n           ^");
}

#undef EXPECT_MENTIONS

}  // namespace
}  // namespace regprof::test
