#include "runtimes/php/php.h"

#include "runtimes/php/builds.h"
#include "runtimes/php/frame_reader.h"
#include "runtimes/php/native_frames.h"

namespace regprof::php {
namespace {

class PhpRuntime final : public Runtime {
 public:
  [[nodiscard]] std::optional<Interpreter> find_interpreter(const ElfFile& elf) const override {
    return describe_build(elf);
  }
  [[nodiscard]] walker_kind walker() const override { return PHP_WALKER; }
  [[nodiscard]] std::unique_ptr<ScriptReader> make_script_reader() const override { return make_frame_reader(); }

  [[nodiscard]] bool runs_in(const AddressSpace& space) const override { return maps_path_with(space, "php"); }
  [[nodiscard]] std::optional<unwind::JitStep> step_out_of_jit_code(const unwind::WalkSoFar& walk) const override {
    return step_out_of_opcache_code(walk);
  }
};

}  // namespace

const Runtime& runtime() {
  static const PhpRuntime php;
  return php;
}

}  // namespace regprof::php
