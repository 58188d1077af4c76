#include "runtimes/go/roles.h"

#include <algorithm>
#include <array>

#include "elf/elf_file.h"
#include "model/module.h"
#include "unwind/code/symbol_at.h"

namespace regprof::go {
namespace {

struct SpecialFunction {
  std::string_view name;
  Role role;
};

constexpr auto kSpecialFunctions = std::to_array<SpecialFunction>({
    {"runtime.goexit", Role::goexit},
    {"runtime.mstart", Role::thread_start},
    {"runtime.rt0_go", Role::thread_start},
    {"runtime.clone", Role::leaves_for_good},
    {"runtime.mcall", Role::leaves_for_good},
    {"gogo", Role::leaves_for_good},
    {"runtime.systemstack", Role::systemstack},
    {"runtime.asmcgocall", Role::asmcgocall},
    {"runtime.morestack", Role::morestack},
    {"runtime.cgocallback", Role::cgocallback},
    {"crosscall2", Role::crosscall},
    {"runtime.schedule", Role::scheduler},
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

std::string_view plain_name(std::string_view symbol) {
  constexpr std::string_view kAssemblySuffix = ".abi0";
  if (symbol.ends_with(kAssemblySuffix)) symbol.remove_suffix(kAssemblySuffix.size());
  return symbol;
}

Role role_of(std::string_view symbol) {
  const auto function = std::ranges::find(kSpecialFunctions, plain_name(symbol), &SpecialFunction::name);
  return function != kSpecialFunctions.end() ? function->role : Role::ordinary;
}

Role role_of(const Frame& frame) {
  const Symbol* symbol = unwind::symbol_at(frame.module, frame.lookup_offset());
  return symbol != nullptr ? role_of(symbol->name) : Role::ordinary;
}

}  // namespace regprof::go
