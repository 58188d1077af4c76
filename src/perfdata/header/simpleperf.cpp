#include "perfdata/header/simpleperf.h"

#include <protozero/pbf_reader.hpp>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/text/text.h"

namespace regprof {
namespace {

EmbeddedSymbols::Kind embedded_kind(std::uint64_t number) {
  constexpr auto kUnknown = static_cast<std::uint64_t>(EmbeddedSymbols::Kind::unknown);
  return static_cast<EmbeddedSymbols::Kind>(std::min(number, kUnknown));
}

void keep_embedded_file(std::string_view path, EmbeddedSymbols file, RecordingInfo& info) {
  if (file.symbols.empty()) return;
  if (file.text_offset == UINT64_MAX) file.text_offset.reset();
  std::ranges::sort(file.symbols, {}, &EmbeddedSymbols::Symbol::address);
  info.embedded_symbols.try_emplace(std::string(path), std::move(file));
}

constexpr std::uint32_t number_field(protozero::pbf_tag_type tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::varint);
}

constexpr std::uint32_t sized_field(protozero::pbf_tag_type tag) {
  return protozero::tag_and_type(tag, protozero::pbf_wire_type::length_delimited);
}

EmbeddedSymbols::Symbol read_symbol_message(protozero::pbf_reader message) {
  EmbeddedSymbols::Symbol symbol;
  while (message.next()) {
    switch (message.tag_and_type()) {
      case number_field(1): symbol.address = message.get_uint64(); break;
      case number_field(2): symbol.size = message.get_uint64(); break;
      case sized_field(3): symbol.name = message.get_string(); break;
      default: message.skip();
    }
  }
  return symbol;
}

void read_file_message(protozero::pbf_reader message, RecordingInfo& info) {
  std::string path;
  // Protocol buffers leave zeros out.
  EmbeddedSymbols file{.kind = embedded_kind(0)};
  while (message.next()) {
    switch (message.tag_and_type()) {
      case sized_field(1): path = message.get_string(); break;
      case number_field(2): file.kind = embedded_kind(message.get_uint64()); break;
      case number_field(3): file.text_address = message.get_uint64(); break;
      case sized_field(4): file.symbols.push_back(read_symbol_message(message.get_message())); break;
      case sized_field(6):    // An ELF file's details,
      case sized_field(7): {  // or a kernel module's.
        protozero::pbf_reader details = message.get_message();
        file.text_offset = details.next(1, protozero::pbf_wire_type::varint) ? details.get_uint64() : 0;
        break;
      }
      default: message.skip();
    }
  }
  keep_embedded_file(path, std::move(file), info);
}

/// Each line is "name,type,config", in the order of the events.
void name_simpleperf_events(std::string_view lines, RecordingInfo& info) {
  std::size_t index = 0;
  for (std::string_view line : lines_of(lines)) {
    if (index == info.events.size()) return;
    for (int field = 0; field < 2; ++field) line = line.substr(0, line.rfind(','));
    info.events[index++].name = line;
  }
}

}  // namespace

bool decode_simpleperf_files(Bytes section, RecordingInfo& info) {
  ByteReader files(section, info.byte_order);
  while (!files.at_end()) {
    ByteReader in(files.bytes(files.u32()), info.byte_order);
    const std::string_view path = in.c_string();
    EmbeddedSymbols file{.kind = embedded_kind(in.u32()), .text_address = in.u64()};
    for (std::uint32_t count = in.u32(); count != 0 && in.ok(); --count) {
      file.symbols.push_back({.address = in.u64(), .size = in.u32(), .name = std::string(in.c_string())});
    }
    if (!in.ok()) return false;
    if (file.kind != EmbeddedSymbols::Kind::dex && in.remaining() >= 8) file.text_offset = in.u64();
    keep_embedded_file(path, std::move(file), info);
  }
  return true;
}

bool decode_simpleperf_files2(Bytes section, RecordingInfo& info) {
  ByteReader files(section, info.byte_order);
  try {
    while (!files.at_end()) {
      const std::string_view message = text_of(files.bytes(files.u32()));
      read_file_message({message.data(), message.size()}, info);
    }
  } catch (const protozero::exception&) {
    return false;
  }
  return files.ok();
}

bool decode_simpleperf_meta_info(Bytes section, RecordingInfo& info) {
  ByteReader in(section);
  while (!in.at_end()) {
    const std::string_view key = in.c_string();
    if (key.empty()) break;
    const std::string_view value = in.c_string();
    if (key == "simpleperf_version") info.recorder_version = "simpleperf " + std::string(value);
    if (key == "event_type_info") name_simpleperf_events(value, info);
  }
  return in.ok();
}

void SimpleperfSymbolRecords::add_file(Bytes body, RecordingInfo& info) {
  ByteReader in(body, info.byte_order);
  const EmbeddedSymbols::Kind kind = embedded_kind(in.u64());
  const std::uint64_t id = in.u64();
  const std::uint64_t text_address = in.u64();
  const std::string path(in.c_string());
  if (!in.ok()) return;
  files_[id] = &info.embedded_symbols.try_emplace(path, EmbeddedSymbols{kind, text_address}).first->second;
}

void SimpleperfSymbolRecords::add_symbol(Bytes body, std::endian order) {
  ByteReader in(body, order);
  EmbeddedSymbols::Symbol symbol{.address = in.u64(), .size = in.u64()};
  const auto file = files_.find(in.u64());
  symbol.name = in.c_string();
  if (!in.ok() || file == files_.end()) return;
  std::vector<EmbeddedSymbols::Symbol>& symbols = file->second->symbols;
  const auto place = std::ranges::upper_bound(symbols, symbol.address, {}, &EmbeddedSymbols::Symbol::address);
  symbols.insert(place, std::move(symbol));
}

}  // namespace regprof
