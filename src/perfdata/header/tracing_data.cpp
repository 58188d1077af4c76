#include "perfdata/header/tracing_data.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "base/text/text.h"

namespace regprof {
namespace {

constexpr std::string_view kTracingMagic = "\x17\x08\x44tracing";

/// The rest of the line after `key`, which is among the first two lines of a format.
std::string_view format_header_value(std::string_view text, std::string_view key) {
  const std::size_t start = text.find(key);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + key.size());
  return trim(text.substr(0, text.find('\n')));
}

std::string_view read_embedded_file(ByteReader& in) { return text_of(in.bytes(in.u64())); }

void write_embedded_file(std::string_view text, ByteWriter& out) {
  out.u64(text.size());
  out.bytes(bytes_of(text));
}

void read_formats(std::string_view system, ByteReader& in, TracingData& data) {
  for (std::uint32_t count = in.u32(); count != 0 && in.ok(); --count) {
    const std::string_view text = read_embedded_file(in);
    if (!text.empty()) data.formats.push_back({system, text});
  }
}

}  // namespace

std::string_view TracepointFormat::name() const { return format_header_value(text, "name:"); }

std::optional<std::uint64_t> TracepointFormat::id() const { return parse_unsigned(format_header_value(text, "\nID:")); }

TracingData decode_tracing_data(Bytes bytes) {
  TracingData data;
  ByteReader start(bytes);
  if (text_of(start.bytes(kTracingMagic.size())) != kTracingMagic) return data;
  start.c_string();  // The version: later ones only add to the end.
  data.byte_order = start.u8() != 0 ? std::endian::big : std::endian::little;
  data.long_bytes = start.u8();

  ByteReader in(start.rest(), data.byte_order);
  data.page_bytes = in.u32();
  in.c_string();
  data.header_page = read_embedded_file(in);
  in.c_string();
  data.header_event = read_embedded_file(in);
  read_formats("ftrace", in, data);
  for (std::uint32_t systems = in.u32(); systems != 0 && in.ok(); --systems) read_formats(in.c_string(), in, data);
  return data;
}

ByteBuffer encode_tracing_data(const TracingData& data) {
  ByteBuffer bytes;
  ByteWriter out(bytes, data.byte_order);
  out.bytes(bytes_of(kTracingMagic));
  out.c_string("0.6");
  out.u8(data.byte_order == std::endian::big ? 1 : 0);
  out.u8(data.long_bytes);
  out.u32(data.page_bytes);
  out.c_string("header_page");
  write_embedded_file(data.header_page, out);
  out.c_string("header_event");
  write_embedded_file(data.header_event, out);
  out.u32(0);  // ftrace's own formats are stored as any other system's.
  out.write(static_cast<std::uint32_t>(data.formats.size()));
  for (const TracepointFormat& format : data.formats) {
    out.c_string(format.system);
    out.u32(1);
    write_embedded_file(format.text, out);
  }
  // No kallsyms, printk formats or saved command names: the first two would reveal kernel addresses.
  out.u32(0);
  out.u32(0);
  out.u64(0);
  return bytes;
}

ByteBuffer tracing_data_that_perf_accepts(const RecordingInfo& info) {
  TracingData data = decode_tracing_data(info.tracing_data);
  std::deque<std::string> added;
  for (const Event& event : info.events) {
    if (event.attr.type != PERF_TYPE_TRACEPOINT || event.samples(PERF_SAMPLE_RAW)) continue;
    const std::optional<std::uint64_t> id = event.attr.config;
    if (std::ranges::find(data.formats, id, &TracepointFormat::id) != data.formats.end()) continue;
    // The event's name is stored with the event, so this one is never shown.
    added.push_back(fmt::format("name: id_{0}\nID: {0}\nformat:\n\n\nprint fmt: \"\"\n", *id));
    data.formats.push_back({"unknown", added.back()});
  }
  if (added.empty()) return info.tracing_data;
  // perf stops reading at an empty one of these two, though it needs them only for ftrace's own buffers.
  constexpr std::uint32_t kUsualPageBytes = 4096;
  if (data.page_bytes == 0) data.page_bytes = kUsualPageBytes;
  if (data.header_page.empty()) data.header_page = "\n";
  return encode_tracing_data(data);
}

}  // namespace regprof
