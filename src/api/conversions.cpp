#include "api/conversions.h"

#include "api/messages.h"

namespace regprof::inline v1 {

Registers RegistersAccess::to_public(const RegisterSet& registers) {
  Registers result(registers.abi());
  result.known_ = registers.known();
  for (Register reg = 0; reg < Register{kMaxRegisters}; ++reg) result.values_[reg] = registers.get(reg).value_or(0);
  return result;
}

RegisterSet RegistersAccess::to_internal(const Registers& registers) {
  RegisterSet result(registers.abi());
  for (Register reg = 0; reg < Register{kMaxRegisters}; ++reg) result.set(reg, registers.values_[reg]);
  result.keep_only(registers.known_);
  return result;
}

Diagnostics::Listener warning_listener(const LookupOptions& options) {
  return [on_warning = options.on_warning](Diagnostics::Kind kind, std::string_view text) {
    if (kind == Diagnostics::Kind::warning && on_warning) on_warning(with_library_names(text));
  };
}

StreamOptions stream_options(const LookupOptions& options) {
  StreamOptions result;
  result.search.sysroot = result.symbols.sysroot = options.sysroot;
  result.search.vdso = options.vdso;
  result.symbols.kallsyms = options.kallsyms;
  result.symbols.vmlinux = options.vmlinux;
  result.symbols.inlines = result.symbols.lines = options.debug_info;
  return result;
}

}  // namespace regprof::inline v1
