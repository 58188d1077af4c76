#include "runtimes/jit/jit.h"

#include "runtimes/jit/prologue.h"

namespace regprof::jit {
namespace {

class JitRuntime final : public Runtime {
 public:
  [[nodiscard]] bool runs_in(const AddressSpace& /*space*/) const override { return true; }

  /// Knows the usual prologue, `push rbp; mov rbp, rsp`, and a return.
  [[nodiscard]] std::optional<unwind::JitStep> step_out_of_jit_code(const unwind::WalkSoFar& walk) const override {
    const std::optional<unwind::Code> code = code_at_leaf(walk);
    if (!code) return std::nullopt;
    const bool is_at_push = code->has(0, "55") && is_move_from_sp(*code, 1);
    const bool is_at_return = code->has(0, "c3") || code->has(0, "c2");
    if (is_at_push || is_at_return) return {{step_by_record_at(-8)}};
    if (is_move_from_sp(*code, 0) && has_saved_frame_pointer(walk.state, 0)) return {{step_by_record_at(0)}};
    return std::nullopt;
  }
};

}  // namespace

const Runtime& runtime() {
  static const JitRuntime jit;
  return jit;
}

}  // namespace regprof::jit
