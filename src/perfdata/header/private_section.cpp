#include "perfdata/header/private_section.h"

#include <fmt/format.h>

#include "base/bounds.h"
#include "base/byte_reader.h"
#include "perfdata/records/perf_abi.h"
#include "perfdata/write/recording_writer.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::string_view kPrivateMagic{"REGPROF\0", 8};
constexpr std::size_t kMostPieceBytes = 65000;

/// A reader skips the entries that it does not know, so a new kind needs no new version.
enum class PrivateEntry : std::uint8_t {
  roles = 1,
  label = 2,
  stored_names = 3,
  capture = 4,
  time = 5,
  variable = 6,
  times_calls = 9,
  label_index = 12
};

void write_private_entry(PrivateEntry kind, Bytes bytes, ByteWriter& out) {
  out.uleb128(static_cast<std::uint64_t>(kind));
  out.uleb128(bytes.size());
  out.bytes(bytes);
}

bool read_roles(Bytes roles, RecordingInfo& info) {
  if (roles.size() != info.events.size()) return false;
  for (Event& event : info.events) {
    const auto role = std::to_integer<std::uint8_t>(roles[event.index]);
    if (role >= kEventRoles.size()) return false;
    event.role = static_cast<EventRole>(role);
  }
  return true;
}

void write_capture_facts(const CaptureFacts& facts, ByteWriter& out) {
  ByteBuffer entry;
  ByteWriter fields(entry);
  const auto write = [&](auto... values) { (fields.uleb128(static_cast<std::uint64_t>(values)), ...); };
  write(facts.bpf, facts.timers, facts.left_out, facts.is_root, facts.uses_hardware_counter, facts.is_filtered,
        facts.period_ns, facts.stack_limit_bytes, facts.first_rate_limit, facts.last_rate_limit,
        facts.unreadable_files.size());
  for (const std::string& path : facts.unreadable_files) fields.c_string(path);
  write_private_entry(PrivateEntry::capture, entry, out);
}

/// A value from a newer regprof reads as the first.
template <class Enum>
Enum read_enum(ByteReader& in, Enum last) {
  const std::uint64_t value = in.uleb128();
  return static_cast<Enum>(value <= static_cast<std::uint64_t>(last) ? value : 0);
}

CaptureFacts read_capture_facts(ByteReader& in) {
  CaptureFacts facts{.bpf = read_enum(in, BpfUse::unavailable),
                     .timers = read_enum(in, TimerSharing::reads_counters),
                     .left_out = read_enum(in, LeftOutCode::user),
                     .is_root = in.uleb128() != 0,
                     .uses_hardware_counter = in.uleb128() != 0,
                     .is_filtered = in.uleb128() != 0,
                     .period_ns = in.uleb128(),
                     .stack_limit_bytes = in.uleb128(),
                     .first_rate_limit = in.uleb128(),
                     .last_rate_limit = in.uleb128()};
  for (std::uint64_t left = in.uleb128(); left != 0 && in.ok(); --left) facts.unreadable_files.emplace(in.c_string());
  return facts;
}

void write_time_account(const TimeAccount& account, ByteWriter& out) {
  ByteBuffer entry;
  ByteWriter fields(entry);
  for (const auto field : kTimeAccountFields) fields.uleb128(account.*field);
  write_private_entry(PrivateEntry::time, entry, out);
}

TimeAccount read_time_account(ByteReader& in) {
  TimeAccount account;
  for (const auto field : kTimeAccountFields) account.*field = in.uleb128();
  return account;
}

void write_label_index(const LabelIndex& index, ByteWriter& out) {
  ByteBuffer entry;
  ByteWriter fields(entry);
  const auto write_text = [&](std::string_view text) {
    fields.uleb128(text.size());
    fields.bytes(bytes_of(text));
  };
  fields.uleb128(index.has_all_keys ? 1 : 0);
  fields.uleb128(index.keys.size());
  for (const auto& [key, values] : index.keys) {
    write_text(key);
    fields.uleb128(values.list.size());
    for (const std::string& value : values.list) write_text(value);
  }
  write_private_entry(PrivateEntry::label_index, entry, out);
}

/// A key without values had too many to list.
LabelIndex read_label_index(ByteReader& in) {
  LabelIndex index;
  const bool has_all_keys = in.uleb128() != 0;
  for (std::uint64_t keys = in.uleb128(); keys != 0 && in.ok(); --keys) {
    const std::string_view key = text_of(in.bytes(in.uleb128()));
    std::uint64_t values = in.uleb128();
    if (values == 0 && index.keys.size() < LabelIndex::kMostKeys) index.keys[std::string(key)].is_listed = false;
    for (; values != 0 && in.ok(); --values) index.add(key, text_of(in.bytes(in.uleb128())));
  }
  index.has_all_keys &= has_all_keys;
  return index;
}

}  // namespace

void encode_private_update(const RecordingInfo& info, ByteWriter& out) {
  out.bytes(bytes_of(kPrivateMagic));
  out.u32(info.regprof_format);
  if (info.capture != CaptureFacts{}) write_capture_facts(info.capture, out);
  if (info.capture.times_calls) write_private_entry(PrivateEntry::times_calls, {}, out);
  if (info.time) write_time_account(*info.time, out);
}

void encode_private_section(const RecordingInfo& info, ByteWriter& out) {
  encode_private_update(info, out);
  ByteBuffer roles;
  for (const Event& event : info.events) roles.push_back(static_cast<std::byte>(event.role));
  write_private_entry(PrivateEntry::roles, roles, out);
  for (const auto& [key, value] : info.labels) {
    write_private_entry(PrivateEntry::label, bytes_of(fmt::format("{}{}{}", key, '\0', value)), out);
  }
  for (const auto& [key, expression, function] : info.variables) {
    write_private_entry(PrivateEntry::variable,
                        bytes_of(fmt::format("{1}{0}{2}{0}{3}", '\0', key, expression, function)), out);
  }
  if (info.label_index) write_label_index(*info.label_index, out);
  if (!info.stored_names.empty()) write_private_entry(PrivateEntry::stored_names, info.stored_names, out);
}

bool decode_private_section(Bytes section, RecordingInfo& info) {
  ByteReader in(section, info.byte_order);
  if (text_of(in.bytes(kPrivateMagic.size())) != kPrivateMagic) return false;
  const std::uint32_t version = in.u32();
  if (version > kRegprofFormat) {
    throw Error(fmt::format("a newer regprof wrote it, in format {}, and this one reads up to format {}", version,
                            kRegprofFormat),
                "Upgrade regprof. Until then, perf reads the file's samples and stacks.");
  }
  info.regprof_format = version;
  bool is_sound = true;
  while (!in.at_end()) {
    const std::uint64_t kind = in.uleb128();
    ByteReader entry(in.bytes(in.uleb128()));
    if (!in.ok()) break;
    if (kind == static_cast<std::uint64_t>(PrivateEntry::roles)) {
      is_sound = read_roles(entry.rest(), info) && is_sound;
    } else if (kind == static_cast<std::uint64_t>(PrivateEntry::label)) {
      const std::string key(entry.c_string());
      info.labels[key] = text_of(entry.rest());
    } else if (kind == static_cast<std::uint64_t>(PrivateEntry::variable)) {
      const RecordedVariable variable{std::string(entry.c_string()), std::string(entry.c_string()),
                                      std::string(text_of(entry.rest()))};
      if (info.variables.size() < limits::kVariables &&
          std::ranges::count(info.variables, variable.key, &RecordedVariable::key) == 0)
        info.variables.push_back(variable);
    } else if (kind == static_cast<std::uint64_t>(PrivateEntry::stored_names) && info.stored_names.empty()) {
      info.stored_names.assign(entry.rest().begin(), entry.rest().end());
    } else if (kind == static_cast<std::uint64_t>(PrivateEntry::capture)) {
      info.capture = read_capture_facts(entry);
    } else if (kind == static_cast<std::uint64_t>(PrivateEntry::times_calls)) {
      info.capture.times_calls = true;
    } else if (kind == static_cast<std::uint64_t>(PrivateEntry::label_index)) {
      if (LabelIndex index = read_label_index(entry); entry.ok()) info.label_index = std::move(index);
    } else if (kind == static_cast<std::uint64_t>(PrivateEntry::time)) {
      if (const TimeAccount account = read_time_account(entry); entry.ok()) info.time = account;
    }
  }
  return is_sound && in.ok();
}

void encode_feature_pieces(std::uint32_t feature, Bytes section, ByteWriter& out) {
  do {
    const Bytes piece = section.first(std::min(section.size(), kMostPieceBytes));
    section = section.subspan(piece.size());
    const std::size_t padding = (8 - piece.size() % 8) % 8;
    out.u32(record_type::kFinishedRound);
    out.u16(0);
    out.write(static_cast<std::uint16_t>(24 + piece.size() + padding));
    out.bytes(bytes_of(kPrivateMagic));
    out.u32(feature);
    out.u16(section.empty() ? 1 : 0);
    out.write(static_cast<std::uint16_t>(piece.size()));
    out.bytes(piece);
    out.zeros(padding);
  } while (!section.empty());
}

std::optional<FeaturePiece> decode_feature_piece(Bytes record, std::endian order) {
  ByteReader in(record, order);
  in.skip(sizeof(perf_event_header));
  if (text_of(in.bytes(kPrivateMagic.size())) != kPrivateMagic) return std::nullopt;
  const FeaturePiece piece{.feature = in.u32(), .is_last = in.u16() != 0, .bytes = in.bytes(in.u16())};
  return in.ok() ? std::optional(piece) : std::nullopt;
}

}  // namespace regprof
