#pragma once

// Whether V8's code has a frame at an instruction. Bytecode handlers and inline caches make one only on their slow
// paths, and no function has one at its start and end. The frame pointer is then the caller's.
//
// V8 keeps no table of that, so the code is followed from the instruction. If it comes to set
// up a frame, or to leave, it has none now. If it gives one up, or can only call, it has one.

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <optional>

#include "base/os/target_memory.h"
#include "unwind/code/machine.h"

namespace regprof::v8 {

/// Where code without a frame has its return address, in terms of the registers.
using Frameless = unwind::Symbolic;

class ShapeFinder {
 public:
  ShapeFinder();

  /// None if the code has a frame at `offset`.
  [[nodiscard]] std::optional<Frameless> in_builtins(Bytes builtins, std::uint64_t offset);
  /// The same for a function's own copy of the interpreter's trampoline.
  [[nodiscard]] std::optional<Frameless> in_trampoline(Bytes code, std::uint64_t offset);
  /// The same for compiled code, which has its frame everywhere but at its two ends, so that most needs no decoding.
  [[nodiscard]] std::optional<Frameless> in_compiled_code(Bytes code, std::uint64_t offset);
  /// The same for baseline code, whose frame a built-in function makes and another one drops.
  [[nodiscard]] std::optional<Frameless> in_baseline_code(Bytes code, std::uint64_t offset);

  /// The same for compiled code of which there is no copy, such as WebAssembly's.
  [[nodiscard]] std::optional<Frameless> in_memory(const TargetMemory& memory, Address pc);

 private:
  /// In compiled code, a jump through a register is no tail call.
  enum class Origin : std::uint8_t { blob, trampoline, compiler };

  [[nodiscard]] unwind::Instruction decode(const unwind::Code& code, std::uint64_t offset, Origin origin);
  [[nodiscard]] std::optional<Frameless> follow(const unwind::Code& code, std::uint64_t offset, std::size_t budget,
                                                Origin origin);

  const AbiInfo& abi_;
  std::unique_ptr<unwind::InstructionDecoder> decoder_;
  /// By offset in the blob. Searches from neighbouring instructions read mostly the same ones.
  absl::flat_hash_map<std::uint64_t, unwind::Instruction> decoded_;
};

/// What a return address in built-in code says of its frame.
enum class ReturnSite : std::uint8_t {
  other,
  /// The interpreter goes on there.
  interpreter,
  /// The deoptimizer has dropped the optimized frame, with its return address, and has yet to write the new ones.
  dropped_frame,
};

[[nodiscard]] ReturnSite classify_return_site(Bytes builtins, std::uint64_t offset);

/// These two tell stubs apart by their instructions.
[[nodiscard]] bool is_regexp(Bytes stub);
/// With --interpreted-frames-native-stack, each function has its own copy of the interpreter's trampoline.
[[nodiscard]] bool is_interpreter_trampoline(Bytes stub);

}  // namespace regprof::v8
