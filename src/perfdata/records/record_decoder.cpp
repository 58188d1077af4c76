#include "perfdata/records/record_codec.h"
#include "perfdata/records/record_layout.h"
#include "perfdata/records/sample_codec.h"
#include "perfdata/records/sample_layout.h"

namespace regprof {
namespace {

class BodyReader {
 public:
  BodyReader(const perf_event_header& header, ByteReader& in, RecordOrigin& origin)
      : header_(header), in_(in), origin_(origin) {}

  std::uint32_t type(std::uint32_t /*when_writing*/) const { return header_.type; }
  void flag(std::uint16_t bit, bool& value) const { value = (header_.misc & bit) != 0; }
  void mode(Mode& mode) const { mode = RawSample{.misc = header_.misc}.mode(); }

  template <class... Numbers>
  void numbers(Numbers&... values) {
    ((values = in_.read<Numbers>()), ...);
  }

  void reserved(std::size_t bytes) { in_.skip(bytes); }
  void event_id() { in_.skip(8); }
  void time() { origin_.time_ns = in_.u64(); }
  void text(std::string_view& text) { text = in_.c_string(); }

  void appendix(std::string_view& bytes) {
    ByteReader rest = in_;
    rest.skip((8 - rest.offset() % 8) % 8);
    if (text_of(rest.bytes(kAppendixMagic.size())) != kAppendixMagic) return;
    bytes = text_of(rest.bytes(rest.u32()));
    if (rest.ok()) in_ = rest;
  }

  void build_id(BuildId& id, std::size_t size) {
    const Bytes field = in_.bytes(BuildId::kMaxSize);
    id = BuildId(field.first(std::min(size, field.size())));
  }

 private:
  perf_event_header header_;
  ByteReader& in_;
  RecordOrigin& origin_;
};

std::size_t bytes_of_words(const perf_event_attr& attr, std::uint64_t fields) {
  return 8 * static_cast<std::size_t>(std::popcount(attr.sample_type & fields));
}

std::size_t trailer_size(std::uint32_t type, const perf_event_attr& attr) {
  return attr.sample_id_all != 0 && type < record_type::kFirstOfRecorder ? bytes_of_words(attr, kTrailerFields) : 0;
}

/// Locates a one-word field: by the fields before it in a sample, and by those after it in a sample_id trailer.
struct WordPlace {
  std::uint64_t field;
  std::uint64_t before_in_sample;
  std::uint64_t after_in_trailer;
};

constexpr WordPlace kIdentifierPlace{PERF_SAMPLE_IDENTIFIER, 0, 0};
constexpr WordPlace kIdPlace{PERF_SAMPLE_ID, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                             PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU};
constexpr WordPlace kTimePlace{PERF_SAMPLE_TIME, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
                               PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER};

std::optional<std::uint64_t> word_at(const WordPlace& place, Bytes record, const perf_event_attr& attr,
                                     std::endian order) {
  if ((attr.sample_type & place.field) == 0 || record.size() < sizeof(perf_event_header)) return std::nullopt;
  const std::uint32_t type = record_header(record, order).type;
  std::size_t offset = sizeof(perf_event_header) + bytes_of_words(attr, place.before_in_sample);
  if (type != PERF_RECORD_SAMPLE) {
    const std::size_t from_end = 8 + bytes_of_words(attr, place.after_in_trailer);
    if (trailer_size(type, attr) == 0 || record.size() < sizeof(perf_event_header) + from_end) return std::nullopt;
    offset = record.size() - from_end;
  }
  if (offset + 8 > record.size()) return std::nullopt;
  return load<std::uint64_t>(record.data() + offset, order);
}

void take_origin(const RawSample& sample, RecordOrigin& origin) {
  if (sample.has(PERF_SAMPLE_TID)) {
    origin.pid = sample.pid;
    origin.tid = sample.tid;
  }
  if (sample.has(PERF_SAMPLE_CPU)) origin.cpu = sample.cpu;
  if (sample.has(PERF_SAMPLE_TIME)) origin.time_ns = sample.time_ns;
}

/// False for a type that has no description.
bool decode_known_body(const perf_event_header& header, ByteReader& in, Record& record) {
  BodyReader io(header, in, record.origin);
  switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2: lay_out(io, record.body.emplace<MmapRecord>()); return true;
    case PERF_RECORD_COMM: lay_out(io, record.body.emplace<CommRecord>()); return true;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT: lay_out(io, record.body.emplace<TaskRecord>()); return true;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES: lay_out(io, record.body.emplace<LostRecord>()); return true;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE: lay_out(io, record.body.emplace<ThrottleRecord>()); return true;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE: lay_out(io, record.body.emplace<SwitchRecord>()); return true;
    case PERF_RECORD_KSYMBOL: lay_out(io, record.body.emplace<KernelSymbolRecord>()); return true;
    case record_type::kBuildId: lay_out(io, record.body.emplace<BuildIdRecord>()); return true;
    default: return false;
  }
}

}  // namespace

std::optional<std::uint64_t> record_time(Bytes record, const perf_event_attr& attr, std::endian order) {
  return word_at(kTimePlace, record, attr, order);
}

std::optional<std::uint64_t> record_event_id(Bytes record, const perf_event_attr& attr, std::endian order) {
  return word_at((attr.sample_type & PERF_SAMPLE_IDENTIFIER) != 0 ? kIdentifierPlace : kIdPlace, record, attr, order);
}

bool decode_record(Bytes record, const Event& event, std::endian order, Record& result) {
  result.event = &event;
  result.origin = {};
  if (record.size() < sizeof(perf_event_header)) {
    result.body = OtherRecord{};
    return false;
  }
  const perf_event_header header = record_header(record, order);
  const Bytes body = record.subspan(sizeof header);
  ByteReader in(body, order);
  if (header.type == PERF_RECORD_SAMPLE) {
    RawSample& sample = result.body.emplace<RawSample>();
    sample.misc = header.misc;
    decode_sample_body(in, event.attr, sample);
    take_origin(sample, result.origin);
    return true;
  }

  const bool is_known = decode_known_body(header, in, result);
  // Some recorders write synthesized records without the sample_id trailer.
  std::size_t trailer = trailer_size(header.type, event.attr);
  if (trailer > in.remaining()) trailer = 0;
  if (trailer != 0) {
    RawSample fields;
    decode_trailer(ByteReader(body.last(trailer), order), event.attr, fields);
    take_origin(fields, result.origin);
  }
  if (!is_known || !in.ok()) result.body = OtherRecord{header.type, header.misc, body.first(body.size() - trailer)};
  return in.ok();
}

Record decode_record(Bytes record, const Event& event, std::endian order) {
  Record result;
  decode_record(record, event, order, result);
  return result;
}

}  // namespace regprof
