#pragma once

#include <capstone/capstone.h>

#include "base/bytes.h"

namespace regprof {

/// The length of a VEX or EVEX instruction, many of which are newer than Capstone. Without it, their operands would be
/// decoded as further instructions. It is 1 for other bytes.
[[nodiscard]] std::size_t x86_vector_instruction_length(Bytes code);

/// Capstone, for one instruction set and one instruction at a time.
///
/// The library is loaded on first use. Linking it would have every run of regprof apply its 77,000 relocations.
class Disassembler {
 public:
  Disassembler(cs_arch architecture, cs_mode mode);
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  /// False if Capstone is not installed. Nothing can be decoded then.
  explicit operator bool() const { return instruction_ != nullptr; }
  void use_att_syntax();

  /// The instruction at `offset`, which has the address `base + offset`. It is valid until the next call, and null if
  /// the bytes are no instruction that Capstone knows.
  [[nodiscard]] const cs_insn* decode(Bytes image, std::uint64_t offset, std::uint64_t base = 0);

  /// Capstone's numbers for the registers that the last instruction reads, and writes.
  [[nodiscard]] std::span<const std::uint16_t> read_registers();
  [[nodiscard]] std::span<const std::uint16_t> written_registers();
  [[nodiscard]] std::string_view register_name(std::uint16_t number) const;

 private:
  bool find_accesses();

  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
  cs_regs read_{};
  cs_regs written_{};
  std::uint8_t read_count_ = 0;
  std::uint8_t written_count_ = 0;
};

}  // namespace regprof
