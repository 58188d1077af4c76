#include <fmt/format.h>

#include "perfdata/records/record_codec.h"
#include "perfdata/records/record_layout.h"
#include "perfdata/records/sample_codec.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Writes a record's body and trailer, and collects what its header will say.
class BodyWriter {
 public:
  BodyWriter(const RecordOrigin& origin, const Event& event, ByteWriter& out)
      : origin_(origin), event_(event), out_(out), start_(out.offset()) {}

  void operator()(const Heartbeat& /*never stored*/) {}

  void operator()(const RawSample& sample) {
    header_ = {.type = PERF_RECORD_SAMPLE, .misc = sample.misc};
    stack_size_ = encode_sample_body(sample, event_, stack_room_, out_);
  }

  void operator()(const OtherRecord& other) {
    header_ = {.type = other.type, .misc = other.misc};
    out_.bytes(other.body);
    end_body();
  }

  template <class Body>
  void operator()(Body body) {
    lay_out(*this, body);
    end_body();
  }

  std::uint32_t type(std::uint32_t type) { return header_.type = type; }
  void flag(std::uint16_t bit, bool value) { header_.misc |= value ? bit : std::uint16_t{0}; }
  void mode(Mode mode) { header_.misc |= static_cast<std::uint16_t>(mode); }

  template <class... Numbers>
  void numbers(Numbers... values) {
    (out_.write(values), ...);
  }

  void reserved(std::size_t bytes) { out_.zeros(bytes); }
  void event_id() { out_.u64(event_.ids.empty() ? 0 : event_.ids.front()); }
  void time() { out_.u64(origin_.time_ns.value_or(0)); }
  void text(std::string_view text) { out_.c_string(text); }

  void appendix(std::string_view bytes) {
    if (bytes.empty()) return;
    pad_record();
    out_.bytes(bytes_of(kAppendixMagic));
    out_.write(static_cast<std::uint32_t>(bytes.size()));
    out_.bytes(bytes_of(bytes));
  }

  void build_id(const BuildId& id, std::size_t /*size*/) {
    out_.bytes(id.bytes());
    out_.zeros(BuildId::kMaxSize - id.bytes().size());
  }

  [[nodiscard]] const perf_event_header& header() const { return header_; }

  /// Shortens the stack dump by `bytes` for the next attempt at encoding. False if the dump is smaller than that.
  bool shrink_stack(std::size_t bytes) {
    if (stack_size_ <= bytes) return false;
    stack_room_ = stack_size_ - bytes;
    return true;
  }

 private:
  void pad_record() { out_.zeros((8 - (out_.offset() - start_) % 8) % 8); }

  void end_body() {
    pad_record();
    if (event_.attr.sample_id_all == 0 || header_.type >= record_type::kFirstOfRecorder) return;
    const RawSample fields{.pid = origin_.pid.value_or(0),
                           .tid = origin_.tid.value_or(0),
                           .time_ns = origin_.time_ns.value_or(0),
                           .cpu = origin_.cpu.value_or(0)};
    encode_trailer(fields, event_, out_);
  }

  const RecordOrigin& origin_;
  const Event& event_;
  ByteWriter& out_;
  std::size_t start_;
  perf_event_header header_{};
  std::size_t stack_room_ = kMaxRecordBytes;
  std::size_t stack_size_ = 0;
};

}  // namespace

void encode_record(const Record& record, const Event& event, ByteWriter& out) {
  if (std::holds_alternative<Heartbeat>(record.body)) return;
  const std::size_t start = out.offset();
  BodyWriter writer(record.origin, event, out);
  while (true) {
    out.zeros(sizeof(perf_event_header));
    std::visit(writer, record.body);
    const std::size_t size = out.offset() - start;
    if (size <= kMaxRecordBytes) break;
    out.truncate(start);
    if (writer.shrink_stack(size - kMaxRecordBytes)) continue;
    throw Error(fmt::format("a {} record of {} bytes is more than perf.data's limit of {}",
                            record_type_name(writer.header().type), size, kMaxRecordBytes),
                "Record fewer fields with each sample.");
  }
  out.overwrite(start, writer.header().type);
  out.overwrite(start + 4, writer.header().misc);
  out.overwrite(start + 6, static_cast<std::uint16_t>(out.offset() - start));
}

}  // namespace regprof
