#include "unwind/arch/arm32/exidx.h"

#include <elf.h>

#include "base/byte_reader.h"
#include "unwind/code/code.h"

namespace regprof::unwind {
namespace {

constexpr std::size_t kExidxEntryBytes = 8;
constexpr std::uint32_t kCantUnwind = 1;
constexpr std::uint32_t kCompactModel = 1U << 31;

/// Follows the virtual sp of EHABI section 10.3 as `base_ + offset_`. Any fault fails the reader.
class ExidxMachine {
 public:
  explicit ExidxMachine(Bytes opcodes) : code_(opcodes) {}

  std::optional<Step> run() {
    constexpr std::uint8_t kFinish = 0xb0;
    while (!code_.at_end()) {
      const std::uint8_t op = code_.u8();
      if (op == kFinish) break;
      execute(op);
    }
    return code_.ok() ? std::optional(finish()) : std::nullopt;
  }

 private:
  static constexpr Register kSp = 13;
  static constexpr Register kLr = 14;
  static constexpr Register kPc = 15;

  void execute(unsigned op) {
    if (op < 0x40) return move(4 * op + 4);
    if (op < 0x80) return move(-std::int64_t{4 * (op & 0x3f) + 4});
    if (op < 0x90) return pop(((op & 0xf) << 8 | code_.u8()) << 4);
    if (op < 0xa0) return set_base(static_cast<Register>(op & 0xf));
    if (op < 0xb0) return pop(((2U << (op & 7)) - 1) << 4 | ((op & 8) != 0 ? 1U << kLr : 0));
    if ((op & 0xf8) == 0xb8) return move(8 * (op & 7) + 12);                               // VFP, by FSTMFDX
    if ((op & 0xf8) == 0xd0 || (op >= 0xc0 && op <= 0xc5)) return move(8 * (op & 7) + 8);  // VFP, iWMMXt
    switch (op) {
      case 0xb1: return pop(low_mask());
      case 0xb2: return move(0x204 + 4 * static_cast<std::int64_t>(std::min<std::uint64_t>(code_.uleb128(), 1 << 30)));
      case 0xb3: return move(8 * (code_.u8() & 0xf) + 12);
      case 0xb4: return move(4);  // The return address's authentication code.
      case 0xb5: return;          // Says how that code was made.
      case 0xc6:
      case 0xc8:
      case 0xc9: return move(8 * (code_.u8() & 0xf) + 8);
      case 0xc7: return move(std::int64_t{4} * std::popcount(low_mask()));
      default: return code_.fail();
    }
  }

  unsigned low_mask() {
    const unsigned mask = code_.u8();
    if (mask == 0 || mask > 0xf) code_.fail();
    return mask & 0xf;
  }

  void move(std::int64_t bytes) {
    // Once sp has been popped, it is no longer a register plus a constant.
    if ((popped_ & bit_of(kSp)) != 0 || !fits_operand(offset_ + bytes)) return code_.fail();
    offset_ += static_cast<std::int32_t>(bytes);
  }

  void set_base(Register reg) {
    if (reg == kSp || reg == kPc || popped_ != 0) return code_.fail();
    base_ = reg;
    offset_ = 0;
  }

  void pop(unsigned mask) {
    if (mask == 0) return code_.fail();
    std::int32_t slot = offset_;
    move(std::int64_t{4} * std::popcount(mask));
    for (unsigned left = mask; left != 0; left &= left - 1, slot += 4) {
      slots_[static_cast<std::size_t>(std::countr_zero(left))] = slot;
    }
    popped_ |= mask;
  }

  [[nodiscard]] Step finish() const {
    const auto rule = [&](Register reg) { return Rule::saved(slots_[reg] - offset_); };
    const bool pops_pc = (popped_ & bit_of(kPc)) != 0;
    const Register return_register = pops_pc ? kPc : kLr;
    Step step;
    step.via = Via::exidx;
    step.cfa = Rule::register_plus(base_, offset_);
    step.return_address = (popped_ & bit_of(return_register)) != 0 ? rule(return_register) : Rule::register_plus(kLr);
    for (Register reg = 0; reg < return_register; ++reg) {
      if ((popped_ & bit_of(reg)) != 0) step.add(reg, rule(reg));
    }
    return step;
  }

  ByteReader code_;
  Register base_ = kSp;
  std::int32_t offset_ = 0;
  std::uint64_t popped_ = 0;
  std::array<std::int32_t, 16> slots_{};
};

/// Opcodes are packed into words from the most significant byte down.
void append_opcodes(ByteBuffer& opcodes, std::uint32_t word, unsigned count) {
  while (count-- > 0) opcodes.push_back(static_cast<std::byte>(word >> (8 * count)));
}

std::optional<Step> compile_exidx_entry(ByteReader entry) {
  ByteBuffer opcodes;
  std::uint32_t word = entry.u32();
  unsigned more_words = 0;
  if ((word & kCompactModel) == 0) {
    // A personality routine's address. Those of GCC and LLVM all continue in this way.
    word = entry.u32();
    more_words = word >> 24;
    append_opcodes(opcodes, word, 3);
  } else if (word >> 24 == 0x80) {
    append_opcodes(opcodes, word, 3);
  } else if (word >> 24 <= 0x82) {
    more_words = word >> 16 & 0xff;
    append_opcodes(opcodes, word, 2);
  } else {
    return std::nullopt;
  }
  for (; more_words > 0; --more_words) append_opcodes(opcodes, entry.u32(), 4);
  return entry.ok() ? compile_exidx_opcodes(opcodes) : std::nullopt;
}

}  // namespace

std::optional<Step> compile_exidx_opcodes(Bytes opcodes) { return ExidxMachine(opcodes).run(); }

std::optional<ExidxTable> ExidxTable::of(const ElfFile& elf) {
  std::optional<ElfRegion> index = elf.segment(PT_ARM_EXIDX);
  if (!index) index = elf.section(".ARM.exidx");
  if (!index) return std::nullopt;
  if (const std::optional<ElfRegion> extab = elf.section(".ARM.extab")) return ExidxTable(*index, *extab);

  // Without section headers, the table starts at the lowest entry that the index points to.
  ExidxTable table(*index, {.address = {UINT64_MAX}});
  for (std::size_t entry = 0; entry < table.size(); ++entry) {
    const std::uint32_t word = table.word(entry, 1);
    if (word == kCantUnwind || (word & kCompactModel) != 0) continue;
    table.extab_.address = std::min(table.extab_.address, table.target(entry, 1));
  }
  table.extab_.bytes = elf.bytes_at(table.extab_.address);
  return table;
}

std::size_t ExidxTable::size() const { return index_.bytes.size() / kExidxEntryBytes; }

std::uint32_t ExidxTable::word(std::size_t entry, std::size_t field) const {
  return load<std::uint32_t>(index_.bytes.data() + entry * kExidxEntryBytes + 4 * field, std::endian::little);
}

ElfAddress ExidxTable::target(std::size_t entry, std::size_t field) const {
  const ElfAddress place = index_.address + (entry * kExidxEntryBytes + 4 * field);
  return {(place + sign_extend(word(entry, field), 31)).value & (UINT32_MAX - 1)};
}

std::optional<std::size_t> ExidxTable::entry_for(ElfAddress address) const {
  std::size_t low = 0;
  for (std::size_t high = size(); low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (target(middle, 0) <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low > 0 && word(low - 1, 1) != kCantUnwind ? std::optional(low - 1) : std::nullopt;
}

std::optional<Range<ElfAddress>> ExidxTable::function_range(ElfAddress address) const {
  const std::optional<std::size_t> entry = entry_for(address);
  if (!entry) return std::nullopt;
  return Range<ElfAddress>{target(*entry, 0), *entry + 1 < size() ? target(*entry + 1, 0) : ElfAddress{UINT32_MAX}};
}

std::optional<Step> ExidxTable::find(ElfAddress address) const {
  const std::optional<std::size_t> entry = entry_for(address);
  if (!entry) return std::nullopt;
  if ((word(*entry, 1) & kCompactModel) != 0) {
    return compile_exidx_entry(ByteReader(index_.bytes.subspan(*entry * kExidxEntryBytes + 4, 4), std::endian::little));
  }
  ByteReader reader(extab_.bytes, std::endian::little);
  reader.seek(target(*entry, 1) - extab_.address);
  return compile_exidx_entry(reader);
}

}  // namespace regprof::unwind
