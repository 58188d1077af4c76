#pragma once

#include "attribute/code_view.h"
#include "symbols/symbolizer.h"

namespace regprof {

/// Answers the rules' questions from the mapped binaries, and from symbols where those have no unwind tables.
class BinaryCodeView final : public CodeView {
 public:
  BinaryCodeView(Unwinder& unwinder, Symbolizer& symbolizer) : unwinder_(unwinder), symbolizer_(symbolizer) {}

  /// Whose frames the next questions are about.
  void set_owner(FrameOwner owner) { owner_ = owner; }

  StackEnd unwind(const UnwindContext& context, std::vector<Frame>& frames) override {
    return unwinder_.unwind(context, frames);
  }
  std::optional<FileOffset> function_start(const Frame& frame) override;
  std::optional<Address> direct_callee(const Frame& frame) override;

 private:
  Unwinder& unwinder_;
  Symbolizer& symbolizer_;
  FrameOwner owner_;
};

}  // namespace regprof
