#include <algorithm>

#include "base/text/text.h"
#include "perfdata/header/tracing_data.h"
#include "perfdata/recordings.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

Reading read_corpus(const std::string& name) { return read_path(data_path("corpus/" + name)); }

TEST(Corpus, EveryFileMatchesTheManifestInTimeOrder) {
  REQUIRE_TEST_DATA();
  const std::string manifest = read_file(data_path("corpus/manifest.tsv")).value();
  const std::vector<std::string_view> rows = lines_of(manifest);
  ASSERT_GT(rows.size(), 80U);
  for (const std::string_view row : std::span(rows).subspan(1)) {
    const std::vector<std::string_view> column = split(row, '\t');
    SCOPED_TRACE(column[0]);
    const Reading reading = read_corpus(std::string(column[0]));
    EXPECT_EQ(reading.error, "");
    for (const std::string_view warning : lines_of(reading.warnings)) {
      const bool has_trace = column[4].find("auxtrace") != std::string_view::npos;
      EXPECT_CONTAINS(warning, has_trace ? "hardware trace" : "perf's own messages");
    }
    if (!column[3].ends_with('?')) {
      EXPECT_EQ(reading.info.machine, column[3]);
    }
    std::uint64_t sum_of_ip = 0;
    std::uint64_t skids = 0;
    for (const SampleCopy& sample : reading.samples) {
      sum_of_ip += sample.ip;
      if (sample.mode == Mode::kernel && reading.info.events[sample.event].attr.exclude_kernel != 0) ++skids;
    }
    EXPECT_EQ(reading.samples.size(), parse_unsigned(column[5]));
    EXPECT_EQ(std::ranges::count(reading.samples, Mode::kernel, &SampleCopy::mode), parse_unsigned(column[6]));
    EXPECT_EQ(std::ranges::count(reading.samples, Mode::user, &SampleCopy::mode), parse_unsigned(column[7]));
    EXPECT_EQ(skids, parse_unsigned(column[8]));
    EXPECT_EQ(sum_of_ip, parse_hex(column[9]));
    EXPECT_TRUE(std::ranges::is_sorted(reading.samples, {}, &SampleCopy::time_ns));
  }
}

TEST(Corpus, EventNamesAndBuildIdsArePerfs) {
  REQUIRE_TEST_DATA();
  REQUIRE_PROGRAM("perf");
  for (const char* name :
       {"quipper/perf.data.hw_and_sw-3.4", "quipper/perf.data.i686-3.4", "quipper/perf.data.group_desc-4.14"}) {
    SCOPED_TRACE(name);
    const std::string path = data_path(std::string("corpus/") + name);
    const Reading reading = read_path(path);
    const std::string listed = output_of({"perf", "evlist", "-f", "-i", path});
    for (const Event& event : reading.info.events) EXPECT_EQ(lines_of(listed).at(event.index), event.name);
    const std::string ids = output_of({"perf", "buildid-list", "-f", "-i", path});
    for (std::string_view line : lines_of(ids)) {
      const std::string_view id = take_word(line);
      if (line.empty()) continue;
      ASSERT_TRUE(reading.info.build_ids.contains(line)) << line;
      EXPECT_EQ(reading.info.build_ids.find(line)->second.hex(), id);
    }
  }
}

TEST(Corpus, APipeWithoutDescriptionsNamesItsTracepointFromTheTracingData) {
  REQUIRE_TEST_DATA();
  const Reading reading = read_corpus("perfparser/probe.data.stream");
  EXPECT_TRUE(reading.info.events.at(0).name.starts_with("probe_")) << reading.info.events.at(0).name;
}

bool embeds_symbol(const RecordingInfo& info, std::string_view part) {
  return std::ranges::any_of(info.embedded_symbols, [&](const auto& file) {
    return std::ranges::any_of(file.second.symbols,
                               [&](const auto& symbol) { return symbol.name.find(part) != std::string::npos; });
  });
}

TEST(Corpus, SimpleperfGivesItsEventNamesSymbolsAndTracingData) {
  REQUIRE_TEST_DATA();
  EXPECT_TRUE(embeds_symbol(read_corpus("simpleperf/perf_with_symbols.data").info, "main"));
  EXPECT_TRUE(embeds_symbol(read_corpus("simpleperf/runtest_two_functions_arm64_perf.data").info, "Function1"));
  const Reading newer = read_corpus("simpleperf/perf_with_trace_offcpu_v2.data");
  EXPECT_TRUE(embeds_symbol(newer.info, "main"));
  EXPECT_EQ(newer.info.events.at(1).name, "sched:sched_switch");
  for (const char* name : {"perf_with_big_trace_data.data", "perf_with_tracepoint_event.data"}) {
    EXPECT_FALSE(decode_tracing_data(read_corpus(std::string("simpleperf/") + name).info.tracing_data).formats.empty());
  }
}

TEST(Corpus, TheSampleThatTheKernelGarbledDuringAnExecKeepsItsRegisters) {
  REQUIRE_TEST_DATA();
  std::vector<bool> malformed;
  read_path(data_path("recordings/armhf-regmark/perf.data"), [&](const Record& record) {
    const auto* sample = std::get_if<RawSample>(&record.body);
    if (sample == nullptr) return;
    malformed.push_back(sample->malformed);
    EXPECT_TRUE(sample->has(PERF_SAMPLE_REGS_USER));
    EXPECT_EQ(sample->has(PERF_SAMPLE_DATA_SRC), !sample->malformed);
  });
  ASSERT_GT(malformed.size(), 1U);
  EXPECT_TRUE(malformed[0]);
  EXPECT_EQ(std::ranges::count(malformed, true), 1);
}

}  // namespace
}  // namespace regprof::test
