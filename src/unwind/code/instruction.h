#pragma once

#include <memory>

#include "unwind/code/code.h"
#include "unwind/step.h"

namespace regprof::unwind {

/// Stands for a register that samples do not hold, or for a constant.
inline constexpr Register kNoRegister = 0xff;

/// Where control goes after an instruction.
enum class Flow : std::uint8_t {
  next,
  padding,    ///< On to the next, too.
  jump,       ///< To `target`.
  call,       ///< To `target` if that is known, and then back to the next.
  returns,    ///< To the value of `through`.
  tail_call,  ///< To another function, which will return for this one.
  computed,   ///< To the value of `through`: a tail call, a return or a switch.
  stops,      ///< A trap, a jump table that was not read, or no instruction at all.
};

/// What an instruction of any ABI does to the flow of control and to the stack. All its inputs are read first.
struct Instruction {
  /// Copies registers to or from consecutive words at `base` + `offset`.
  struct Transfer {
    bool is_store = false;
    Register base = kNoRegister;
    std::uint8_t count = 0;
    std::int32_t offset = 0;
    std::array<Register, 16> registers{};

    void add(Register reg) {
      if (count < registers.size()) registers[count++] = reg;
    }
  };

  /// target = source + offset + sign * addend, or the offset alone if it `is_constant`
  struct Move {
    Register target = kNoRegister;
    Register source = kNoRegister;
    std::int32_t offset = 0;
    Register addend = kNoRegister;
    std::int8_t sign = 0;
    bool is_constant = false;
  };

  std::uint8_t size = 0;
  Flow flow = Flow::stops;
  Register through = kNoRegister;
  Transfer transfer;
  Move move;
  /// Bit N is set if register N gets a value that neither of those explains.
  std::uint64_t clobbers = 0;
  std::optional<CodePosition> target;
  /// Where control goes instead, and without any effect, if the instruction's condition fails.
  std::optional<CodePosition> otherwise;
  /// The offset of a constant among the code that the instruction loads.
  std::optional<std::uint64_t> literal;
};

class InstructionDecoder {
 public:
  virtual ~InstructionDecoder() = default;
  [[nodiscard]] virtual Instruction decode(const Code& code, CodePosition position) = 0;
};

}  // namespace regprof::unwind
