#include "perfdata/read/metadata_reader.h"

#include <fmt/format.h>

#include "perfdata/header/feature_sections.h"
#include "perfdata/header/private_section.h"
#include "perfdata/header/tracing_data.h"
#include "perfdata/records/attr_codec.h"
#include "perfdata/records/event_names.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::size_t kSectionBytes = 16;
constexpr std::size_t kEventTypeNameBytes = 64;
constexpr std::uint64_t kEventUpdateName = 2;

[[noreturn]] void refuse_metadata(const std::string& cause) {
  throw Error(cause, "Copy it again from where it was recorded.");
}

}  // namespace

void MetadataReader::read_events(const FileHeader& header, Bytes file) {
  const std::optional<Bytes> table = header.attrs.in(file);
  if (!table) {
    refuse_metadata(fmt::format("its table of events, {} bytes at offset {}, passes its end at offset {}",
                                header.attrs.size, header.attrs.offset, file.size()));
  }
  if (header.attr_entry_bytes < PERF_ATTR_SIZE_VER0 + kSectionBytes || header.attr_entry_bytes > table->size()) {
    refuse_metadata(fmt::format("its table of events at offset {} has {} bytes, in entries of {}", header.attrs.offset,
                                table->size(), header.attr_entry_bytes));
  }
  ByteReader in(*table, header.order);
  std::uint64_t id_bytes = 0;
  while (in.remaining() >= header.attr_entry_bytes) {
    const std::uint64_t offset = header.attrs.offset + in.offset();
    const Bytes attr = in.bytes(header.attr_entry_bytes - kSectionBytes);
    const std::optional<Bytes> ids = FileSection{.offset = in.u64(), .size = in.u64()}.in(file);
    id_bytes += ids ? ids->size() : 0;
    if (!ids || id_bytes > file.size()) {
      refuse_metadata(fmt::format("the ids of the event at offset {} pass the end of the file", offset));
    }
    add_event(attr, Words(*ids, header.order));
  }
  ByteReader types(header.event_types.in(file).value_or(Bytes{}), header.order);
  for (std::size_t i = 0; i < info_.events.size() && !types.at_end(); ++i) read_event_type(types);
}

std::map<std::uint32_t, Bytes> MetadataReader::read_features(const FileHeader& header, Bytes file) {
  std::map<std::uint32_t, Bytes> sections;
  ByteReader table(file, header.order);
  table.seek(header.data.offset + header.data.size);
  for (std::uint32_t bit = 0; bit < feature::kCount; ++bit) {
    if (!header.features[bit]) continue;
    const std::optional<Bytes> section = FileSection{.offset = table.u64(), .size = table.u64()}.in(file);
    if (section && table.ok()) sections.emplace(bit, *section);
  }
  if (sections.size() != header.features.count()) {
    facts_.is_complete = false;
    const bool lacks_build_ids = header.features.test(feature::kBuildId) && !sections.contains(feature::kBuildId);
    diagnostics_.warn(
        fmt::format("{} is cut off at offset {}: it has all its samples, but lacks {} of its {} feature "
                    "sections{}",
                    name_, file.size(), header.features.count() - sections.size(), header.features.count(),
                    lacks_build_ids ? ". Without its build ids, a binary that has changed since cannot be told" : ""));
  }
  for (const auto& [bit, section] : sections) {
    read_feature(bit, section);
    // If regprof's own section is damaged, fall back on its copy among the records: the samples cannot be read without
    // it.
    final_features_[bit] = bit != feature::kRegprof || info_.regprof_format != 0;
  }
  return sections;
}

void MetadataReader::read_record(const StoredRecord& record) {
  ByteReader body(record.bytes, info_.byte_order);
  body.skip(sizeof(perf_event_header));
  switch (record.type) {
    case record_type::kAttr: return read_attr_record(record);
    case record_type::kEventType: return read_event_type(body);
    case record_type::kEventUpdate: return read_event_update(body);
    case record_type::kFinishedRound: return read_feature_piece(record.bytes);
    case record_type::kTracingData: {
      const std::uint32_t size = body.u32();
      // The padding between the size and the data differs between recorders, so look for the data's magic number.
      const std::size_t start = text_of(body.rest()).find("\x17\x08\x44");
      body.skip(start);
      return read_tracing_data(body.bytes(std::min<std::size_t>(size, body.remaining())));
    }
    case record_type::kFeature: {
      const std::uint64_t bit = body.u64();
      // The last one is empty and only marks the end.
      if (bit < feature::kCount && !body.at_end()) read_feature(static_cast<std::uint32_t>(bit), body.rest());
      return;
    }
    case record_type::kAuxTrace:
      return diagnostics_.warn(name_ +
                               " holds a hardware trace, which regprof does not decode; only its samples count");
    default: return read_simpleperf_record(record.type, body);
  }
}

void MetadataReader::add_event(Bytes attr, Words ids) {
  Event& event = events_.add(decode_attr(attr, info_.byte_order));
  for (std::size_t i = 0; i < ids.size(); ++i) events_.add_id(event, ids[i]);
  name_tracepoint(event);
  warn_of_unknown_bits(event);
  if (early_descriptions_.empty()) return;
  if (ByteReader(early_descriptions_, info_.byte_order).u32() == info_.events.size()) {
    decode_feature(feature::kEventDescriptions, std::exchange(early_descriptions_, {}), info_);
  }
}

void MetadataReader::warn_of_unknown_bits(const Event& event) {
  const auto warn = [&](std::string_view member, std::uint64_t unknown, std::string_view effect) {
    for (; unknown != 0; unknown &= unknown - 1) {
      diagnostics_.warn(fmt::format("{}: bit {} of {} is newer than this regprof; {}", name_, std::countr_zero(unknown),
                                    member, effect));
    }
  };
  warn("sample_type", event.attr.sample_type & ~kKnownSampleFields, "the field is taken to follow the known ones");
  if (event.samples(PERF_SAMPLE_READ)) {
    warn("read_format", event.attr.read_format & ~kKnownReadFormats, "samples are read only up to their counters");
  }
  if (event.samples(PERF_SAMPLE_BRANCH_STACK)) {
    warn("branch_sample_type", event.attr.branch_sample_type & ~kKnownBranchTypes, "it is taken to add no field");
  }
}

void MetadataReader::read_attr_record(const StoredRecord& record) {
  ByteReader body(record.bytes.subspan(sizeof(perf_event_header)), info_.byte_order);
  ByteReader start = body;
  start.skip(4);
  const std::uint32_t declared = start.u32();
  const Bytes attr = body.bytes(declared == 0 ? PERF_ATTR_SIZE_VER0 : declared);
  if (attr.size() < PERF_ATTR_SIZE_VER0) {
    refuse_metadata(fmt::format("the ATTR record at offset {} gives the impossible size {}", record.offset, declared));
  }
  add_event(attr, body.words(body.remaining() / 8));
}

void MetadataReader::read_feature(std::uint32_t bit, Bytes section) {
  if (bit >= feature::kCount || final_features_[bit]) return;
  facts_.feature_sizes[bit] = section.size();
  if (bit == feature::kTracingData) return read_tracing_data(section);
  if (bit == feature::kEventDescriptions && info_.events.empty()) {
    return early_descriptions_.assign(section.begin(), section.end());
  }
  if (!decode_feature(bit, section, info_)) {
    diagnostics_.warn(fmt::format("{}: its {} section is damaged, so some of it is ignored", name_, feature_name(bit)));
  }
}

void MetadataReader::read_feature_piece(Bytes record) {
  const std::optional<FeaturePiece> piece = decode_feature_piece(record, info_.byte_order);
  if (!piece) return;
  append_piece(piece->bytes);
  if (piece->is_last) read_feature(piece->feature, std::exchange(pieces_, {}));
}

void MetadataReader::append_piece(Bytes piece) {
  if (pieces_.size() + piece.size() > limits::kLongRecordBytes) {
    refuse_metadata(fmt::format("it has a section of more than {} bytes", limits::kLongRecordBytes));
  }
  pieces_.insert(pieces_.end(), piece.begin(), piece.end());
}

void MetadataReader::read_tracing_data(Bytes data) {
  if (!info_.tracing_data.empty() || data.empty()) return;
  info_.tracing_data.assign(data.begin(), data.end());
  for (const TracepointFormat& format : decode_tracing_data(data).formats) {
    if (const auto id = format.id()) tracepoint_names_[*id] = fmt::format("{}:{}", format.system, format.name());
  }
  for (Event& event : info_.events) name_tracepoint(event);
}

void MetadataReader::name_tracepoint(Event& event) const {
  if (event.attr.type != PERF_TYPE_TRACEPOINT || event.name != name_from_attr(event.attr)) return;
  const auto found = tracepoint_names_.find(event.attr.config);
  if (found != tracepoint_names_.end()) event.name = found->second;
}

/// The entry identifies its event by `config` alone, which is unambiguous only for tracepoints.
void MetadataReader::read_event_type(ByteReader& entry) {
  const std::uint64_t config = entry.u64();
  const std::string_view name = entry.padded_string(std::min(kEventTypeNameBytes, entry.remaining()));
  if (name.find(':') == std::string_view::npos || tracepoint_names_.size() >= limits::kEvents) return;
  if (!tracepoint_names_.try_emplace(config, name).second) return;
  for (Event& event : info_.events) {
    if (event.attr.config == config) name_tracepoint(event);
  }
}

void MetadataReader::read_event_update(ByteReader& body) {
  if (body.u64() != kEventUpdateName) return;
  Event* const event = events_.with_id(body.u64());
  const std::string_view name = body.c_string();
  if (event != nullptr && !name.empty() && event->name != name) event->name = name;
}

void MetadataReader::read_simpleperf_record(std::uint32_t type, ByteReader& body) {
  switch (type) {
    case record_type::kSimpleperfKallsyms: info_.embedded_kallsyms = body.padded_string(body.u32()); return;
    case record_type::kSimpleperfTracingData: return read_tracing_data(body.bytes(body.u32()));
    case record_type::kSimpleperfDso: return symbol_records_.add_file(body.rest(), info_);
    case record_type::kSimpleperfSymbol: return symbol_records_.add_symbol(body.rest(), info_.byte_order);
    case record_type::kSimpleperfSplit: return append_piece(body.rest());
    case record_type::kSimpleperfSplitEnd: {
      const ByteBuffer whole = std::exchange(pieces_, {});
      if (whole.size() < sizeof(perf_event_header)) return;
      return read_record({.type = load<std::uint32_t>(whole.data(), info_.byte_order), .bytes = whole});
    }
    case record_type::kSimpleperfEventId:
      for (std::uint64_t count = body.u64(); count != 0 && body.remaining() >= 16; --count) {
        const std::uint64_t index = body.u64();
        const std::uint64_t id = body.u64();
        if (index < info_.events.size()) events_.add_id(info_.events[index], id);
      }
      return;
    default: return;
  }
}

}  // namespace regprof
