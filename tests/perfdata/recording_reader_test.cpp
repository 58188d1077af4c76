#include <fmt/format.h>
#include <zstd.h>

#include <algorithm>
#include <random>

#include "perfdata/read/input/block_pool.h"
#include "perfdata/recordings.h"
#include "perfdata/records/perf_abi.h"
#include "perfdata/records/record_codec.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

const WriterOptions kPlainFile{.compress = false};
const WriterOptions kPlainPipe{.compress = false, .pipe_mode = true};
/// Of a `simple_sample` without a callchain.
constexpr std::size_t kSimpleSampleBytes = 56;

std::string numbered_samples(std::uint64_t count, const WriterOptions& options) {
  return write_recording(simple_info(), options, [&](RecordingWriter& writer) {
    for (std::uint64_t time = 1; time <= count; ++time) writer.write(simple_sample(time));
  });
}

std::string bytes_of_record(const Record& record) {
  ByteBuffer bytes;
  ByteWriter out(bytes);
  encode_record(record, simple_info().events[0], out);
  return std::string(text_of(bytes));
}

std::string other_record(std::uint32_t type, const std::vector<std::uint64_t>& body, std::uint64_t time_ns = 0) {
  return bytes_of_record({.origin = {.time_ns = time_ns}, .body = OtherRecord{type, 0, Words(body).bytes()}});
}

template <class T>
void patch(std::string& bytes, std::size_t offset, T value) {
  std::memcpy(bytes.data() + offset, &value, sizeof value);
}

std::size_t offset_of_sample(const std::string& file, std::uint64_t time) {
  return file.find(bytes_of_record(simple_sample(time)));
}

TEST(Reader, EveryFormOfARecordingGivesTheSameSamples) {
  REQUIRE_PROGRAM("gzip");
  const std::vector<SampleCopy> expected = read_bytes(numbered_samples(300, kPlainFile)).samples;
  ASSERT_EQ(expected.size(), 300U);
  const TempDir folder;
  for (unsigned form = 0; form < 8; ++form) {
    SCOPED_TRACE(form);
    const std::string file = numbered_samples(
        300, {(form & 1) != 0, (form & 2) != 0 ? std::endian::big : std::endian::little, (form & 4) != 0});
    std::string zstd(ZSTD_compressBound(file.size()), '\0');
    zstd.resize(ZSTD_compress(zstd.data(), zstd.size(), file.data(), file.size(), 1));
    // Two gzip members, as `cat a.gz b.gz` makes.
    const std::string gzip =
        output_of({"gzip", "-c", folder.write("a", file.substr(0, 99)), folder.write("b é", file.substr(99))});
    for (const std::string& bytes : {file, zstd, gzip}) {
      for (const Reading& reading : {read_path(folder.write("a b é.data", bytes)), read_piped(bytes)}) {
        EXPECT_EQ(reading.error + reading.warnings, "");
        EXPECT_TRUE(reading.samples == expected);
        EXPECT_EQ(reading.info.machine, "x86_64");
      }
    }
  }
}

TEST(Reader, TheOldMagicNumberIsReadInBothByteOrders) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    const std::string file = numbered_samples(3, {.compress = false, .byte_order = order}).replace(0, 8, "PERFFILE");
    EXPECT_EQ(read_bytes(file).samples.size(), 3U);
  }
}

TEST(Reader, ACutOffFileGivesEveryWholeSampleAndTheOffset) {
  for (const WriterOptions& options : {kPlainFile, kPlainPipe}) {
    const std::string file = numbered_samples(10, options);
    const std::size_t first = offset_of_sample(file, 1);
    for (std::size_t cut = first + 1; cut < first + 10 * kSimpleSampleBytes; cut += 14) {
      const Reading reading = read_bytes(file.substr(0, cut));
      EXPECT_EQ(reading.error, "");
      EXPECT_EQ(reading.samples.size(), (cut - first) / kSimpleSampleBytes);
      EXPECT_CONTAINS(reading.warnings, fmt::format("cut off at offset {}", cut));
    }
  }
}

TEST(Reader, ACutInsideACompressedRecordCostsOnlyItsLastBlock) {
  const std::string file = numbered_samples(5000, {.pipe_mode = true});
  const Reading reading = read_bytes(file.substr(0, file.size() - 20));
  EXPECT_GT(reading.samples.size(), 4000U);
  EXPECT_CONTAINS(reading.warnings, "cut off");
}

TEST(Reader, ACorruptSizeNamesTheRecordAndItsOffsetAfterTheGoodSamples) {
  for (const int size : {0, 7, 60000}) {
    std::string file = numbered_samples(10, kPlainFile);
    const std::size_t offset = offset_of_sample(file, 5);
    patch(file, offset + 6, static_cast<std::uint16_t>(size));
    const Reading reading = read_bytes(file);
    EXPECT_EQ(reading.samples.size(), 4U);
    EXPECT_CONTAINS(reading.error, fmt::format("SAMPLE record at offset {}", offset));
  }
}

TEST(Reader, ACorruptCountInASampleIsReportedWithItsOffset) {
  std::string file = numbered_samples(10, kPlainFile);
  const std::size_t offset = offset_of_sample(file, 5);
  patch(file, offset + 48, std::uint64_t{1} << 61);
  const Reading reading = read_bytes(file);
  EXPECT_EQ(reading.samples.size(), 10U);
  EXPECT_EQ(reading.facts.malformed_samples, 1U);
  EXPECT_CONTAINS(reading.warnings, fmt::format("SAMPLE record at offset {}", offset));
}

TEST(Reader, WhatIsNoRecordingIsNamedForWhatItIs) {
  const TempDir folder;
  EXPECT_CONTAINS(read_path(folder.write("empty", "")).error, "is empty");
  EXPECT_CONTAINS(read_path(folder.write("text", "hello, this is some text")).error, "not a recording");
  EXPECT_CONTAINS(read_path("/proc/self/exe").error, "a program");
  EXPECT_CONTAINS(read_path(folder.path()).error, "folder");
  EXPECT_CONTAINS(read_path(folder / "missing").error, "missing: No such file");
  EXPECT_CONTAINS(read_bytes(numbered_samples(1, kPlainFile).substr(0, 50)).error, "offset 50");
}

TEST(Reader, UnknownRecordsAreSkippedAndCounted) {
  const Reading reading = read_bytes(numbered_samples(1, kPlainPipe) + other_record(55, {1, 2}) +
                                     other_record(9999, {}) + other_record(55, {}) + bytes_of_record(simple_sample(2)));
  EXPECT_EQ(reading.samples.size(), 2U);
  EXPECT_EQ(reading.facts.record_counts.at(55), 2U);
  EXPECT_CONTAINS(reading.warnings, "3 records of unknown type");
}

TEST(Reader, AnUnknownSampleBitIsNamed) {
  std::string file = numbered_samples(1, kPlainPipe);
  patch(file, 24 + offsetof(perf_event_attr, sample_type), simple_info().events[0].attr.sample_type | 1ULL << 40);
  EXPECT_CONTAINS(read_bytes(file).warnings, "bit 40 of sample_type");
}

TEST(Reader, ACompressionBombIsRefused) {
  const std::string start = numbered_samples(0, kPlainPipe) + other_record(record_type::kAuxTrace, {1ULL << 40});
  const auto frame = [](const std::string& bytes) {
    std::string packed(ZSTD_compressBound(bytes.size()), '\0');
    return packed.substr(0, ZSTD_compress(packed.data(), packed.size(), bytes.data(), bytes.size(), 1));
  };
  std::string file = frame(start);
  const std::string zeros = frame(std::string(4 << 20, '\0'));
  for (int i = 0; i < 1000; ++i) file += zeros;
  EXPECT_CONTAINS(read_bytes(file).error, "grows more than");
}

TEST(Reader, RingsThatWereCopiedInTurnAreMergedWithOrWithoutRounds) {
  for (const bool has_rounds : {true, false}) {
    std::mt19937 random(3);
    std::string file = numbered_samples(0, kPlainPipe);
    std::array<std::string, 4> rings;
    std::uint64_t time = 0;
    for (int round = 0; round < 50; ++round) {
      for (std::string& ring : rings) {
        for (int i = 0; i < 10; ++i) rings.at(random() % 4) += bytes_of_record(simple_sample(++time));
        file += std::exchange(ring, {});
      }
      if (has_rounds) file += other_record(record_type::kFinishedRound, {});
    }
    for (const std::string& ring : rings) file += ring;
    for (const Reading& reading : {read_bytes(file), read_piped(file)}) {
      EXPECT_EQ(reading.samples.size(), time);
      EXPECT_TRUE(std::ranges::is_sorted(reading.samples, {}, &SampleCopy::time_ns));
    }
  }
}

std::uint64_t anonymous_memory_bytes() {
  const std::string status = read_file("/proc/self/status").value();
  return 1024 * std::stoull(status.substr(status.find("RssAnon:") + 8));
}

TEST(Reader, APipeWithoutRoundsIsSortedInBoundedMemory) {
  constexpr std::uint64_t kSamples = 3 * limits::kWaitingBytesInMemory / 64000;
  const TempDir folder;
  const std::string path = folder.write("header", numbered_samples(0, kPlainPipe));
  {
    // Latest first, so that nothing can be given before the end. gzip makes it a stream.
    const std::unique_ptr<FILE, int (*)(FILE*)> file(
        popen(("cat " + path + " - | gzip -1 >" + path + ".gz").c_str(), "w"), pclose);
    const std::vector<std::uint64_t> callchain(8000, 5);
    for (std::uint64_t time = kSamples; time > 0; --time) {
      ASSERT_TRUE(write_all(fileno(file.get()), bytes_of(bytes_of_record(simple_sample(time, callchain)))));
    }
  }
  const std::uint64_t before = anonymous_memory_bytes();
  Diagnostics diagnostics;
  const std::unique_ptr<RecordingReader> reader = open_recording(path + ".gz", diagnostics);
  std::uint64_t time = 0;
  while (const Record* record = reader->next()) {
    ASSERT_EQ(record->origin.time_ns, ++time);
    ASSERT_EQ(std::get<RawSample>(record->body).callchain[7999], 5U);
#ifndef __SANITIZE_THREAD__
    if (time == 1) {
      EXPECT_LT(anonymous_memory_bytes(), before + 2 * limits::kWaitingBytesInMemory);
    }
#endif
  }
  EXPECT_EQ(time, kSamples);
}

TEST(Reader, DeferredUserFramesJoinEverySampleWithTheirCookie) {
  const std::string round = other_record(record_type::kFinishedRound, {});
  const Reading reading = read_piped(
      numbered_samples(0, kPlainPipe) +
      bytes_of_record(simple_sample(1, {PERF_CONTEXT_KERNEL, 0xa1, kContextUserDeferred, 77})) +
      bytes_of_record(simple_sample(2, {PERF_CONTEXT_KERNEL, 0xa2, kContextUserDeferred, 78})) + round + round + round +
      bytes_of_record(simple_sample(3, {PERF_CONTEXT_KERNEL, 0xa3, kContextUserDeferred, 77})) +
      other_record(record_type::kDeferredCallchain, {77, 2, 0xb1, 0xb2}, 4));
  using Chain = std::vector<std::uint64_t>;
  ASSERT_EQ(reading.samples.size(), 3U);
  EXPECT_EQ(reading.samples[0].callchain, (Chain{PERF_CONTEXT_KERNEL, 0xa1, PERF_CONTEXT_USER, 0xb1, 0xb2}));
  EXPECT_EQ(reading.samples[1].callchain, (Chain{PERF_CONTEXT_KERNEL, 0xa2}));
  EXPECT_EQ(reading.samples[2].callchain, (Chain{PERF_CONTEXT_KERNEL, 0xa3, PERF_CONTEXT_USER, 0xb1, 0xb2}));
}

TEST(Reader, PerfsClosingTotalOfLostSamplesIsNotCountedTwice) {
  const Reading reading =
      read_bytes(numbered_samples(1, kPlainPipe) + bytes_of_record({.origin = {.time_ns = 2}, .body = LostRecord{30}}) +
                 bytes_of_record({.body = LostRecord{34, true}}));
  EXPECT_EQ(reading.lost, 34U);
}

TEST(Reader, AFolderFromPerfsThreadsHasTheSamplesThatPerfCounts) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  for (const char* option : {"-z", "-g"}) {
    const std::string path = folder / option;
    const RunResult recorded = run({"perf", "record", "--threads", option, "-N", "-B", "--no-bpf-event", "-e",
                                    "page-faults:u", "-c", "1", "-o", path, "--", "sh", "-c", "env; env"});
    if (recorded.status != 0) GTEST_SKIP() << "perf cannot record here: " << recorded.err;
    const std::string lines = output_of({"perf", "script", "-F", "tid", "-i", path});
    for (const Reading& reading : {read_path(path), read_path(path + "/data")}) {
      EXPECT_EQ(reading.error + reading.warnings, "");
      EXPECT_GT(reading.samples.size(), 50U);
      EXPECT_EQ(reading.samples.size(), static_cast<std::size_t>(std::ranges::count(lines, '\n')));
      EXPECT_TRUE(std::ranges::is_sorted(reading.samples, {}, &SampleCopy::time_ns));
    }
  }
}

TEST(Reader, SeededDamageEndsInAnErrorOrInSamples) {
  std::mt19937 random(10);
  std::size_t refused = 0;
  for (unsigned form = 0; form < 4; ++form) {
    const std::string sound = numbered_samples(8, {.compress = (form & 1) != 0, .pipe_mode = (form & 2) != 0});
    for (int trial = 0; trial < 400; ++trial) {
      std::string file = sound;
      for (int i = 0; i < 3; ++i) file[random() % file.size()] = static_cast<char>(random());
      const Reading reading = read_bytes(file);
      ASSERT_TRUE(reading.error.empty() || reading.error.starts_with("cannot read x: ")) << reading.error;
      refused += reading.error.empty() ? 0U : 1U;
    }
  }
  EXPECT_GT(refused, 50U);
  EXPECT_LT(refused, 1200U);
}

}  // namespace
}  // namespace regprof::test
