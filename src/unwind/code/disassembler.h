#pragma once

#include <capstone/capstone.h>

#include "base/bytes.h"

namespace regprof::unwind {

/// Capstone, for one instruction set and one instruction at a time.
class Disassembler {
 public:
  Disassembler(cs_arch architecture, cs_mode mode);
  Disassembler(const Disassembler&) = delete;
  Disassembler& operator=(const Disassembler&) = delete;
  ~Disassembler();

  /// Valid until the next call. Null if the bytes are no instruction that Capstone knows.
  [[nodiscard]] const cs_insn* decode(Bytes image, std::uint64_t offset);
  /// Capstone's numbers for the registers that the last instruction writes.
  [[nodiscard]] std::span<const std::uint16_t> written_registers();

 private:
  csh handle_ = 0;
  cs_insn* instruction_ = nullptr;
  cs_regs written_{};
};

}  // namespace regprof::unwind
