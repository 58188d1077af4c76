#include "runtimes/python/python.h"

#include "runtimes/jit/prologue.h"
#include "runtimes/python/evaluation_loop.h"
#include "runtimes/python/frame_reader.h"
#include "runtimes/python/versions.h"

namespace regprof::python {
namespace {

/// From a trampoline's start, which is a multiple of 16, to its return address: the instructions are
/// `[endbr64;] sub rsp, 8; call rcx`, or `[endbr64;] push rbp; mov rbp, rsp; call rcx`.
bool is_after_trampolines_call(Address address) { return address.value % 16 == 6 || address.value % 16 == 10; }

unwind::Step step_out_of_trampoline(unwind::FrameState& state) {
  unwind::Step step = jit::step_by_record_at(0);
  const Register frame_pointer = state.abi().frame_pointer;
  if (state.get(frame_pointer) == state.sp()) step.add(frame_pointer, unwind::Rule::saved(-16));
  return step;
}

class PythonRuntime final : public Runtime {
 public:
  [[nodiscard]] bool runs_in(const AddressSpace& space) const override { return maps_path_with(space, "python"); }

  [[nodiscard]] std::optional<Interpreter> find_interpreter(const ElfFile& elf) const override {
    return find_cpython(elf);
  }
  [[nodiscard]] walker_kind walker() const override { return PYTHON_WALKER; }
  [[nodiscard]] std::unique_ptr<ScriptReader> make_script_reader() const override { return make_frame_reader(); }

  [[nodiscard]] std::optional<unwind::JitStep> step_out_of_jit_code(const unwind::WalkSoFar& walk) const override {
    if (walk.state.abi().abi != Abi::x86_64) return std::nullopt;
    if (const std::optional<unwind::Code> code = jit::code_at_leaf(walk)) {
      const std::uint64_t body = code->has(0, "f3 0f 1e fa") ? 4 : 0;
      if (code->has(body, "48 83 ec 08 ff d1 48 83 c4 08 c3")) return {{jit::step_by_record_at(-8)}};
      if (code->has(0, "ff d1 48 83 c4 08 c3") || code->has(0, "48 83 c4 08 c3")) return {{jit::step_by_record_at(0)}};
    }
    const Frame& frame = walk.frames.back();
    if (!frame.is_return_address || !is_after_trampolines_call(frame.address)) return std::nullopt;
    // Other JIT code in the process calls the interpreter too, but by functions that it exports under other names.
    if (!may_be_evaluation_loop(walk.frames[walk.frames.size() - 2])) return std::nullopt;
    return {{step_out_of_trampoline(walk.state)}};
  }
};

}  // namespace

const Runtime& runtime() {
  static const PythonRuntime python;
  return python;
}

}  // namespace regprof::python
