#include <tuple>

#include "binary/elf/elf_file.h"
#include "binary/elf/symbol_table.h"
#include "binary/go_table.h"
#include "symbols/module_names.h"
#include "unwind/unwinder.h"

// Headers, symbols, PLT stubs, Go's table, demangling and DWARF. Seed it with small binaries.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  const std::unique_ptr<Module> module = make_module(ElfFile::from_image({bytes.begin(), bytes.end()}, "/input"));
  NamePool pool;
  Unwinder unwinder;
  Diagnostics diagnostics;
  ModuleNames names(*module, {pool, unwinder, diagnostics});
  const std::optional<GoTable> go = module->elf() != nullptr ? GoTable::of(*module->elf()) : std::nullopt;
  for (const Symbol& symbol : module->symbols().all()) {
    const ElfAddress middle = symbol.range.start + symbol.range.size() / 2;
    std::ignore = names.name(middle);
    std::ignore = module->symbols().arm_content(middle);
    if (const auto function = go ? go->function_at(middle) : std::nullopt)
      std::ignore = go->frame_bytes(*function, middle);
  }
  return 0;
}
