#include "perfdata/write/recording_writer.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "base/os/sink.h"
#include "base/text/escape.h"
#include "perfdata/header/feature_sections.h"
#include "perfdata/header/file_header.h"
#include "perfdata/header/private_section.h"
#include "perfdata/records/attr_codec.h"
#include "perfdata/records/record_codec.h"
#include "perfdata/write/record_compressor.h"

namespace regprof {
namespace {

constexpr std::size_t kBatchBytes = std::size_t{500} << 10;
/// The flags up to `sigtrap`. perf 6.1 refuses a file with a later one, and none of those describes what we write.
constexpr int kStoredAttrFlags = 38;

/// The events as the file declares them: nothing that the encoder does not write, and an id for each.
std::deque<Event> stored_events(std::deque<Event> events) {
  std::set<std::uint64_t> taken;
  for (const Event& event : events) taken.insert(event.ids.begin(), event.ids.end());
  std::uint64_t next_id = 1;
  for (std::size_t index = 0; index < events.size(); ++index) {
    Event& event = events[index];
    event.index = index;
    event.attr.sample_type &= kKnownSampleFields;
    event.attr.read_format &= kKnownReadFormats;
    event.attr.branch_sample_type &= kKnownBranchTypes;
    ByteBuffer bytes;
    ByteWriter out(bytes, std::endian::little);
    encode_attr(event.attr, out);
    const auto flags = load<std::uint64_t>(bytes.data() + kAttrFlagsOffset, std::endian::little);
    out.overwrite(kAttrFlagsOffset, flags & ((std::uint64_t{1} << kStoredAttrFlags) - 1));
    event.attr = decode_attr(bytes, std::endian::little);
    while (taken.contains(next_id)) ++next_id;
    if (event.ids.empty()) event.ids.push_back(next_id++);
  }
  return events;
}

void write_record_header(std::uint32_t type, std::size_t body_bytes, ByteWriter& out) {
  out.u32(type);
  out.u16(0);
  out.write(static_cast<std::uint16_t>(sizeof(perf_event_header) + body_bytes));
}

/// Sends a feature section down a pipe in the form that perf expects there, if it has one.
void write_piped_feature(std::uint32_t bit, Bytes section, ByteWriter& out) {
  // perf 7 takes an empty section for the end of them all.
  const std::size_t padding = section.empty() ? 8 : (8 - section.size() % 8) % 8;
  const std::size_t padded = section.size() + padding;
  if (bit == feature::kRegprof ||
      (bit != feature::kTracingData && bit != feature::kBuildId && padded + 16 > kMaxRecordBytes)) {
    return encode_feature_pieces(bit, section, out);
  }
  if (bit == feature::kTracingData) {
    write_record_header(record_type::kTracingData, 8, out);
    out.write(static_cast<std::uint32_t>(padded));
    out.u32(0);
  } else if (bit != feature::kBuildId) {  // That section is made of records already.
    write_record_header(record_type::kFeature, 8 + padded, out);
    out.u64(bit);
  }
  out.bytes(section);
  out.zeros(padding);
}

}  // namespace

struct RecordingWriter::State {
  OutputFile file;
  FileHeader header;
  std::deque<Event> events;
  std::optional<RecordCompressor> compressor;
  std::map<std::string, BuildId, std::less<>> build_ids;
  /// Encoded records, and bytes that are ready for the file.
  ByteBuffer batch;
  ByteBuffer ready;
  std::uint64_t bytes_written = 0;
  /// After a failed write the file may end inside a record, and nothing that follows could be read.
  std::optional<Error> failure;
  /// Empty for a file, which has no reader that could stall.
  std::function<bool()> is_interrupted;

  [[noreturn]] void fail(int error) {
    if (error == EPIPE) throw OutputClosed();
    const bool has_stalled = error == ETIMEDOUT && is_interrupted;
    failure = Error(fmt::format("cannot write {}: {}", printable(file.name()),
                                has_stalled ? "its reader has stalled" : errno_text(error)),
                    has_stalled ? "Record to a file instead." : "Free some space, or choose another path with -o.");
    throw Error(*failure);
  }

  void send_ready() {
    if (failure) throw Error(*failure);
    constexpr std::chrono::seconds kPatience{3};
    const bool is_written =
        is_interrupted ? write_all_to_stream(file.fd(), ready, is_interrupted, kPatience) : write_all(file.fd(), ready);
    if (!is_written) fail(errno);
    bytes_written += ready.size();
    ready.clear();
  }

  void send_batch() {
    if (batch.empty()) return;
    ByteWriter out(ready, header.order);
    if (compressor) {
      compressor->pack(batch, out);
    } else {
      out.bytes(batch);
    }
    batch.clear();
    write_record_header(record_type::kFinishedRound, 0, out);
    send_ready();
  }

  void rewrite_header() {
    ByteBuffer bytes;
    ByteWriter out(bytes, header.order);
    encode_file_header(header, out);
    if (pwrite(file.fd(), bytes.data(), bytes.size(), 0) != static_cast<ssize_t>(bytes.size())) fail(errno);
  }

  [[nodiscard]] FeatureSections features(RecordingInfo info) const {
    info.events = events;
    info.build_ids.insert(build_ids.begin(), build_ids.end());
    FeatureSections sections = encode_features(info, header.order);
    if (compressor) sections[feature::kCompression] = compressor->feature_section(header.order);
    return sections;
  }

  void start_pipe(const RecordingInfo& info) {
    ByteWriter out(ready, header.order);
    encode_file_header(header, out);
    for (const Event& event : events) {
      const std::size_t size = kStoredAttrBytes + 8 * event.ids.size();
      if (size + sizeof(perf_event_header) > kMaxRecordBytes) {
        throw Error(fmt::format("{} has more ids than a pipe can declare", printable(event.name)), "Write to a file.");
      }
      write_record_header(record_type::kAttr, size, out);
      encode_attr(event.attr, out);
      out.words(Words(event.ids));
    }
    for (const auto& [bit, section] : features(info)) write_piped_feature(bit, section, out);
  }

  void start_file(RecordingInfo info) {
    // The names are large, and the file will have them at its end.
    info.stored_names.clear();
    header.attr_entry_bytes = kStoredAttrBytes + 16;
    header.attrs = {FileHeader::kFileBytes, events.size() * header.attr_entry_bytes};
    std::uint64_t ids_offset = header.attrs.offset + header.attrs.size;
    header.data.offset = ids_offset;
    for (const Event& event : events) header.data.offset += 8 * event.ids.size();

    ByteWriter out(ready, header.order);
    encode_file_header(header, out);
    for (const Event& event : events) {
      encode_attr(event.attr, out);
      out.u64(std::exchange(ids_offset, ids_offset + 8 * event.ids.size()));
      out.u64(8 * event.ids.size());
    }
    for (const Event& event : events) out.words(Words(event.ids));
    for (const auto& [bit, section] : features(std::move(info))) encode_feature_pieces(bit, section, out);
  }

  /// Rewrites the header in two steps, so that a crash at any point leaves a header that matches what is on the disk.
  void finish_file(const FeatureSections& sections) {
    header.data.size = bytes_written - header.data.offset;
    rewrite_header();
    ByteWriter out(ready, header.order);
    std::uint64_t offset = bytes_written + 16 * sections.size();
    for (const auto& [bit, section] : sections) {
      header.features.set(bit);
      out.u64(std::exchange(offset, offset + section.size()));
      out.u64(section.size());
    }
    for (const auto& [bit, section] : sections) out.bytes(section);
    send_ready();
    rewrite_header();
  }
};

RecordingWriter::RecordingWriter(OutputFile file, const RecordingInfo& info, WriterOptions options)
    : state_(std::make_unique<State>(State{.file = std::move(file), .events = stored_events(info.events)})) {
  State& state = *state_;
  if (state.events.empty()) throw Error("a recording needs an event");
  const bool is_stream = !state.file.is_seekable();
  if (is_stream) state.is_interrupted = std::move(options.is_interrupted);
  state.header.order = options.byte_order;
  state.header.is_pipe_mode = options.pipe_mode || is_stream;
  const auto keeps_stacks = [](const Event& event) { return event.samples(PERF_SAMPLE_STACK_USER); };
  if (options.compress) state.compressor.emplace(std::ranges::any_of(state.events, keeps_stacks));
  if (state.header.is_pipe_mode) {
    state.start_pipe(info);
  } else {
    state.start_file(info);
  }
  state.send_ready();
}

RecordingWriter::~RecordingWriter() = default;

void RecordingWriter::write(const Record& record) {
  State& state = *state_;
  ByteWriter out(state.batch, state.header.order);
  encode_record(record, state.events.at(record.event != nullptr ? record.event->index : 0), out);
  if (!std::holds_alternative<RawSample>(record.body)) {
    if (const auto file = host_build_id(record)) state.build_ids.try_emplace(std::string(file->path), file->build_id);
  }
  if (state.batch.size() >= kBatchBytes) state.send_batch();
}

void RecordingWriter::update(const RecordingInfo& info) {
  State& state = *state_;
  state.send_batch();
  ByteBuffer section;
  ByteWriter section_out(section, state.header.order);
  encode_private_update(info, section_out);
  ByteWriter out(state.ready, state.header.order);
  encode_feature_pieces(feature::kRegprof, section, out);
  state.send_ready();
}

void RecordingWriter::flush() {
  state_->send_batch();
  state_->file.publish();
}

void RecordingWriter::finish(const RecordingInfo& info) {
  State& state = *state_;
  state.send_batch();
  FeatureSections sections = state.features(info);
  if (!state.header.is_pipe_mode) {
    state.finish_file(sections);
  } else if (sections.contains(feature::kRegprof)) {
    ByteWriter out(state.ready, state.header.order);
    encode_feature_pieces(feature::kRegprof, sections[feature::kRegprof], out);
    state.send_ready();
  }
  state.file.publish();
}

std::uint64_t RecordingWriter::bytes_written() const { return state_->bytes_written; }

}  // namespace regprof
