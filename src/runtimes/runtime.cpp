#include "runtimes/runtime.h"

#include <algorithm>
#include <array>

#include "runtimes/dotnet/dotnet.h"
#include "runtimes/go/go.h"
#include "runtimes/hotspot/hotspot.h"
#include "runtimes/jit/jit.h"
#include "runtimes/luajit/luajit.h"
#include "runtimes/ocaml/ocaml.h"
#include "runtimes/php/php.h"
#include "runtimes/python/python.h"
#include "runtimes/ruby/ruby.h"
#include "runtimes/v8/v8.h"

namespace regprof {

RuntimeList all_runtimes() {
  static const auto runtimes = std::to_array<const Runtime*>({
      &dotnet::runtime(),
      &go::runtime(),
      &hotspot::runtime(),
      &luajit::runtime(),
      &ocaml::runtime(),
      &php::runtime(),
      &python::runtime(),
      &ruby::runtime(),
      &v8::runtime(),
      // It takes any JIT code, so it comes last.
      &jit::runtime(),
  });
  return runtimes;
}

const Runtime* runtime_that_built(const ElfFile* elf) {
  if (elf == nullptr) return nullptr;
  const RuntimeList runtimes = all_runtimes();
  const auto found = std::ranges::find_if(runtimes, [&](const Runtime* runtime) { return runtime->built(*elf); });
  return found != runtimes.end() ? *found : nullptr;
}

const Runtime* runtime_that_compiled(const ElfFile* elf, const Symbol& function) {
  const Runtime* runtime = runtime_that_built(elf);
  return runtime != nullptr && runtime->compiled(function) ? runtime : nullptr;
}

bool maps_path_with(const AddressSpace& space, std::string_view part) {
  return std::ranges::any_of(space.modules(), [&](const AddressSpace::ModuleUse& use) {
    return use.module != nullptr && use.module->path().find(part) != std::string::npos;
  });
}

}  // namespace regprof
