#include <tuple>

#include "binary/lazy_module.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "elf/usdt_probes.h"
#include "runtimes/go/pclntab.h"
#include "symbols/module_names.h"

// Headers, symbols, PLT stubs, Go's table, USDT notes, demangling and DWARF. Seed it with small binaries.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  const std::unique_ptr<Module> module = make_module(ElfFile::from_image({bytes.begin(), bytes.end()}, "/input"));
  NamePool pool;
  Diagnostics diagnostics;
  ModuleNames names(*module, {pool, diagnostics});
  const std::optional<go::Pclntab> table = module->elf() != nullptr ? go::Pclntab::of(*module->elf()) : std::nullopt;
  for (const Symbol& symbol : module->symbols().all()) {
    const ElfAddress middle = symbol.range.start + symbol.range.size() / 2;
    std::ignore = names.name(middle);
    std::ignore = module->symbols().arm_content(middle);
    if (const auto function = table ? table->function_at(middle) : std::nullopt)
      std::ignore = table->frame_bytes(*function, middle);
  }
  if (module->elf() != nullptr) {
    for (const UsdtProbe& probe : usdt_probes(*module->elf())) {
      for (const Abi abi : {Abi::x86_64, Abi::x86_32, Abi::arm64, Abi::arm32})
        std::ignore = parse_usdt_arguments(probe.arguments, abi);
    }
  }
  return 0;
}
