#include <tuple>

#include "analysis/fields/module_fields.h"
#include "analysis/fields/type_layout.h"
#include "binary/lazy_module.h"
#include "elf/symbol_table.h"

// Instructions, jump tables, DWARF's types and locations, and the data flow over them. Seed it with small binaries.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  const std::unique_ptr<Module> module = make_module(ElfFile::from_image({bytes.begin(), bytes.end()}, "/input"));
  const std::unique_ptr<fields::ModuleFields> analysed = fields::ModuleFields::open(*module);
  if (!analysed) return 0;
  for (const Symbol& symbol : module->symbols().all()) {
    const auto instruction = analysed->instruction_at(symbol.range.start);
    if (!instruction) continue;
    const fields::FunctionFields& function = *instruction->function;
    for (fields::OperationId id = 0; id < function.accesses.size(); ++id) {
      std::ignore = function.code.completed_before(id);
      for (const fields::Enclosure& enclosure : function.accesses[id].enclosures) {
        std::ignore = fields::layout_of(*enclosure.record, "");
      }
    }
  }
  return 0;
}
