#include "runtimes/jit/jit_formats.h"

#include "base/bounds.h"
#include "base/byte_reader.h"
#include "base/text/text_lines.h"

namespace regprof {

PerfMap parse_perf_map(std::string_view text) {
  PerfMap map;
  for_each_line(text, [&](std::string_view line) {
    const std::optional<std::uint64_t> start = parse_hex(take_word(line));
    const std::optional<std::uint64_t> size = parse_hex(take_word(line));
    if (start && size && !line.empty()) {
      map.functions.push_back({{{*start}, {*start + *size}}, std::string(line.substr(0, limits::kNameBytes))});
    } else {
      ++map.bad_lines;
    }
  });
  return map;
}

std::size_t JitDumpParser::parse_header(Bytes bytes) {
  constexpr std::uint32_t kMagic = 0x4A695444;
  constexpr std::size_t kHeaderSize = 40;
  constexpr std::uint64_t kCountsCpuCycles = 1;
  if (bytes.size() < kHeaderSize) return 0;
  order_ = load<std::uint32_t>(bytes.data(), std::endian::big) == kMagic ? std::endian::big : std::endian::little;
  ByteReader reader(bytes, order_);
  const std::uint32_t magic = reader.u32();
  reader.skip(4);  // version
  const std::uint32_t size = reader.u32();
  reader.seek(kHeaderSize - 8);
  has_usable_clock_ = (reader.u64() & kCountsCpuCycles) == 0;
  is_damaged_ = magic != kMagic || size < kHeaderSize;
  has_header_ = !is_damaged_ && size <= bytes.size();
  return has_header_ ? size : 0;
}

void JitDumpParser::parse_unwinding_info(Bytes body) {
  ByteReader reader(body, order_);
  const std::uint64_t size = reader.u64();
  const std::uint64_t header_size = reader.u64();
  reader.skip(8);  // how much of it is mapped
  // .eh_frame is followed by its .eh_frame_hdr, which one function does not need.
  const Bytes eh_frame = reader.bytes(size - header_size);
  is_eh_frame_pending_ = !eh_frame.empty() && eh_frame.size() <= limits::kNameBytes;
  if (is_eh_frame_pending_ && (!eh_frame_ || text_of(*eh_frame_) != text_of(eh_frame))) {
    eh_frame_ = std::make_shared<ByteBuffer>(eh_frame.begin(), eh_frame.end());
  }
}

void JitDumpParser::parse_record(std::uint32_t type, std::uint64_t time_ns, Bytes body, JitTable& table) {
  constexpr std::uint32_t kCodeLoad = 0;
  constexpr std::uint32_t kCodeMove = 1;
  constexpr std::uint32_t kUnwindingInfo = 4;
  if (type == kUnwindingInfo) return parse_unwinding_info(body);
  if (type != kCodeLoad && type != kCodeMove) return;
  ByteReader reader(body, order_);
  reader.skip(16);  // pid, tid, vma
  const Address old_start{type == kCodeMove ? reader.u64() : 0};
  const Address start{reader.u64()};
  const std::uint64_t size = reader.u64();
  reader.skip(8);  // the runtime's number for the code

  JitFunction function;
  if (type == kCodeLoad) {
    function.name = reader.c_string().substr(0, limits::kNameBytes);
    if (std::exchange(is_eh_frame_pending_, false)) function.eh_frame = eh_frame_;
  } else if (const JitFunction* moved = table.find(old_start, time_ns);
             moved != nullptr && moved->range.start == old_start) {
    function = *moved;
  }
  if (!reader.ok() || function.name.empty() || start + size <= start) return;
  function.range = {start, start + size};
  function.from_ns = has_usable_clock_ ? time_ns : 0;
  table.add(std::move(function));
}

std::size_t JitDumpParser::parse(Bytes bytes, JitTable& table) {
  constexpr std::size_t kRecordHeaderSize = 16;
  std::size_t used = has_header_ || is_damaged_ ? 0 : parse_header(bytes);
  while (has_header_ && !is_damaged_) {
    ByteReader reader(bytes.subspan(used), order_);
    const std::uint32_t type = reader.u32();
    const std::uint32_t size = reader.u32();
    const std::uint64_t time_ns = reader.u64();
    is_damaged_ = reader.ok() && size < kRecordHeaderSize;
    const Bytes body = reader.bytes(size - kRecordHeaderSize);
    if (!reader.ok()) break;
    parse_record(type, time_ns, body, table);
    used += size;
  }
  return used;
}

}  // namespace regprof
