#pragma once

#include <unordered_map>

#include "unwind/code/instruction.h"

namespace regprof::unwind {

/// A file's instructions, decoded on demand. Searches from neighbouring addresses read mostly the same ones.
class Listing {
 public:
  explicit Listing(const Code& code);

  [[nodiscard]] const Code& code() const { return code_; }
  [[nodiscard]] const AbiInfo& abi() const { return *code_.abi; }
  [[nodiscard]] Instruction at(CodePosition position);

 private:
  Code code_;
  std::unique_ptr<InstructionDecoder> decoder_;
  std::unordered_map<CodePosition, Instruction> decoded_;
};

}  // namespace regprof::unwind
