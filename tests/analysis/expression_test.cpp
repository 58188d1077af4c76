#include <gtest/gtest.h>

#include "analysis/values/value_counts.h"
#include "model/sample.h"
#include "query/evaluator.h"

namespace regprof {
namespace {

const Event kCallEvent{.name = "f", .role = EventRole::call};
const Event kTimerEvent{.name = "cpu-clock"};

Sample sample_with(Abi abi, std::initializer_list<std::pair<const char*, std::uint64_t>> registers,
                   const Event& event = kCallEvent) {
  Sample sample;
  sample.event = &event;
  sample.mode = Mode::user;
  sample.abi = abi;
  sample.user_regs.emplace(abi);
  for (const auto& [name, value] : registers) sample.user_regs->set(abi_info(abi).require_register(name), value);
  return sample;
}

std::int64_t value_of(std::string_view text, const Sample& sample = {}) {
  return static_cast<std::int64_t>(Expression::parse(text).evaluate(sample).value.value());
}

std::string why_unknown(std::string_view text, const Sample& sample) {
  const Expression expression = Expression::parse(text);
  const Evaluation evaluation = expression.evaluate(sample);
  if (evaluation.value) return "it is known";
  const Error error = expression.explain(evaluation, sample);
  return error.what() + (". " + error.remedy());
}

std::string parse_failure(const std::string& text) {
  try {
    (void)Expression::parse(text);
  } catch (const UsageError& error) {
    const std::string message = error.what();
    return message.substr(0, message.find('\n'));
  }
  return "it parses";
}

TEST(Expression, ArithmeticAgreesWithTheCompiler) {
  EXPECT_EQ(value_of("1 + 2 * 3 - 8 / 4 % 3"), 1 + 2 * 3 - 8 / 4 % 3);
  EXPECT_EQ(value_of("100 - 10 - 1"), 100 - 10 - 1);
  EXPECT_EQ(value_of("-7 / 2"), -7 / 2);
  EXPECT_EQ(value_of("-7 % 2"), -7 % 2);
  EXPECT_EQ(value_of("-64 >> 2"), -64 >> 2);
  EXPECT_EQ(value_of("1 << 2 + 1"), 1 << (2 + 1));
  EXPECT_EQ(value_of("0xf0 | 0x0f & 0x3c ^ 1"), 0xf0 | ((0x0f & 0x3c) ^ 1));
  EXPECT_EQ(value_of("!0 + ~0"), 1 + ~0);
  EXPECT_EQ(value_of("i8(0x1ff) + u8(0x1ff)"), 254);
  EXPECT_EQ(value_of("10k + 4KiB + 1_000"), 15096);
}

TEST(Expression, MasksBindTighterThanComparisons) { EXPECT_EQ(value_of("8 & 7 == 0"), 1); }

TEST(Expression, NothingTraps) {
  EXPECT_EQ(value_of("(1 << 63) / -1"), INT64_MIN);
  EXPECT_EQ(value_of("1 << 64"), 0);
  EXPECT_EQ(value_of("0 && 1 / 0"), 0);
  EXPECT_TRUE(why_unknown("1 % 0", {}).starts_with("'1 % 0' divides by zero"));
}

TEST(Expression, ArgumentsFollowEachCallingConvention) {
  Sample x86_64 = sample_with(Abi::x86_64, {{"rdi", 1}, {"rsi", 2}, {"rdx", 3}, {"rcx", 4}, {"r8", 5}, {"r9", 6}});
  x86_64.stack_arguments = {7};
  Sample x86_32 = sample_with(Abi::x86_32, {{"eax", 99}});
  x86_32.stack_arguments = {1, 2, 3, 4, 5, 6, 7};
  const Sample arm64 =
      sample_with(Abi::arm64, {{"x0", 1}, {"x1", 2}, {"x2", 3}, {"x3", 4}, {"x4", 5}, {"x5", 6}, {"x6", 7}});
  Sample arm32 = sample_with(Abi::arm32, {{"r0", 1}, {"r1", 2}, {"r2", 3}, {"r3", 4}});
  arm32.stack_arguments = {5, 6, 7};
  for (const Sample& sample : {x86_64, x86_32, arm64, arm32}) {
    for (int n = 1; n <= 7; ++n) EXPECT_EQ(value_of("arg" + std::to_string(n), sample), n) << name(*sample.abi);
    EXPECT_NE(why_unknown("arg8", sample), "it is known");
  }
}

TEST(Expression, PartsOfRegistersHaveTheirAssemblerNames) {
  const Sample x86 = sample_with(Abi::x86_64, {{"ax", 0x1122334455667788}, {"r9", 0x1'0000'0102}});
  EXPECT_EQ(value_of("$RAX", x86), 0x1122334455667788);
  EXPECT_EQ(value_of("%eax", x86), 0x55667788);
  EXPECT_EQ(value_of("ah", x86), 0x77);
  EXPECT_EQ(value_of("r9d + r9b", x86), 0x104);
  EXPECT_EQ(value_of("w3", sample_with(Abi::arm64, {{"x3", 0x5'0000'0006}})), 6);
}

TEST(Expression, MinusOneIsTheSameOnEveryWidth) {
  for (const Abi abi : {Abi::x86_64, Abi::x86_32}) {
    const Sample sample = sample_with(abi, {{"ax", UINT64_MAX}, {"bx", 1}});
    EXPECT_EQ(value_of("ax == -1 && ax < 0 && ax > bx && i64(ax) < bx && ax - bx == -2", sample), 1) << name(abi);
  }
}

TEST(Expression, UnknownValuesSayWhatToRecord) {
  Sample timer = sample_with(Abi::x86_32, {{"ax", 1}}, kTimerEvent);
  EXPECT_NE(why_unknown("arg1", timer).find("--call"), std::string::npos);
  EXPECT_NE(why_unknown("ebx", timer).find("--user-regs=bx"), std::string::npos);
  EXPECT_NE(why_unknown("intr.ax", timer).find("--intr-regs"), std::string::npos);
  EXPECT_TRUE(why_unknown("r8", timer).starts_with("i386 has no register 'r8'. Its registers are: ax cx"));
  timer.notes.add(Note::guest);
  EXPECT_NE(why_unknown("ax", timer).find("guest"), std::string::npos);
}

TEST(Expression, FaultsAreMarked) {
  EXPECT_EQ(parse_failure(""), "expected a value at column 1");
  EXPECT_EQ(parse_failure("arg1 = 3"), "'=' is not an operator at column 6");
  EXPECT_EQ(parse_failure("(arg1"), "expected ')' at column 6");
  EXPECT_EQ(parse_failure("1 + arg0"), "unknown register or argument 'arg0' at column 5");
  EXPECT_EQ(parse_failure("1 < di < 3"), "comparisons do not chain at column 8");
  EXPECT_EQ(parse_failure("99999999999999999999"), "'99999999999999999999' is not a 64-bit integer at column 1");
}

TEST(Expression, DepthIsBounded) {
  std::string sum = "1";
  for (int i = 0; i < 1000; ++i) sum += "+1";
  for (const std::string& text : {sum, std::string(4000, '('), std::string(4000, '-') + "1"}) {
    EXPECT_TRUE(parse_failure(text).starts_with("the expression is more than 200 operations deep"));
  }
}

TEST(Evaluator, WarnsOfSomeUnknownSamplesAndRefusesAll) {
  std::vector<std::string> warnings;
  Diagnostics diagnostics([&](Diagnostics::Kind, std::string_view message) { warnings.emplace_back(message); });
  Evaluator evaluator(Expression::parse("r8"));
  EXPECT_EQ(evaluator.value(sample_with(Abi::x86_32, {{"ax", 1}})), std::nullopt);
  EXPECT_THROW(evaluator.finish(diagnostics), Error);
  EXPECT_EQ(evaluator.value(sample_with(Abi::x86_64, {{"r8", 5}})), 5U);
  evaluator.finish(diagnostics);
  EXPECT_EQ(warnings, std::vector<std::string>{"left out 1 sample: i386 has no register 'r8'"});
}

TEST(ValueCounts, QuantilesAreByNearestRank) {
  ValueCounts counts;
  for (std::uint64_t value = 1; value <= 200; ++value) counts.add(value, value % 4 == 0 ? "rare" : "often");
  counts.add(200, "often");
  const ValueSummary summary = counts.summarize(2);
  EXPECT_EQ(decimal_text(summary.median), "101");
  EXPECT_EQ(decimal_text(summary.p99), "199");
  EXPECT_EQ(decimal_text(summary.sum), "20300");
  EXPECT_EQ(summary.distinct, 200U);
  ASSERT_EQ(summary.values.size(), 2U);
  EXPECT_EQ(summary.values[0].value, 200U);
  EXPECT_EQ(summary.values[1].value, 1U);
  EXPECT_EQ(summary.callers.at(0).count, 151U);
}

TEST(ValueCounts, HistogramHasPowersOfTwoOnBothSidesOfZero) {
  ValueCounts counts(true);
  for (const std::int64_t value : {-3, 0, 4, 7}) counts.add(static_cast<std::uint64_t>(value));
  std::string buckets;
  for (const ValueBucket& bucket : counts.summarize().histogram) {
    buckets += decimal_text(bucket.low) + ".." + decimal_text(bucket.high) + ":" + std::to_string(bucket.count) + " ";
  }
  EXPECT_EQ(buckets, "-3..-2:1 -1..-1:0 0..0:1 1..1:0 2..3:0 4..7:2 ");
}

TEST(ValueCounts, SumDoesNotWrap) {
  ValueCounts counts;
  counts.add(UINT64_MAX);
  counts.add(UINT64_MAX);
  EXPECT_EQ(decimal_text(counts.summarize().sum), "36893488147419103230");
}

}  // namespace
}  // namespace regprof
