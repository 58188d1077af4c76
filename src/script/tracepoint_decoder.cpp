#include "script/tracepoint_decoder.h"

#include <fmt/format.h>

#include <algorithm>

extern "C" {
#include <event-parse.h>
}

#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "base/text/escape.h"
#include "perfdata/header/tracing_data.h"

namespace regprof {
namespace {

/// The 16-bit offset and length of a dynamic field cannot reach past this.
constexpr std::size_t kTraceRecordReach = std::size_t{3} << 16;

/// None if the field does not lie within the record.
std::optional<Bytes> bytes_of_field(const tep_format_field& field, Bytes raw, std::endian order) {
  ByteReader in(raw, order);
  in.seek(static_cast<std::uint64_t>(field.offset));
  std::uint64_t size = field.size == 0 ? in.remaining() : static_cast<std::uint64_t>(field.size);
  if ((field.flags & TEP_FIELD_IS_DYNAMIC) != 0) {
    const std::uint32_t place = in.u32();
    in.seek(((field.flags & TEP_FIELD_IS_RELATIVE) != 0 ? in.offset() : 0) + (place & 0xffff));
    size = place >> 16;
  }
  const Bytes bytes = in.bytes(size);
  return in.ok() ? std::optional(bytes) : std::nullopt;
}

std::uint64_t read_of_width(ByteReader& in, std::size_t width) {
  switch (width) {
    case 8: return in.u64();
    case 4: return in.u32();
    case 2: return in.u16();
    default: return in.u8();
  }
}

TracepointField::Value value_of_field(const tep_format_field& field, Bytes bytes, std::endian order) {
  ByteReader in(bytes, order);
  if ((field.flags & TEP_FIELD_IS_STRING) != 0 && std::string_view(field.type).find("char") != std::string_view::npos) {
    return in.padded_string(bytes.size());
  }
  const std::size_t width = bytes.size();
  if ((field.flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC)) != 0 || width > 8 || !std::has_single_bit(width)) {
    std::vector<std::uint64_t> elements;
    while (!in.at_end()) elements.push_back(read_of_width(in, field.elementsize));
    return elements;
  }
  const std::uint64_t value = read_of_width(in, width);
  if ((field.flags & TEP_FIELD_IS_POINTER) != 0) return TracepointField::Pointer{value};
  if ((field.flags & TEP_FIELD_IS_SIGNED) == 0) return value;
  const std::size_t unused_bits = 64 - 8 * width;
  return static_cast<std::int64_t>(value << unused_bits) >> unused_bits;
}

/// The functions for %pS and %ps in one record. The child that prints has no symbols, so it tells which addresses the
/// format asked for, and is then given the record again with their functions.
struct PrintedFunctions {
  struct Known {
    std::uint64_t start = 0;
    std::string name;
  };
  static constexpr std::size_t kMostAsked = 64;

  std::map<std::uint64_t, Known> known;
  std::vector<std::uint64_t> asked;

  static char* resolve(void* self, unsigned long long* address, char** /*module*/) {
    auto& functions = *static_cast<PrintedFunctions*>(self);
    const auto found = functions.known.find(*address);
    if (found == functions.known.end()) {
      if (functions.asked.size() < kMostAsked) functions.asked.push_back(*address);
      return nullptr;
    }
    *address = found->second.start;
    return found->second.name.data();
  }

  void read(ByteReader in) {
    known.clear();
    asked.clear();
    while (in.ok() && !in.at_end()) {
      Known& function = known[in.u64()];
      function.start = in.u64();
      function.name = text_of(in.bytes(in.uleb128()));
    }
  }

  [[nodiscard]] std::string reply_with(std::string_view text) const {
    ByteBuffer reply;
    ByteWriter out(reply);
    out.u8(static_cast<std::uint8_t>(asked.size()));
    for (const std::uint64_t address : asked) out.u64(address);
    return std::string(text_of(reply)).append(text);
  }
};

/// Consumes the addresses at the start of a reply, and encodes their functions for `PrintedFunctions::read`.
ByteBuffer find_asked_functions(ByteReader& reply, const KernelFunctionFinder& find_function) {
  constexpr std::size_t kLongestName = 512;
  ByteBuffer functions;
  ByteWriter out(functions);
  for (std::size_t left = reply.u8(); left > 0; --left) {
    const Address address{reply.u64()};
    const std::optional<KernelFunction> function = find_function(address);
    if (!function || function->name.size() > kLongestName) continue;
    out.u64(address.value);
    out.u64(function->start.value);
    out.uleb128(function->name.size());
    out.bytes(bytes_of(function->name));
  }
  return functions;
}

}  // namespace

struct TracepointDecoder::Format {
  std::unique_ptr<tep_handle, decltype(&tep_free)> library{tep_alloc(), tep_free};
  tep_event* event = nullptr;
  std::endian order = std::endian::native;
  /// libtraceevent trusts the offsets in a record, so it gets a copy with room for any of them.
  ByteBuffer padded;
  PrintedFunctions functions;
  bool has_crashed = false;

  void parse(const TracingData& data, const TracepointFormat& format) {
    if (!library) return;
    order = data.byte_order;
    tep_set_loglevel(TEP_LOG_NONE);
    tep_set_long_size(library.get(), data.long_bytes == 4 ? 4 : 8);
    tep_set_file_bigendian(library.get(), order == std::endian::big ? TEP_BIG_ENDIAN : TEP_LITTLE_ENDIAN);
    tep_set_function_resolver(library.get(), PrintedFunctions::resolve, &functions);
    tep_parse_event(library.get(), format.text.data(), format.text.size(), std::string(format.system).c_str());
    if (tep_get_events_count(library.get()) != 0) event = tep_get_event(library.get(), 0);
  }

  std::string print(Bytes raw) {
    if (event == nullptr || raw.size() < 2) return {};
    for (const tep_format_field* field = event->format.fields; field != nullptr; field = field->next) {
      if (!bytes_of_field(*field, raw, order)) return "[the record does not fit its format]";
    }
    padded.resize(kTraceRecordReach);
    std::ranges::copy(raw, padded.begin());
    // The library finds the format by the id at the record's start.
    const std::uint16_t id = reorder(static_cast<std::uint16_t>(event->id), order);
    std::memcpy(padded.data(), &id, sizeof id);
    tep_record record{};
    record.data = padded.data();
    record.size = static_cast<int>(raw.size());
    trace_seq line{};
    trace_seq_init(&line);
    tep_print_event(library.get(), &line, &record, "%s", TEP_PRINT_INFO);
    std::string text(line.buffer, line.len);
    trace_seq_destroy(&line);
    std::fill_n(padded.begin(), raw.size(), std::byte{0});
    return text;
  }
};

TracepointDecoder::TracepointDecoder(const RecordingInfo& info, Diagnostics& diagnostics)
    : info_(info), diagnostics_(diagnostics) {}

TracepointDecoder::~TracepointDecoder() = default;

TracepointDecoder::Format* TracepointDecoder::format_of(const Event& event, Bytes raw) {
  if (event.attr.type != PERF_TYPE_TRACEPOINT || raw.empty()) return nullptr;
  const auto [entry, is_new] = formats_.try_emplace(event.index);
  if (!is_new) return entry->second.get();

  const TracingData data = decode_tracing_data(info_.tracing_data);
  const auto stored =
      std::ranges::find(data.formats, std::optional<std::uint64_t>(event.attr.config), &TracepointFormat::id);
  auto format = std::make_unique<Format>();
  // A print format is code from an untrusted file, and can crash libtraceevent, so it runs in a child process.
  const auto parse = [&](Bytes) {
    format->parse(data, *stored);
    return std::string();
  };
  if (stored != data.formats.end() && IsolatedFunction(parse)({})) parse({});
  if (format->event == nullptr) {
    diagnostics_.warn(
        fmt::format("the recording has no usable format for {}, so its fields are not shown", printable(event.name)));
    return nullptr;
  }
  entry->second = std::move(format);
  printer_.reset();
  return entry->second.get();
}

std::optional<std::vector<TracepointField>> TracepointDecoder::fields(const Event& event, Bytes raw) {
  const Format* const format = format_of(event, raw);
  if (format == nullptr) return std::nullopt;
  std::vector<TracepointField> fields;
  for (const tep_format_field* field = format->event->format.fields; field != nullptr; field = field->next) {
    const std::optional<Bytes> bytes = bytes_of_field(*field, raw, format->order);
    if (bytes) fields.push_back({field->name, value_of_field(*field, *bytes, format->order)});
  }
  return fields;
}

std::optional<std::string> TracepointDecoder::ask_printer(const Event& event, Bytes functions, Bytes raw) {
  if (!printer_) {
    printer_.emplace([this](Bytes request) {
      ByteReader in(request);
      Format& format = *formats_.at(in.u64());
      format.functions.read(ByteReader(in.bytes(in.u64())));
      return format.functions.reply_with(format.print(in.rest()));
    });
  }
  ByteBuffer request;
  ByteWriter out(request);
  out.u64(event.index);
  out.u64(functions.size());
  out.bytes(functions);
  out.bytes(raw);
  return (*printer_)(request);
}

std::string TracepointDecoder::text(const Event& event, Bytes raw, const KernelFunctionFinder& find_function) {
  Format* const format = format_of(event, raw);
  if (format == nullptr || format->has_crashed) return {};
  if (const std::optional<std::string> first = ask_printer(event, {}, raw)) {
    ByteReader reply(bytes_of(*first));
    const ByteBuffer functions = find_asked_functions(reply, find_function);
    if (functions.empty()) return std::string(text_of(reply.rest()));
    if (const std::optional<std::string> second = ask_printer(event, functions, raw)) {
      ByteReader named(bytes_of(*second));
      named.skip(sizeof(std::uint64_t) * named.u8());
      return std::string(text_of(named.rest()));
    }
  }

  printer_.reset();
  format->has_crashed = true;
  diagnostics_.warn(
      fmt::format("the recording's format for {} fails on one of its samples, so no more are printed by it. "
                  "`--format jsonl` still has their fields.",
                  printable(event.name)));
  return {};
}

}  // namespace regprof
