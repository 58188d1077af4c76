#include "runtimes/ruby/ruby.h"

#include "runtimes/ruby/frame_reader.h"
#include "runtimes/ruby/versions.h"
#include "runtimes/ruby/yjit.h"

namespace regprof::ruby {
namespace {

class RubyRuntime final : public Runtime {
 public:
  [[nodiscard]] std::optional<Interpreter> find_interpreter(const ElfFile& elf) const override {
    return find_cruby(elf);
  }
  [[nodiscard]] walker_kind walker() const override { return RUBY_WALKER; }
  [[nodiscard]] std::unique_ptr<ScriptReader> make_script_reader() const override { return make_frame_reader(); }

  [[nodiscard]] bool runs_in(const AddressSpace& space) const override { return maps_path_with(space, "ruby"); }
  [[nodiscard]] std::optional<unwind::JitStep> step_out_of_jit_code(const unwind::WalkSoFar& walk) const override {
    return step_out_of_yjit_code(walk);
  }
  /// The native stack of a fiber ends at a page's end, and that of a Ractor's thread a few words before one.
  [[nodiscard]] bool ends_fiber_stack(const unwind::WalkSoFar& walk) const override {
    return -walk.state.sp() % 4096 <= 64 && is_named_as_ruby(walk.frames.back().module);
  }
};

}  // namespace

const Runtime& runtime() {
  static const RubyRuntime ruby;
  return ruby;
}

}  // namespace regprof::ruby
