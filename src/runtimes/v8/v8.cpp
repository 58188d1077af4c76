#include "runtimes/v8/v8.h"

#include "base/text/text.h"
#include "regprof/error.h"
#include "runtimes/v8/builtins.h"
#include "runtimes/v8/stack_walker.h"

namespace regprof::v8 {
namespace {

class V8Runtime final : public Runtime {
 public:
  [[nodiscard]] std::optional<VmFile> find_vm(const ElfFile& elf) const override {
    std::optional<Build> build = find_build(elf);
    if (!build) return std::nullopt;
    // The collector moves young closures within milliseconds, and their old places are soon used again.
    return VmFile{.name = std::move(build->name),
                  .obstacle = std::move(build->obstacle),
                  .code = build->code,
                  .reading_delay = std::chrono::milliseconds(3),
                  .warm_reading_delay = std::chrono::milliseconds(25),
                  .keeps_tables_until_exit = true};
  }

  [[nodiscard]] std::unique_ptr<VirtualMachine> attach_vm(const VmProcess& process) const override {
    std::optional<Build> build = find_build(process.elf);
    const std::optional<Range<ElfAddress>> builtins = find_builtins(process.elf);
    if (!build || !build->obstacle.empty() || !builtins)
      throw Error("V8's built-in code cannot be found in it", "Run node with --perf-basic-prof to get names.");
    // An image that was read from memory has no sections.
    const Bytes constants = process.elf.section(".rodata").value_or(ElfRegion{{}, process.elf.bytes()}).bytes;
    return make_stack_walker(process, std::move(build->layout), *builtins, find_bytecode_sizes(constants));
  }

  [[nodiscard]] bool marks_module(std::string_view path, std::string_view function) const override {
    // A stripped build has no names for its built-ins.
    return function.starts_with("Builtins_") || function.starts_with("v8::internal::") ||
           base_name(path).starts_with("libnode.so");
  }

  [[nodiscard]] std::optional<RuntimeAdvice> advise(CodeFault fault) const override {
    switch (fault) {
      case CodeFault::guessed_callers:
        return RuntimeAdvice{.remedy = "Nothing: V8's built-ins have no tables, and are left by their frame pointers."};
      case CodeFault::no_unwind_info:
      case CodeFault::no_jit_unwind_info:
        return RuntimeAdvice{.remedy = "Nothing: V8's stack cannot be read while it replaces or unwinds frames."};
      case CodeFault::no_jit_names:
        return RuntimeAdvice{.remedy = "Run node with --perf-basic-prof, since regprof could not read its V8.",
                             .needs_new_recording = true};
      case CodeFault::no_names: break;
    }
    return std::nullopt;
  }
};

}  // namespace

const Runtime& runtime() {
  static const V8Runtime v8;
  return v8;
}

}  // namespace regprof::v8
