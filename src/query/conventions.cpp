#include "query/conventions.h"

#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "model/module.h"
#include "model/sample.h"
#include "runtimes/runtime.h"
#include "unwind/arch/x86/register_arguments.h"
#include "unwind/code/symbol_at.h"

namespace regprof {
namespace {

const Symbol* symbol_at(const Frame& frame) { return unwind::symbol_at(frame.module, frame.offset); }

bool has_in_name(const Symbol* symbol, std::string_view part) {
  return symbol != nullptr && symbol->name.find(part) != std::string_view::npos;
}

/// A compiler may pass a static function's arguments in any way, since it sees all of the callers.
Convention convention_of_local_function(const Frame& entry, const Symbol& symbol, Abi abi, ParameterReader& reader) {
  const unwind::Code code{&abi_info(abi), entry.module->elf()->bytes()};
  if (abi == Abi::x86_32 && unwind::reads_register_arguments(code, entry.offset.value))
    return Convention::local_registers;
  if (has_in_name(&symbol, ".constprop.") || has_in_name(&symbol, ".isra.") || has_in_name(&symbol, ".part.")) {
    return Convention::changed_parameters;
  }
  // GCC adds a suffix to a function whose parameters it changed. With Clang, only DWARF shows the change.
  const bool is_changed = reader.parameters_of(*entry.module, symbol.range.start) == Parameters::some_missing;
  return is_changed ? Convention::changed_parameters : Convention::of_the_abi;
}

}  // namespace

Convention Conventions::at_entry(const Sample& sample, Abi abi) {
  const Symbol* symbol = sample.frames.empty() ? nullptr : symbol_at(sample.frames.front());
  if (symbol == nullptr) return Convention::of_the_abi;
  const Frame& leaf = sample.frames.front();

  if (const Runtime* runtime = runtime_that_compiled(leaf.module->elf(), *symbol)) {
    return runtime->explain_arguments(abi) ? Convention::of_a_runtime : Convention::of_the_abi;
  }
  if (!symbol->is_local) return Convention::of_the_abi;
  const auto [known, is_new] =
      of_local_functions_.try_emplace({leaf.module->path(), leaf.module->build_id(), leaf.offset});
  if (is_new) known->second = convention_of_local_function(leaf, *symbol, abi, parameters_);
  return known->second;
}

bool is_at_function_entry(const Sample& sample) {
  if (sample.event != nullptr && sample.event->traits().is_at_entry) return !is_usdt_event(*sample.event);
  if (sample.frames.empty() || sample.locations.empty() || sample.notes.has(Note::mixed_state)) return false;
  const Frame& leaf = sample.frames.front();
  // The compiler gives a function's cold half a symbol of its own, but jumps there with any registers.
  if (sample.locations.front()->function_start != leaf.offset || has_in_name(symbol_at(leaf), ".cold")) return false;
  // A precise event can pair its ip with the registers of a later moment.
  const auto& registers = sample.registers_at_leaf();
  return !registers || !registers->pc() ||
         (*registers->pc() & ~std::uint64_t{1}) == (leaf.address.value & ~std::uint64_t{1});
}

}  // namespace regprof
