#pragma once

#include <unordered_map>

#include "unwind/code/instruction.h"

namespace regprof::unwind {

/// A file's instructions, decoded on demand. Searches from neighbouring addresses read mostly the same ones.
class Listing {
 public:
  explicit Listing(const Code& code);
  /// Making a decoder takes as long as a hundred instructions do, so the short listings of one thread can share one.
  Listing(const Code& code, std::shared_ptr<InstructionDecoder> decoder) : code_(code), decoder_(std::move(decoder)) {}

  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] const AbiInfo& abi() const { return *code_.abi; }
  [[nodiscard]] Instruction at(CodePosition position);

 private:
  Code code_;
  std::shared_ptr<InstructionDecoder> decoder_;
  std::unordered_map<CodePosition, Instruction> decoded_;
};

}  // namespace regprof::unwind
