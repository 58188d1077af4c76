#include "runtimes/hotspot/continuations.h"

#include <cstring>

#include "runtimes/hotspot/bpf_record.h"
#include "runtimes/hotspot/compressed_stream.h"
#include "unwind/code/code.h"

namespace regprof::hotspot {
namespace {

constexpr std::string_view kContinuation = "jdk/internal/vm/Continuation";

/// The VM keeps the classes that it needs itself in one array. Null if it has yet to load that one.
Address find_vm_class(const Layout& layout, const TargetMemory& memory, std::string_view name) {
  constexpr std::size_t kMostClasses = 160;
  const VmObject classes = VmObject::read(memory, layout.statics.vm_classes, 8 * kMostClasses);
  for (std::size_t at = 0; at < classes.size(); at += 8) {
    if (read_symbol(layout, memory, classes.pointer(at) + layout.klass.name) == name) return classes.pointer(at);
  }
  return {};
}

/// A class's field stream has two counts, and then for each field five numbers and up to three that its flags announce.
absl::flat_hash_map<std::string, std::uint16_t> field_offsets(const Layout& layout, const TargetMemory& memory,
                                                              Address klass) {
  constexpr std::uint32_t kLongestStream = 4096;
  constexpr std::array kAnnouncingFlags{1U << 0, 1U << 2, 1U << 4};
  const Address array = read_pointer(memory, klass + layout.klass.fields);
  const Address pool = read_pointer(memory, klass + layout.klass.pool);
  const VmObject stream =
      VmObject::read(memory, array + 4, std::min(memory.get<std::uint32_t>(array).value_or(0), kLongestStream));
  CompressedStream in(stream.from(0), layout.jdk);
  absl::flat_hash_map<std::string, std::uint16_t> offsets;
  std::uint32_t count = in.number();
  in.number();
  for (; count > 0 && in.ok(); --count) {
    const auto [name, signature, offset, access, flags] =
        std::array{in.number(), in.number(), in.number(), in.number(), in.number()};
    offsets[read_symbol(layout, memory, pool + layout.pool.size + 8 * std::uint64_t{name})] =
        static_cast<std::uint16_t>(offset);
    for (const unsigned flag : kAnnouncingFlags) {
      if ((flags & flag) != 0) in.number();
    }
  }
  return offsets;
}

/// No table has JavaThread::_cont_entry, but the return barrier loads sp from it.
std::optional<std::uint16_t> entry_offset_in(const unwind::Code& code) {
  for (std::uint64_t at = 0; at < code.image.size(); at += code.is_x86() ? 1U : 4U) {
    // mov rsp, [r15 + N]
    if (code.is_x86() && code.has(at, "49 8b a7 ?? ?? 00 00")) return code.u16(at + 3);
    // ldr x8, [x28, #N]; mov sp, x8
    if (!code.is_x86() && (code.u32(at) & 0xffc003ff) == 0xf9400388 && code.has(at + 4, "1f 01 00 91")) {
      return static_cast<std::uint16_t>(8 * (code.u32(at) >> 10 & 0xfff));
    }
  }
  return std::nullopt;
}

/// Those stubs are among the first blobs, in the heap that has the call stub.
std::optional<std::uint16_t> find_entry_offset(const Layout& layout, const TargetMemory& memory, const AbiInfo& abi) {
  constexpr unsigned kMostBlobsBefore = 64;
  constexpr std::uint64_t kLongestStubs = 16 << 10;
  ScriptPlaces places;
  Methods methods(layout, memory, places);
  CodeCache cache(layout, memory, methods, places);
  cache.begin_sample(0);
  const CodeBlob* blob = cache.find(read_pointer(memory, layout.statics.call_stub_return));
  for (unsigned count = 0; blob != nullptr && count < kMostBlobsBefore; ++count, blob = cache.next_after(*blob)) {
    if (blob->kind != CodeBlob::Kind::continuation) continue;
    const ByteBuffer code = memory.copy(blob->code.start, std::min(blob->code.size(), kLongestStubs));
    return entry_offset_in({&abi, code});
  }
  return std::nullopt;
}

}  // namespace

std::optional<vm_layout> describe_continuations(const Layout& layout, const TargetMemory& memory, const AbiInfo& abi) {
  if (!layout.has_field_streams()) return vm_layout{};
  const Address continuation = find_vm_class(layout, memory, kContinuation);
  const Address chunk = find_vm_class(layout, memory, "jdk/internal/vm/StackChunk");
  if (continuation.value == 0 || chunk.value == 0) return std::nullopt;
  // ZGC keeps marks in its references, and moves objects while the program runs.
  if (read_flag(layout, memory, "UseZGC") == true) return vm_layout{};
  const std::optional<std::uint16_t> entry = find_entry_offset(layout, memory, abi);
  if (!entry) return std::nullopt;

  auto fields = field_offsets(layout, memory, chunk);
  const bool is_bottom_from_end = !fields.contains("bottom");
  const hotspot_continuations found{
      .oop_base = read_pointer(memory, layout.statics.oop_base).value,
      .oop_shift = memory.get<std::uint8_t>(layout.statics.oop_shift).value_or(0),
      .oop_bytes = static_cast<std::uint8_t>(read_flag(layout, memory, "UseCompressedOops") == true ? 4 : 8),
      .is_bottom_from_end = is_bottom_from_end,
      .thread_entry = *entry,
      .tail = field_offsets(layout, memory, continuation)["tail"],
      .chunk_parent = fields["parent"],
      .chunk_size = fields["size"],
      .chunk_sp = fields["sp"],
      .chunk_bottom = fields[is_bottom_from_end ? "argsize" : "bottom"],
      // The frames follow the fields. The lowest bits of the class's size are flags.
      .chunk_stack =
          static_cast<std::uint16_t>(memory.get<std::uint16_t>(chunk + layout.klass.instance_bytes).value_or(0) & ~7U)};
  vm_layout described{HOTSPOT_TAG};
  static_assert(sizeof found <= sizeof described.words);
  std::memcpy(described.words, &found, sizeof found);
  return described;
}

Address find_enter_special(const Layout& layout, const TargetMemory& memory) {
  constexpr std::uint32_t kMostMethods = 256;
  const Address klass = find_vm_class(layout, memory, kContinuation);
  const Address array = read_pointer(memory, klass + layout.klass.methods);
  const std::uint64_t count = std::min(memory.get<std::uint32_t>(array).value_or(0), kMostMethods);
  for (std::uint64_t index = 1; index <= count; ++index) {
    const Address address = read_pointer(memory, array + 8 * index);
    const std::optional<Method> method = read_method(layout, memory, address);
    if (method && method->function.ends_with(".enterSpecial"))
      return read_pointer(memory, address + layout.method.compiled_entry);
  }
  return {};
}

}  // namespace regprof::hotspot
