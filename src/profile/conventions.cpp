#include "profile/conventions.h"

#include "binary/elf_file.h"
#include "binary/module.h"
#include "binary/symbol_table.h"
#include "profile/sample.h"
#include "unwind/code/register_arguments.h"
#include "unwind/go_runtime.h"

namespace regprof {
namespace {

const Symbol* symbol_at(const Frame& frame) {
  const ElfFile* elf = frame.module != nullptr ? frame.module->elf() : nullptr;
  const auto address = elf != nullptr ? elf->address_of(frame.offset) : std::nullopt;
  return address ? frame.module->symbols().find(*address) : nullptr;
}

bool has_in_name(const Symbol* symbol, std::string_view part) {
  return symbol != nullptr && symbol->name.find(part) != std::string_view::npos;
}

bool is_call(const Sample& sample) { return sample.event != nullptr && sample.event->role == EventRole::call; }

}  // namespace

Convention Conventions::at_entry(const Sample& sample, Abi abi) {
  const Symbol* symbol = sample.frames.empty() ? nullptr : symbol_at(sample.frames.front());
  if (symbol == nullptr) return Convention::of_the_abi;
  const Frame& leaf = sample.frames.front();

  // Go's functions have their package in their name, unlike the C functions that cgo links beside them. It passes
  // arguments as C does only on arm64 and i386.
  if (has_in_name(symbol, ".") && unwind::is_go_binary(*leaf.module->elf())) {
    return abi == Abi::x86_64 || abi == Abi::arm32 ? Convention::go : Convention::of_the_abi;
  }
  if (abi == Abi::x86_32 && symbol->is_local && reads_registers(*leaf.module, leaf.offset)) {
    return Convention::local_registers;
  }
  // A copy is shown under the name of its original. Who asks for its calls has typed its own name, and means its own.
  const bool is_copy =
      has_in_name(symbol, ".constprop.") || has_in_name(symbol, ".isra.") || has_in_name(symbol, ".part.");
  return is_copy && !is_call(sample) ? Convention::changed_copy : Convention::of_the_abi;
}

bool Conventions::reads_registers(const Module& module, FileOffset entry) {
  const auto [known, is_new] = reads_registers_.try_emplace({module.path(), module.build_id(), entry});
  if (is_new) {
    known->second = unwind::reads_register_arguments({&abi_info(Abi::x86_32), module.elf()->bytes()}, entry.value);
  }
  return known->second;
}

bool is_at_function_entry(const Sample& sample) {
  if (is_call(sample)) return true;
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
