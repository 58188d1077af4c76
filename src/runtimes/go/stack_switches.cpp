#include "runtimes/go/stack_switches.h"

#include <algorithm>

namespace regprof::go {
namespace {

struct SpecialFunction {
  std::string_view name;
  Role role;
};

constexpr auto kSpecialFunctions = std::to_array<SpecialFunction>({
    {"runtime.goexit", Role::stack_bottom},
    {"runtime.mstart", Role::stack_bottom},
    {"runtime.rt0_go", Role::stack_bottom},
    {"runtime.asmcgocall", Role::switches_stack},
    {"runtime.cgocallback", Role::switches_stack},
    {"runtime.clone", Role::switches_stack},
    {"runtime.mcall", Role::switches_stack},
    {"runtime.morestack", Role::switches_stack},
    {"runtime.systemstack", Role::switches_stack},
    {"gogo", Role::switches_stack},
    {"runtime.nanotime1", Role::calls_vdso},
    {"runtime.vgetrandom1", Role::calls_vdso},
    {"runtime.walltime", Role::calls_vdso},
    {"runtime.walltime1", Role::calls_vdso},
    {"time.now", Role::calls_vdso},
    {"runtime.asyncPreempt", Role::injected},
    {"runtime.sigpanic", Role::injected},
    {"runtime.sigpanic0", Role::injected},
});

}  // namespace

Role role_of(std::string_view symbol) {
  constexpr std::string_view kAssemblySuffix = ".abi0";
  if (symbol.ends_with(kAssemblySuffix)) symbol.remove_suffix(kAssemblySuffix.size());
  const auto function = std::ranges::find(kSpecialFunctions, symbol, &SpecialFunction::name);
  return function != kSpecialFunctions.end() ? function->role : Role::ordinary;
}

}  // namespace regprof::go
