// The stream is a list of objects, most of which are blocks of events. An event's header has only the fields that
// differ from the one before in its block. Blocks of metadata, in the same form, say which number stands for which
// event.

#include "runtimes/dotnet/diagnostics/nettrace.h"

#include "base/text/utf16.h"
#include "runtimes/dotnet/method_names.h"

namespace regprof::dotnet {
namespace {

/// The payload of MethodLoadVerbose, and of MethodDCEndVerbose in a rundown.
void parse_method(Bytes payload, std::vector<JitMethod>& methods) {
  constexpr std::uint32_t kIsDynamic = 0x1;
  constexpr std::uint32_t kIsJitted = 0x8;
  ByteReader in(payload, std::endian::little);
  in.skip(16);  // the ids of the method and its module
  const Address start{in.u64()};
  const std::uint32_t size = in.u32();
  in.skip(4);  // its token
  const std::uint32_t flags = in.u32();
  if ((flags & (kIsDynamic | kIsJitted)) == 0) return;
  const std::string type = read_utf16(in);
  const std::string name = read_utf16(in);
  if (!in.ok()) return;
  JitMethod& method = methods.emplace_back(JitMethod{{start, start + size}, jit_method_name(type, name)});
  method.is_dynamic = (flags & kIsDynamic) != 0 && !method.name.empty();
}

}  // namespace

std::size_t NettraceParser::parse(Bytes bytes, std::vector<JitMethod>& methods) {
  std::size_t used = 0;
  while (!is_damaged_ && !is_finished_) {
    ByteReader in(bytes.subspan(used), std::endian::little);
    position_ == 0 ? parse_preamble(in) : parse_object(in, methods);
    if (!in.ok()) break;
    used += in.offset();
    position_ += in.offset();
  }
  return used;
}

void NettraceParser::parse_preamble(ByteReader& in) {
  using namespace std::string_view_literals;
  constexpr std::string_view kPreamble = "Nettrace\x14\0\0\0!FastSerialization.1"sv;
  is_damaged_ = text_of(in.bytes(kPreamble.size())) != kPreamble && in.ok();
}

void NettraceParser::parse_object(ByteReader& in, std::vector<JitMethod>& methods) {
  constexpr std::uint8_t kNull = 1;
  constexpr std::uint8_t kBeginObject = 5;
  constexpr std::uint8_t kEndObject = 6;
  constexpr std::size_t kTraceBytes = 48;
  // The runtime's blocks have 100 KiB.
  constexpr std::uint32_t kLargestPart = 1 << 20;
  const auto expect = [&](std::uint8_t tag) { is_damaged_ |= in.u8() != tag && in.ok(); };
  const auto read_size = [&] {
    const std::uint32_t size = in.u32();
    is_damaged_ |= size > kLargestPart;
    return size;
  };
  is_finished_ = !in.at_end() && in.rest().front() == std::byte{kNull};
  if (is_finished_) return in.skip(1);

  // An object starts with its type, which is an object too.
  expect(kBeginObject);
  expect(kBeginObject);
  expect(kNull);
  in.skip(8);  // versions
  const std::string_view type = text_of(in.bytes(read_size()));
  expect(kEndObject);
  const std::size_t size = type == "Trace" ? kTraceBytes : read_size();
  if (type != "Trace") in.skip(-(position_ + in.offset()) % 4);
  const Bytes block = in.bytes(size);
  expect(kEndObject);
  if (in.ok() && !is_damaged_ && (type == "EventBlock" || type == "MetadataBlock"))
    parse_events(block, type == "MetadataBlock", methods);
}

void NettraceParser::parse_events(Bytes block, bool are_metadata, std::vector<JitMethod>& methods) {
  constexpr std::uint16_t kHasShortHeaders = 1;
  ByteReader in(block, std::endian::little);
  const std::uint16_t header_size = in.u16();
  if ((in.u16() & kHasShortHeaders) == 0) in.fail();
  in.seek(header_size);
  std::uint64_t event = 0;
  std::uint64_t size = 0;
  while (!in.at_end()) {
    const std::uint8_t fields = in.u8();
    const auto has = [fields](unsigned bit) { return (fields >> bit & 1) != 0; };
    if (has(0)) event = in.uleb128();
    // The sequence number with its thread and CPU; the thread; the stack; and always the time.
    for (int count = (has(1) ? 3 : 0) + (has(2) ? 1 : 0) + (has(3) ? 1 : 0) + 1; count > 0; --count) in.uleb128();
    in.skip((has(4) ? 16U : 0U) + (has(5) ? 16U : 0U));  // activity ids
    if (has(7)) size = in.uleb128();
    const Bytes payload = in.bytes(size);
    if (are_metadata) {
      parse_metadata(payload);
    } else if (method_events_.contains(event)) {
      parse_method(payload, methods);
    }
  }
  is_damaged_ = !in.ok();
}

void NettraceParser::parse_metadata(Bytes payload) {
  constexpr std::uint32_t kMethodLoadVerbose = 143;
  constexpr std::uint32_t kMethodDcEndVerbose = 144;
  constexpr std::size_t kMostMethodEvents = 1024;
  ByteReader in(payload, std::endian::little);
  const std::uint32_t number = in.u32();
  const std::string provider = read_utf16(in);
  const std::uint32_t id = in.u32();
  const bool is_method = (provider == kRuntimeProvider && id == kMethodLoadVerbose) ||
                         (provider == "Microsoft-Windows-DotNETRuntimeRundown" && id == kMethodDcEndVerbose);
  if (is_method && method_events_.size() < kMostMethodEvents) method_events_.insert(number);
}

}  // namespace regprof::dotnet
