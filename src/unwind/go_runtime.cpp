#include "unwind/go_runtime.h"

#include <algorithm>

namespace regprof::unwind {
namespace {

struct GoFunction {
  std::string_view name;
  GoRole role;
};

constexpr auto kGoFunctions = std::to_array<GoFunction>({
    {"runtime.goexit", GoRole::stack_bottom},
    {"runtime.mstart", GoRole::stack_bottom},
    {"runtime.rt0_go", GoRole::stack_bottom},
    {"runtime.asmcgocall", GoRole::switches_stack},
    {"runtime.cgocallback", GoRole::switches_stack},
    {"runtime.clone", GoRole::switches_stack},
    {"runtime.mcall", GoRole::switches_stack},
    {"runtime.morestack", GoRole::switches_stack},
    {"runtime.systemstack", GoRole::switches_stack},
    {"gogo", GoRole::switches_stack},
    {"runtime.nanotime1", GoRole::calls_vdso},
    {"runtime.vgetrandom1", GoRole::calls_vdso},
    {"runtime.walltime", GoRole::calls_vdso},
    {"runtime.walltime1", GoRole::calls_vdso},
    {"time.now", GoRole::calls_vdso},
    {"runtime.asyncPreempt", GoRole::injected},
    {"runtime.sigpanic", GoRole::injected},
    {"runtime.sigpanic0", GoRole::injected},
});

}  // namespace

bool is_go_binary(const ElfFile& elf) { return elf.section(".go.buildinfo") || elf.section(".gopclntab"); }

GoRole go_role(std::string_view symbol) {
  constexpr std::string_view kAssemblySuffix = ".abi0";
  if (symbol.ends_with(kAssemblySuffix)) symbol.remove_suffix(kAssemblySuffix.size());
  const auto function = std::ranges::find(kGoFunctions, symbol, &GoFunction::name);
  return function != kGoFunctions.end() ? function->role : GoRole::ordinary;
}

}  // namespace regprof::unwind
