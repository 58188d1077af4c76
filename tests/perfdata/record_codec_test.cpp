#include "perfdata/records/record_codec.h"

#include <fmt/format.h>

#include <deque>
#include <random>

#include "perfdata/recordings.h"
#include "perfdata/records/attr_codec.h"
#include "perfdata/records/counter_reads.h"
#include "perfdata/records/perf_abi.h"
#include "regprof/error.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

/// Makes events with any fields, and samples that fit them. The samples' views last as long as it does.
class RandomSamples {
 public:
  explicit RandomSamples(std::uint64_t seed) : random_(seed) {}

  Event event() {
    Event event{.name = "cpu-clock", .ids = {random_() >> 1 | 1}};
    perf_event_attr& attr = event.attr;
    attr.type = PERF_TYPE_SOFTWARE;
    attr.sample_type = random_() & kKnownSampleFields;
    if (event.samples(PERF_SAMPLE_WEIGHT_STRUCT)) attr.sample_type &= ~std::uint64_t{PERF_SAMPLE_WEIGHT};
    attr.read_format = random_() & kKnownReadFormats;
    attr.branch_sample_type = random_() & kKnownBranchTypes;
    attr.sample_regs_user = random_();
    attr.sample_regs_intr = random_() % 4 == 0 ? 0 : random_();
    attr.sample_stack_user = 256;
    attr.sample_id_all = 1;
    return event;
  }

  RawSample sample(const Event& event) {
    const perf_event_attr& attr = event.attr;
    RawSample sample{.fields = attr.sample_type, .misc = PERF_RECORD_MISC_USER, .id = event.ids[0]};
    for (std::uint64_t* word : {&sample.ip, &sample.time_ns, &sample.data_address, &sample.stream_id, &sample.period,
                                &sample.weight, &sample.data_source, &sample.transaction, &sample.physical_address,
                                &sample.cgroup, &sample.data_page_size, &sample.code_page_size}) {
      *word = random_() >> 8;
    }
    for (std::uint32_t* half : {&sample.pid, &sample.tid, &sample.cpu})
      *half = static_cast<std::uint32_t>(random_() % 999);
    const std::size_t counters = 1 + random_() % 3;
    sample.counter_reads = words(CounterReads::word_count(attr.read_format, counters));
    storage_.back()[0] = counters;
    sample.callchain = words(random_() % 9);
    sample.raw_data = words(4).bytes().first(4 + 8 * (random_() % 3));
    const std::size_t branches = random_() % 4;
    sample.branches.entries = words(3 * branches);
    if ((attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) sample.branches.hardware_index = random_();
    if ((attr.branch_sample_type & kBranchCounters) != 0) sample.branches.counters = words(branches);
    sample.user_regs = registers(attr.sample_regs_user);
    sample.intr_regs = registers(attr.sample_regs_intr);
    sample.user_stack = words(32).bytes().first(random_() % 257);
    sample.user_stack_capacity = 256;
    sample.aux = words(random_() % 3).bytes();
    sample.tail = words(random_() % 3).bytes();
    return sample;
  }

 private:
  Words words(std::size_t count) {
    std::vector<std::uint64_t>& values = storage_.emplace_back(count);
    for (std::uint64_t& value : values) value = random_() >> 8;
    return Words(values);
  }

  RawRegisters registers(std::uint64_t mask) {
    const std::uint64_t abi = random_() % 3;
    return {abi, mask, words(abi == 0 ? 0 : static_cast<std::size_t>(std::popcount(mask)))};
  }

  std::mt19937_64 random_;
  std::deque<std::vector<std::uint64_t>> storage_;
};

/// The fields in `sample.fields`, as text that shows where two samples differ.
std::string describe_fields(const RawSample& sample, std::uint64_t fields) {
  std::string text;
  const auto add = [&](std::uint64_t field, std::vector<std::uint64_t> values, Words words = {}, Bytes bytes = {}) {
    if ((fields & field) == 0) return;
    for (const std::uint64_t word : copy_of(words)) values.push_back(word);
    text += fmt::format("\n{:#x}: {} ", field, text_of(bytes));
    for (const std::uint64_t value : values) text += std::to_string(value) + " ";
  };
  add(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID, {sample.id});
  add(PERF_SAMPLE_IP, {sample.ip});
  add(PERF_SAMPLE_TID, {sample.pid, sample.tid});
  add(PERF_SAMPLE_TIME, {sample.time_ns});
  add(PERF_SAMPLE_ADDR, {sample.data_address});
  add(PERF_SAMPLE_STREAM_ID, {sample.stream_id});
  add(PERF_SAMPLE_CPU, {sample.cpu});
  add(PERF_SAMPLE_PERIOD, {sample.period});
  add(PERF_SAMPLE_READ, {}, sample.counter_reads);
  add(PERF_SAMPLE_CALLCHAIN, {}, sample.callchain);
  add(PERF_SAMPLE_RAW, {}, {}, sample.raw_data);
  add(PERF_SAMPLE_BRANCH_STACK, {sample.branches.hardware_index}, sample.branches.entries);
  add(PERF_SAMPLE_BRANCH_STACK, {}, sample.branches.counters);
  add(PERF_SAMPLE_REGS_USER, {sample.user_regs.abi, sample.user_regs.mask}, sample.user_regs.values);
  add(PERF_SAMPLE_STACK_USER, {sample.user_stack_capacity}, {}, sample.user_stack);
  add(PERF_SAMPLE_WEIGHT_TYPE, {sample.weight});
  add(PERF_SAMPLE_DATA_SRC, {sample.data_source});
  add(PERF_SAMPLE_TRANSACTION, {sample.transaction});
  add(PERF_SAMPLE_REGS_INTR, {sample.intr_regs.abi, sample.intr_regs.mask}, sample.intr_regs.values);
  add(PERF_SAMPLE_PHYS_ADDR, {sample.physical_address});
  add(PERF_SAMPLE_CGROUP, {sample.cgroup});
  add(PERF_SAMPLE_DATA_PAGE_SIZE, {sample.data_page_size});
  add(PERF_SAMPLE_CODE_PAGE_SIZE, {sample.code_page_size});
  add(PERF_SAMPLE_AUX, {}, {}, sample.aux);
  return text;
}

ByteBuffer encoded(const Record& record, const Event& event, std::endian order = std::endian::native) {
  ByteBuffer bytes;
  ByteWriter out(bytes, order);
  encode_record(record, event, out);
  return bytes;
}

std::endian order_for_seed(std::uint64_t seed) { return seed % 2 == 0 ? std::endian::little : std::endian::big; }

TEST(SampleCodec, RandomFieldsMasksAndByteOrdersRoundTrip) {
  for (std::uint64_t seed = 0; seed < 1000; ++seed) {
    SCOPED_TRACE(seed);
    RandomSamples random(seed);
    const Event event = random.event();
    const RawSample sample = random.sample(event);
    const std::endian order = order_for_seed(seed);
    const ByteBuffer bytes = encoded({.body = sample}, event, order);
    ASSERT_EQ(record_header(bytes, order).size, bytes.size());

    const RawSample decoded = std::get<RawSample>(decode_record(bytes, event, order).body);
    ASSERT_FALSE(decoded.malformed);
    ASSERT_EQ(decoded.fields, sample.fields);
    ASSERT_EQ(describe_fields(decoded, sample.fields), describe_fields(sample, sample.fields));
    ASSERT_EQ(text_of(decoded.tail), text_of(sample.tail));
    ASSERT_EQ(record_time(bytes, event.attr, order).value_or(0), decoded.time_ns);
    ASSERT_EQ(record_event_id(bytes, event.attr, order).value_or(0), decoded.id);
  }
}

TEST(SampleCodec, ACutSampleKeepsTheFieldsBeforeTheCut) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    SCOPED_TRACE(seed);
    RandomSamples random(seed);
    const Event event = random.event();
    RawSample sample = random.sample(event);
    sample.tail = {};
    ByteBuffer bytes = encoded({.body = sample}, event);
    bytes.resize(8 + seed * 7 % (bytes.size() - 8));
    const RawSample decoded = std::get<RawSample>(decode_record(bytes, event).body);
    ASSERT_TRUE(decoded.malformed);
    ASSERT_NE(decoded.fields, sample.fields);
    ASSERT_EQ(describe_fields(decoded, decoded.fields), describe_fields(sample, decoded.fields));
  }
}

TEST(SampleCodec, PerfFindsTheFieldsWhereTheEncoderPutsThem) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    RandomSamples random(seed);
    RecordingInfo info{.machine = "x86_64"};
    Event& event = info.events.emplace_back(random.event());
    const WriterOptions options{
        .compress = seed % 4 == 0, .byte_order = order_for_seed(seed), .pipe_mode = seed % 8 == 2};
    event.attr.sample_type |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_PHYS_ADDR;
    // perf 6.1 predates branch counters, and wants an id with each counter that is read.
    event.attr.branch_sample_type &= PERF_SAMPLE_BRANCH_HW_INDEX;
    event.attr.read_format |= PERF_FORMAT_ID;
    const RawSample sample = random.sample(event);
    const std::string path = folder.write(
        "perf.data", write_recording(info, options, [&](auto& writer) { writer.write({.body = sample}); }));

    const std::string dump = run({"perf", "report", "-D", "-f", "-i", path}).out;
    EXPECT_CONTAINS(dump, fmt::format("{}/{}: {:#x} period: {}", sample.pid, sample.tid, sample.ip, sample.period));
    EXPECT_CONTAINS(dump, fmt::format("phys_addr: {:#x}", sample.physical_address));
    if (event.samples(PERF_SAMPLE_DATA_SRC)) {
      EXPECT_CONTAINS(dump, fmt::format("data_src: {:#x}", sample.data_source));
    }
    if (event.samples(PERF_SAMPLE_REGS_INTR) && !sample.intr_regs.values.empty()) {
      EXPECT_CONTAINS(dump, fmt::format("{:#018x}", sample.intr_regs.values[0]));
    }
  }
}

TEST(SampleCodec, AnUnknownRegisterAbiBitEndsTheSampleAfterTheValues) {
  Event event;
  event.attr.sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_DATA_SRC;
  event.attr.sample_regs_user = 0b101;
  const std::vector<std::uint64_t> words{0, PERF_SAMPLE_REGS_ABI_64 | 4, 10, 12, 0xdead, 0xbeef};
  ByteBuffer bytes;
  ByteWriter out(bytes);
  out.words(Words(words));
  out.overwrite<std::uint32_t>(0, PERF_RECORD_SAMPLE);
  const RawSample sample = std::get<RawSample>(decode_record(bytes, event).body);
  EXPECT_TRUE(sample.malformed);
  EXPECT_EQ(sample.fields, PERF_SAMPLE_REGS_USER);
  EXPECT_EQ(copy_of(sample.user_regs.values), (std::vector<std::uint64_t>{10, 12}));
}

TEST(SampleCodec, AStackThatDoesNotFitShrinksAndAnythingElseIsRefused) {
  Event event = simple_info().events[0];
  event.attr.sample_type |= PERF_SAMPLE_STACK_USER;
  const std::vector<std::uint64_t> words(9000, 7);
  const ByteBuffer bytes = encoded({.body = RawSample{.user_stack = Words(words).bytes()}}, event);
  EXPECT_EQ(bytes.size(), kMaxRecordBytes);
  EXPECT_GT(std::get<RawSample>(decode_record(bytes, event).body).user_stack.size(), 65000U);
  EXPECT_THROW(encoded(simple_sample(1, words), event), Error);
}

TEST(RecordCodec, PerfAndTheDecoderReadEveryOtherRecord) {
  REQUIRE_PROGRAM("perf");
  const RecordingInfo info = simple_info();
  const BuildId id(bytes_of("\x12\x34\x56\x78"));
  const std::vector<std::pair<decltype(Record::body), std::string>> cases{
      {MmapRecord{7, 8, {{0x1000}, {0x3000}}, {0x200}, "/a b", Mode::user, true, id},
       "MMAP2 7/8: [0x1000(0x2000) @ 0x200 <12345678>]: r-xp /a b"},
      {MmapRecord{7, 8, {{0x4000}, {0x5000}}, {}, "/data", Mode::user, false, {}, 8, 1, 99, 3},
       "[0x4000(0x1000) @ 0 08:01 99 3]: rw-p /data"},
      {CommRecord{7, 8, "exactly8", true}, "COMM exec: exactly8:7/8"},
      {TaskRecord{false, 9, 7, 10, 8}, "FORK(9:10):(7:8)"},
      {TaskRecord{true, 9, 7, 10, 8}, "EXIT(9:10):(7:8)"},
      {LostRecord{5}, "LOST: id:11: lost:5"},
      {LostRecord{6, true}, "lost samples :6"},
      {ThrottleRecord{false}, "UNTHROTTLE"},
      {SwitchRecord{true, true}, "SWITCH OUT preempt"},
      {KernelSymbolRecord{{{0xffff0000}, {0xffff0040}}, "bpf_prog_x"},
       "addr ffff0000 len 64 type 1 flags 0x0 name bpf_prog_x"},
      {BuildIdRecord{"/lib/x.so", id}, "PERF_RECORD_BUILD_ID"}};
  const RecordOrigin origin{.pid = 7, .tid = 8, .time_ns = 500};
  const TempDir folder;
  const std::string path = folder.write("perf.data", write_recording(info, {}, [&](RecordingWriter& writer) {
                                          for (const auto& [body, text] : cases)
                                            writer.write({.origin = origin, .body = body});
                                        }));
  const std::string dump = run({"perf", "report", "-D", "-f", "-i", path}).out;
  for (const auto& [body, text] : cases) {
    EXPECT_CONTAINS(dump, text);
    for (const std::endian order : {std::endian::little, std::endian::big}) {
      const ByteBuffer bytes = encoded({.origin = origin, .body = body}, info.events[0], order);
      const Record decoded = decode_record(bytes, info.events[0], order);
      EXPECT_EQ(decoded.body.index(), body.index());
      EXPECT_EQ(encoded(decoded, info.events[0], order), bytes) << text;
      EXPECT_EQ(record_time(bytes, info.events[0].attr, order), decoded.origin.time_ns);
    }
  }
}

TEST(AttrCodec, BigEndianFlagsStartAtTheTopBit) {
  perf_event_attr attr{};
  attr.disabled = 1;
  attr.precise_ip = 2;
  attr.sample_id_all = 1;
  attr.sample_max_stack = 0x0102;
  ByteBuffer bytes;
  ByteWriter out(bytes, std::endian::big);
  encode_attr(attr, out);
  // Fields 0, 15 to 16 and 18, counted from the most significant bit.
  EXPECT_EQ(load<std::uint64_t>(bytes.data() + 40, std::endian::big), 0x8001'2000'0000'0000);
  attr.size = sizeof attr;
  const perf_event_attr decoded = decode_attr(bytes, std::endian::big);
  EXPECT_EQ(text_of(std::as_bytes(std::span(&decoded, 1))), text_of(std::as_bytes(std::span(&attr, 1))));
}

}  // namespace
}  // namespace regprof::test
