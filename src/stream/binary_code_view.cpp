#include "stream/binary_code_view.h"

#include "base/byte_reader.h"
#include "binary/elf/elf_file.h"

namespace regprof {

std::optional<FileOffset> BinaryCodeView::function_start(const Frame& frame) {
  if (frame.mode == Mode::user && frame.module != nullptr) {
    if (const auto range = unwinder_.function_range(*frame.module, frame.lookup_offset())) return range->start;
  }
  return symbolizer_.locate(frame, owner_).function_start;
}

/// Only x86 has precise events that patch a register set, so only its `call rel32` is decoded.
std::optional<Address> BinaryCodeView::direct_callee(const Frame& frame) {
  constexpr std::uint8_t kCallOpcode = 0xe8;
  constexpr std::uint64_t kCallSize = 5;
  const ElfFile* elf = frame.module != nullptr && frame.is_return_address ? frame.module->elf() : nullptr;
  if (elf == nullptr || (elf->abi() != Abi::x86_64 && elf->abi() != Abi::x86_32)) return std::nullopt;
  ByteReader code(elf->bytes(), std::endian::little);
  code.seek((frame.offset - kCallSize).value);
  if (code.u8() != kCallOpcode) return std::nullopt;
  const std::int64_t displacement = code.read<std::int32_t>();
  return code.ok() ? std::optional(frame.address + static_cast<std::uint64_t>(displacement)) : std::nullopt;
}

}  // namespace regprof
