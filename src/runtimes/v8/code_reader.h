#pragma once

// Copies bytecode and machine code out of the heap.
//
// Machine code lies in an InstructionStream, whose header leads to a Code object with its tables. Optimized code names
// its functions in its DeoptimizationData. Bytecode, and the baseline code that is made of it, name none. Their
// function is found through the frame, and is accepted only if it has that very bytecode.

#include "runtimes/v8/compiled_function.h"

namespace regprof::v8 {

/// What a frame holds that leads to its function. Each may be zero, or may have moved since the sample.
struct FrameClues {
  Tagged closure;
  Tagged feedback_vector;
  Tagged bytecode;
  /// What would be the closure if the frame has not been made yet, so that the others are its caller's.
  Tagged passed_closure{};
};

class CodeReader {
 public:
  CodeReader(Heap& heap, BytecodeSizes sizes) : heap_(heap), functions_(heap), sizes_(std::move(sizes)) {}

  /// The InstructionStream that starts last before an address.
  [[nodiscard]] std::optional<Object> find_stream(Address pc);
  [[nodiscard]] std::optional<CompiledFunction> read_code(const Object& stream, const FrameClues& clues);
  [[nodiscard]] std::optional<CompiledFunction> read_bytecode(Tagged bytecode, const FrameClues& clues);
  /// The SharedFunctionInfo that one of the clues leads to, if it has this bytecode.
  [[nodiscard]] std::optional<Object> find_owner(Tagged bytecode, const FrameClues& clues);

 private:
  [[nodiscard]] std::optional<PositionTable> read_positions(Tagged table);
  [[nodiscard]] bool add_function(const Object& shared, CompiledFunction& compiled);
  [[nodiscard]] std::optional<CompiledFunction> read_baseline(const Object& code, const FrameClues& clues);
  [[nodiscard]] bool read_optimized(const Object& code, CompiledFunction& compiled);
  [[nodiscard]] std::optional<PositionTable> read_bytecode_positions(const Object& shared);
  [[nodiscard]] bool read_exits(const TaggedArray& deopt, const Object& outermost, CompiledFunction& compiled);
  [[nodiscard]] std::optional<Object> unwrap_shared(Tagged value);
  [[nodiscard]] bool read_inlinings(const TaggedArray& deopt, CompiledFunction& compiled);

  Heap& heap_;
  FunctionReader functions_;
  BytecodeSizes sizes_;
};

}  // namespace regprof::v8
