#include <gmock/gmock.h>

#include <random>

#include "attribute/stored/stored_sample.h"
#include "perfdata/read/recording_reader.h"
#include "perfdata/write/recording_writer.h"
#include "stream/sample_stream.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

using testing::ElementsAre;

class StoredTail : public testing::Test {
 protected:
  StoredTail() { event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN; }

  std::optional<Attribution> restore(std::vector<std::uint8_t> bytes) {
    tail = std::move(bytes);
    const RawSample sample{.fields = event.attr.sample_type,
                           .misc = PERF_RECORD_MISC_USER,
                           .ip = 0x1000,
                           .callchain = Words(callchain),
                           .tail = std::as_bytes(std::span(tail))};
    Attribution result;
    const SampleContext context{event.attr, Abi::x86_64, *no_mappings(), *no_mappings()};
    return SampleRestorer(places).restore(sample, 2, context, result) ? std::optional(result) : std::nullopt;
  }

  Event event{.name = "cycles"};
  std::vector<std::uint64_t> callchain{PERF_CONTEXT_USER, 0x1000, 0x2000};
  std::vector<std::uint8_t> tail;
  ScriptPlaces places;
};

// These bytes follow docs/file-format.md.
TEST_F(StoredTail, OfALaterVersionIsReadAsFarAsItIsKnown) {
  const std::optional<Attribution> sample = restore({
      0x81, 0x01, 3, 9,    9,    9,           // an entry whose tag is 129
      1,    6,    1, 1,    0,    0,    9, 9,  // the verdict, with two more fields
      5,    4,    2, 0x04, 0xc5, 0x01,        // two frames, the second found in a way numbered 12
      7,    4,    1, 'k',  1,    'v',  0, 0,  // a label, and padding
  });
  ASSERT_TRUE(sample);
  EXPECT_EQ(sample->abi, Abi::x86_64);
  EXPECT_EQ(sample->stack_end, StackEnd::root);
  ASSERT_EQ(sample->frames.size(), 2U);
  EXPECT_EQ(sample->frames[0].via, Via::sample);
  EXPECT_EQ(sample->frames[1].via, Via::recorded);
  EXPECT_EQ(sample->frames[1].address.value, 0x2000U);
  EXPECT_TRUE(sample->frames[1].is_return_address);
  EXPECT_THAT(sample->own_labels, ElementsAre(Label{"k", "v"}));
}

TEST_F(StoredTail, ThatIsDamagedIsRefused) {
  EXPECT_FALSE(restore({})) << "no verdict";
  EXPECT_FALSE(restore({1, 9, 1, 1, 0, 0})) << "an entry that passes the end";
  EXPECT_FALSE(restore({1, 4, 1, 1, 0, 0, 5, 4, 3, 4, 4, 4})) << "more frames than the callchain has";
  EXPECT_FALSE(restore({1, 4, 1, 1, 0, 0, 5, 2, 1, 4, 6, 8, 1, 1, 0, 1, 'x', 1, 1, 0}))
      << "a script frame after the root";
  EXPECT_FALSE(restore({1, 4, 1, 1, 0, 0, 5, 2, 1, 4, 6, 8, 1, 0, 0, 1, 'x', 1, 2, 0}))
      << "a text that was never given";
  EXPECT_TRUE(restore({1, 4, 1, 1, 0, 0, 5, 2, 1, 4, 6, 8, 1, 0, 0, 1, 'x', 1, 1, 0}));
}

TEST_F(StoredTail, OfRandomBytesNeverGivesAnAddressThatTheCallchainLacks) {
  std::mt19937 random(1);
  for (int round = 0; round < 20000; ++round) {
    std::vector<std::uint8_t> bytes{1, 4, 1, 1, 0, 0, 5, 3, 2, 4, 0x15, 6, 8, 1, 0, 0, 1, 'x', 1, 1, 0, 7, 2, 0, 0};
    for (int change = 0; change < 2; ++change)
      bytes[random() % bytes.size()] = static_cast<std::uint8_t>(random() % 24);
    for (const Frame& frame : restore(bytes).value_or(Attribution{}).frames) {
      ASSERT_THAT(callchain, testing::Contains(frame.address.value));
    }
  }
}

TEST_F(StoredTail, GivesEachSampleItsOwnLabelsAmongTheRecordings) {
  const TempDir folder;
  event.attr.size = sizeof event.attr;
  const RecordingInfo info{.events = {event}, .regprof_format = 2, .labels = {{"service", "api"}, {"zone", "a"}}};
  RecordingWriter writer(OutputFile(folder / "labels.data", OutputFile::Kind::recording), info);
  SampleStorer storer;
  for (const std::vector<Label>& labels : {std::vector<Label>{{"zone", "b"}, {"query", "SELECT 1"}}, {}}) {
    const RawSample stored = storer.store({}, {.mode = Mode::user, .own_labels = labels}, info.events[0], Abi::x86_64);
    writer.write({.event = &info.events[0], .body = stored});
  }
  writer.finish(info);

  Diagnostics diagnostics;
  const std::unique_ptr<SampleStream> stream = open_samples(folder / "labels.data", {}, diagnostics);
  const auto next_labels = [&] {
    const Labels labels = stream->next()->labels;
    return std::vector(labels.begin(), labels.end());
  };
  EXPECT_THAT(next_labels(), ElementsAre(Label{"query", "SELECT 1"}, Label{"service", "api"}, Label{"zone", "b"}));
  EXPECT_THAT(next_labels(), ElementsAre(Label{"service", "api"}, Label{"zone", "a"}));
}

}  // namespace

}  // namespace regprof::test
