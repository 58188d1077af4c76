#pragma once

// What unwinding needs to know of an instruction set beyond its table in abi/. Each folder here gives the same three
// things: a decoder, landmarks and signal frames.

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "unwind/code/code.h"
#include "unwind/code/instruction.h"
#include "unwind/step.h"

namespace regprof::unwind {

class FrameState;
class Listing;

/// Where a function may start.
struct FunctionStart {
  CodePosition position;
  /// Unless it builds a frame, the code there is more likely the middle of a function.
  bool needs_frame = true;
  /// It follows a call and some padding, as the head of a loop can too.
  bool may_be_loop = false;
};

/// The code that the first function of a thread or a fiber returns to.
struct StackBottom {
  /// How much of the pattern comes before the return address.
  std::uint8_t bytes_before;
  CodePattern pattern;
};

/// The registers that tell the child of a clone with a stack of its own: a zero result and a non-zero second argument.
struct CloneRegisters {
  Register result;
  Register stack_argument;
};

/// Short, fixed sequences of instructions that say more about a frame than its unwind table does.
struct Landmarks {
  /// Whether the instruction that ends at `position` is a call.
  bool (*follows_call)(const Code& code, CodePosition position);
  /// Where the call that ends at `offset` goes, if it is a direct one. Null where calls are not decoded.
  std::optional<std::uint64_t> (*direct_call_target)(const Code& code, std::uint64_t offset);
  /// A function that seems to start at `position`, or after padding there that ends before `limit`.
  std::optional<FunctionStart> (*function_start_at)(Listing& listing, CodePosition position, CodePosition limit);
  std::vector<StackBottom> stack_bottoms;
  /// The instructions that link a frame into the chain of frame pointers.
  std::vector<CodePattern> frame_pointer_setups;
  std::vector<CodePattern> system_calls;
  /// These load the number of clone or clone3.
  std::vector<CodePattern> clone_numbers;
  CloneRegisters clone_registers;
};

/// The code that a signal handler returns to.
struct SignalTrampoline {
  /// Loads the number of sigreturn, and makes the system call.
  CodePattern pattern;
  std::uint8_t first_instruction_bytes;
  /// To the interrupted frame.
  const Step* step;
};

struct SignalFrames {
  std::vector<SignalTrampoline> trampolines;
  /// Recognises a signal frame at sp by the kernel's marks in it, for a trampoline whose bytes cannot be read. Null
  /// where the trampoline is always in a file.
  const Step* (*step_by_contents)(FrameState& frame);
};

struct Architecture {
  std::unique_ptr<InstructionDecoder> (*make_decoder)(Abi abi);
  Landmarks landmarks;
  SignalFrames signal_frames;
};

[[nodiscard]] const Architecture& architecture(Abi abi);

}  // namespace regprof::unwind
