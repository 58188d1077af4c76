// The sample rules on real recordings. The counts are those of perf's raw dump.

#include <gmock/gmock.h>
#include <linux/perf_event.h>

#include <algorithm>

#include "base/bytes.h"
#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

std::vector<ScriptSample> lab_samples(const std::string& name, Arguments more = {}) {
  more.insert(more.end(), {"--sysroot", data_path("recordings/" + name + "/sysroot")});
  return script_samples(data_path("recordings/" + name + "/perf.data"), more);
}

std::vector<ScriptSample> noted(std::vector<ScriptSample> samples, std::string_view note) {
  std::erase_if(samples, [&](const ScriptSample& sample) { return !sample.has_note(note); });
  return samples;
}

void expect_user_only(const ScriptSample& sample) {
  EXPECT_EQ(sample.mode, "user");
  EXPECT_EQ(sample.ip >> 63, 0U);
  for (const ScriptFrame& frame : sample.frames) EXPECT_EQ(frame.mode, "user");
}

TEST(Skid, IsChargedToUserCodeWithItsStack) {
  REQUIRE_TEST_DATA();
  const auto samples = lab_samples("arm64-skid");
  EXPECT_EQ(samples.size(), 204U);
  EXPECT_EQ(noted(samples, "skid").size(), 22U);
  for (const ScriptSample& sample : noted(samples, "skid")) {
    expect_user_only(sample);
    EXPECT_EQ(sample.raw_mode, "kernel");
    EXPECT_FALSE(sample.intr_regs);
    EXPECT_EQ(sample.ip, sample.user_regs.value().at("pc"));
    EXPECT_EQ(sample.stack_end, "root") << sample.user_stack();
    EXPECT_TRUE(is_true_calltree_stack(sample, "calltree-arm64-static")) << sample.user_stack();
  }
  EXPECT_EQ(std::ranges::count(lab_samples("arm64-skid", {"--raw"}), "kernel", &ScriptSample::mode), 22);
}

TEST(Skid, LeavesNoKernelAddressInAnExport) {
  REQUIRE_TEST_DATA();
  const TempDir folder;
  const std::string original = data_path("recordings/arm64-skid/perf.data");
  regprof_output({"export", "--format", "perf", "-i", original, "--sysroot", data_path("recordings/arm64-skid/sysroot"),
                  "-o", folder / "clean.data"});
  const std::string before = read_file(original).value();
  const std::string after = read_file(folder / "clean.data").value();
  for (const ScriptSample& sample : noted(lab_samples("arm64-skid"), "skid")) {
    const std::string_view kernel_ip = text_of(std::as_bytes(std::span(&sample.raw_ip, 1)));
    EXPECT_NE(before.find(kernel_ip), std::string::npos);
    EXPECT_EQ(after.find(kernel_ip), std::string::npos);
  }
  // Nor may any word of the records look like one. The highest numbers are callchain markers and errors.
  const Words words(bytes_of(after).first(after.size() / 8 * 8), std::endian::native);
  constexpr std::size_t kDataOffset = 5;
  constexpr std::size_t kDataSize = 6;
  for (std::size_t index = words[kDataOffset] / 8; index < (words[kDataOffset] + words[kDataSize]) / 8; ++index) {
    ASSERT_FALSE(words[index] >> 48 == 0xffff && words[index] < PERF_CONTEXT_MAX) << "at offset " << 8 * index;
  }

  const auto exported = script_samples(folder / "clean.data");
  const auto expected = lab_samples("arm64-skid");
  ASSERT_EQ(exported.size(), 204U);
  for (std::size_t index = 0; index < exported.size(); ++index) {
    EXPECT_EQ(exported[index].user_stack(), expected[index].user_stack()) << "the names travel without the sysroot";
    EXPECT_EQ(exported[index].notes, expected[index].notes);
    EXPECT_EQ(exported[index].intr_regs, expected[index].intr_regs);
  }
  REQUIRE_PROGRAM("perf");
  const std::string dump = output_of({"perf", "report", "-D", "-i", folder / "clean.data"});
  EXPECT_THAT(dump, testing::ContainsRegex("SAMPLE events: +204"));
  EXPECT_EQ(dump.find("ffff8000"), std::string::npos);
}

TEST(Skid, IsCorrectedInEveryPublicRecordingThatHasIt) {
  REQUIRE_TEST_DATA();
  const std::string manifest = read_file(data_path("corpus/manifest.tsv")).value();
  std::size_t files = 0;
  for (const std::string_view line : lines_of(manifest)) {
    const auto columns = split(line, '\t');
    const std::uint64_t skidded = parse_unsigned(columns.at(8)).value_or(0);
    if (skidded == 0) continue;
    SCOPED_TRACE(columns[0]);
    const auto samples = script_samples(data_path("corpus/" + std::string(columns[0])));
    EXPECT_EQ(samples.size(), parse_unsigned(columns[5]));
    EXPECT_EQ(noted(samples, "skid").size(), skidded);
    for (const ScriptSample& sample : noted(samples, "skid")) expect_user_only(sample);
    ++files;
  }
  EXPECT_GE(files, 7U);
}

TEST(Guest, ShowsNoHostRegisterAndNoHostName) {
  REQUIRE_TEST_DATA();
  const auto guests = noted(lab_samples("arm64-kvm-guest"), "guest");
  EXPECT_EQ(std::ranges::count(guests, "guest-kernel", &ScriptSample::mode), 84);
  EXPECT_EQ(std::ranges::count(guests, "guest-user", &ScriptSample::mode), 76);
  for (const ScriptSample& sample : guests) {
    EXPECT_FALSE(sample.user_regs || sample.intr_regs);
    EXPECT_EQ(sample.frames.at(0).address, sample.raw_ip);
    EXPECT_EQ(sample.frames[0].mode, sample.mode);
    EXPECT_EQ(sample.frames[0].function, "");
    EXPECT_TRUE(sample.has_function("main")) << "the monitor's stack";
  }
}

TEST(Guest, IsZeroedOrSkippedOnRequest) {
  REQUIRE_TEST_DATA();
  const auto zeroed = lab_samples("arm64-kvm-guest", {"--guest", "zero"});
  EXPECT_EQ(noted(zeroed, "guest").size(), 160U);
  for (const ScriptSample& sample : noted(zeroed, "guest")) {
    for (const ScriptRegisters& registers : {sample.user_regs, sample.intr_regs}) {
      EXPECT_THAT(registers.value(), testing::AllOf(testing::SizeIs(33), testing::Each(testing::Pair(testing::_, 0U))));
    }
  }
  const auto skipped = lab_samples("arm64-kvm-guest", {"--guest", "skip"});
  EXPECT_EQ(skipped.size(), zeroed.size() - 160);
  EXPECT_TRUE(noted(skipped, "guest").empty());
  EXPECT_THAT(run_regprof({"report", "--guest", "skip", "-i", data_path("recordings/arm64-kvm-guest/perf.data")}).err,
              testing::HasSubstr("160 guest samples"));
}

TEST(CompatTask, HasEachOfItsOwnRegistersAndNoOther) {
  REQUIRE_TEST_DATA();
  const auto samples = lab_samples("armhf-regmark");
  EXPECT_TRUE(samples.at(0).has_note("malformed"));
  std::size_t marked = 0;
  for (const ScriptSample& sample : samples) {
    if (sample.mode != "user" || sample.user_regs.value().at("r1") != 0xa0a0a001) continue;
    EXPECT_EQ(sample.abi, "arm32");
    EXPECT_EQ(sample.user_regs->size(), 16U);
    EXPECT_EQ(sample.user_regs->at("pc"), sample.ip);
    for (const unsigned number : {2U, 3U, 4U, 5U, 6U, 7U, 8U, 9U, 10U, 11U, 12U}) {
      EXPECT_EQ(sample.user_regs->at("r" + std::to_string(number)), 0xa0a0a000 + number);
    }
    ++marked;
  }
  EXPECT_GT(marked, samples.size() / 2);
}

}  // namespace
}  // namespace regprof::test
