// A Method points to a ConstMethod, which is followed by its bytecodes and its line table. Its name, its class and its
// source file are Symbols in the class's ConstantPool.

#include "runtimes/hotspot/methods.h"

#include <algorithm>

#include "base/text/quantity.h"
#include "runtimes/hotspot/compressed_stream.h"
#include "runtimes/hotspot/own_code.h"
#include "runtimes/hotspot/vm_object.h"

namespace regprof::hotspot {
namespace {

constexpr std::size_t kMostMethodBytes = 128 << 20;
/// Only an agent's redefining of a class frees methods without unloading it, so they are seldom read again.
constexpr std::uint64_t kTrustedNs = 5'000'000'000;
constexpr std::uint64_t kTrustedWithoutCountNs = 50'000'000;

/// Each entry adds to the last: in one byte, 5 bits of index and 3 of line, or after 0xff in two numbers.
std::vector<Method::Line> read_lines(Bytes table, unsigned jdk) {
  std::vector<Method::Line> lines;
  CompressedStream in(table, jdk);
  Method::Line entry;
  while (const std::uint8_t byte = in.byte()) {
    entry.bci += byte == 0xff ? in.signed_number() : byte >> 3U;
    entry.line += byte == 0xff ? in.signed_number() : byte & 7U;
    if (in.ok()) lines.push_back(entry);
  }
  std::ranges::stable_sort(lines, {}, &Method::Line::bci);
  return lines;
}

std::uint32_t line_at(const Method& method, std::optional<std::uint32_t> bci) {
  if (!bci) return method.lines.size() == 1 ? method.lines.front().line : 0;
  const auto entry = std::ranges::lower_bound(method.lines, *bci, {}, &Method::Line::bci);
  if (entry != method.lines.end() && entry->bci == bci) return entry->line;
  return entry != method.lines.begin() ? std::prev(entry)->line : 0;
}

bool is_same(const Method& a, const Method& b) {
  return a.bytecodes == b.bytecodes && a.function == b.function && a.file == b.file;
}

}  // namespace

std::string from_modified_utf8(std::string_view text) {
  std::string result;
  const auto bits = [&](std::size_t index, unsigned mask) { return static_cast<unsigned char>(text[index]) & mask; };
  while (!text.empty()) {
    const bool is_pair = text.size() >= 6 && bits(0, 0xff) == 0xed && bits(1, 0xf0) == 0xa0 && bits(3, 0xff) == 0xed &&
                         bits(4, 0xf0) == 0xb0;
    if (is_pair) {
      const unsigned code = 0x10000 + (bits(1, 0xf) << 16 | bits(2, 0x3f) << 10 | bits(4, 0xf) << 6 | bits(5, 0x3f));
      result += static_cast<char>(0xf0 | code >> 18);
      for (const unsigned shift : {12U, 6U, 0U}) result += static_cast<char>(0x80 | (code >> shift & 0x3f));
    } else {
      result += text.front();
    }
    text.remove_prefix(is_pair ? 6 : 1);
  }
  return result;
}

void Methods::begin_sample(std::uint64_t time_ns) {
  time_ns_ = time_ns;
  if (unloads_.looked_ns() < time_ns) unloads_.look();
  if (bytes_ < kMostMethodBytes) return;
  known_.clear();
  bytes_ = 0;
}

std::uint64_t Methods::look_for_unloading() {
  if (unloads_.has_count()) unloads_.look();
  return unloads_.quiet_since_ns();
}

const Method* Methods::find(Address address) {
  const Known* known = known_at(address);
  return known != nullptr ? &known->method : nullptr;
}

const ScriptPlace* Methods::place(Address address, std::optional<std::uint32_t> bci, bool is_inlined) {
  Known* known = known_at(address);
  if (known == nullptr) return nullptr;
  const Method& method = known->method;
  const ScriptPlace*& place = known->places[{bci, is_inlined}];
  if (place == nullptr) {
    place = &places_.intern({kOwnCode.runtime, method.function, method.file, line_at(method, bci), is_inlined});
  }
  return place;
}

Methods::Known* Methods::known_at(Address address) {
  auto entry = known_.find(address);
  const bool is_fresh =
      entry != known_.end() && time_ns_ <= entry->second.until_ns && entry->second.read_ns >= unloads_.quiet_since_ns();
  if (!is_fresh) {
    if (bytes_ >= 2 * kMostMethodBytes) return nullptr;
    std::optional<Method> method = read_method(layout_, memory_, address);
    const std::uint64_t quiet_since_ns = look_for_unloading();
    if (!method) return nullptr;
    if (entry == known_.end() || !is_same(entry->second.method, *method)) {
      bytes_ +=
          sizeof(Known) + method->function.size() + method->file.size() + method->lines.size() * sizeof(Method::Line);
      entry = known_.insert_or_assign(address, Known{std::move(*method), quiet_since_ns}).first;
    }
    Known& known = entry->second;
    known.read_ns = known.until_ns = monotonic_ns();
    // The memory of a class that has just been unloaded still holds its methods, until the next class overwrites them.
    if (time_ns_ >= quiet_since_ns) known.until_ns += unloads_.has_count() ? kTrustedNs : kTrustedWithoutCountNs;
  }
  return time_ns_ >= entry->second.since_ns ? &entry->second : nullptr;
}

std::string read_symbol(const Layout& layout, const TargetMemory& memory, Address pointer) {
  constexpr std::size_t kUsualBytes = 128;
  const Address address = read_pointer(memory, pointer);
  VmObject symbol = VmObject::read(memory, address, kUsualBytes);
  const std::size_t length = symbol.u16(layout.symbol.length);
  const std::size_t size = layout.symbol.body + length;
  if (size > kUsualBytes) symbol = VmObject::read(memory, address, size);
  if (size > symbol.size()) return {};
  const std::string_view text = text_of(symbol.from(layout.symbol.body).first(length));
  // Modified UTF-8 has no zero byte, and most else that a wrong pointer leads to does.
  return text.find('\0') == std::string_view::npos ? from_modified_utf8(text) : std::string();
}

std::optional<Method> read_method(const Layout& layout, const TargetMemory& memory, Address address) {
  constexpr std::uint64_t kHasLines = 1;
  constexpr std::uint64_t kLargestLineTable = 256 << 10;
  const auto& fields = layout.const_method;
  const Address start = read_pointer(memory, address + layout.method.const_method);
  const VmObject header = VmObject::read(memory, start, fields.size);
  const Address pool_start = header.pointer(fields.pool);
  const VmObject pool = VmObject::read(memory, pool_start, layout.pool.size);
  const auto constant = [&](std::uint64_t index) {
    const bool exists = index != 0 && index < pool.u32(layout.pool.length);
    return exists ? read_symbol(layout, memory, pool_start + layout.pool.size + 8 * index) : std::string();
  };

  const std::string name = constant(header.u16(fields.name_index));
  std::string holder =
      name.empty() ? "" : read_symbol(layout, memory, pool.pointer(layout.pool.holder) + layout.klass.name);
  const std::uint64_t bytes = std::uint64_t{8} * header.u32(fields.words);
  const Address code = start + fields.size;
  const Range<Address> bytecodes{code, code + header.u16(fields.code_size)};
  if (holder.empty() || bytes < bytecodes.end - start) return std::nullopt;

  Method method{.bytecodes = bytecodes};
  const std::string source = constant(pool.u16(layout.pool.source_file_index));
  if (!source.empty()) method.file = holder.substr(0, holder.rfind('/') + 1) + source;
  // A hidden class, such as a lambda's, ends with its address, which is another in each run.
  holder.resize(std::min(holder.rfind("+0x"), holder.size()));
  // Before JDK 21 a lambda's class is also numbered, in the order in which the run met them.
  constexpr std::string_view kLambda = "$$Lambda";
  if (const std::size_t at = holder.rfind(kLambda);
      at != std::string::npos && holder.find_first_not_of("$0123456789", at + kLambda.size()) == std::string::npos) {
    holder.resize(at + kLambda.size());
  }
  std::ranges::replace(holder, '/', '.');
  method.function = holder + '.' + name;
  if ((header.u16(fields.flags) & kHasLines) != 0) {
    const std::uint64_t table_bytes = std::min(bytes - (bytecodes.end - start), kLargestLineTable);
    method.lines = read_lines(VmObject::read(memory, bytecodes.end, table_bytes).from(0), layout.jdk);
  }
  return method;
}

}  // namespace regprof::hotspot
