#include "runtimes/hotspot/vm_structs.h"

#include <fmt/format.h>

#include "runtimes/hotspot/vm_object.h"
#include "runtimes/interpreters/interpreter.h"

namespace regprof::hotspot {
namespace {

constexpr std::size_t kMostEntries = 4096;
constexpr std::size_t kLargestEntry = 128;
constexpr std::size_t kLongestName = 128;

void read_table(const TableSymbols& table, std::uint64_t load_bias, const TargetMemory& memory, VmStructs& structs) {
  const auto word_at = [&](ElfAddress address) {
    return memory.get<std::uint64_t>({address.value + load_bias}).value_or(0);
  };
  const std::uint64_t stride = word_at(table.stride);
  if (stride == 0 || stride > kLargestEntry) return;
  const VmObject entries = VmObject::read(memory, {word_at(table.entries)}, kMostEntries * stride);
  const bool has_fields = table.field_name.value != 0;
  const std::uint64_t type_name = word_at(table.type_name);
  const std::uint64_t value = word_at(table.value);
  const std::uint64_t field_name = word_at(table.field_name);
  const std::uint64_t is_static = word_at(table.is_static);
  const std::uint64_t static_address = word_at(table.static_address);

  Address last_type;
  std::string type;
  for (std::uint64_t at = 0; at < entries.size() && entries.pointer(at + type_name).value != 0; at += stride) {
    if (std::exchange(last_type, entries.pointer(at + type_name)) != entries.pointer(at + type_name)) {
      type = memory.c_string(last_type, kLongestName).value_or("");
    }
    if (!has_fields) {
      structs[type] = entries.u64(at + value);
    } else if (const auto field = memory.c_string(entries.pointer(at + field_name), kLongestName)) {
      structs[fmt::format("{}::{}", type, *field)] =
          entries.u64(at + (entries.u32(at + is_static) != 0 ? static_address : value));
    }
  }
}

}  // namespace

std::optional<ExportedTables> ExportedTables::find(const ElfFile& elf) {
  bool has_all = true;
  const auto address_of = [&](std::string_view name) {
    const auto symbol = has_all ? defined_symbol(elf, fmt::format("gHotSpotVM{}", name)) : std::nullopt;
    has_all = symbol.has_value();
    return symbol ? symbol->start : ElfAddress{};
  };
  const ExportedTables tables{
      .fields = {address_of("Structs"), address_of("StructEntryArrayStride"), address_of("StructEntryTypeNameOffset"),
                 address_of("StructEntryOffsetOffset"), address_of("StructEntryFieldNameOffset"),
                 address_of("StructEntryIsStaticOffset"), address_of("StructEntryAddressOffset")},
      .types = {address_of("Types"), address_of("TypeEntryArrayStride"), address_of("TypeEntryTypeNameOffset"),
                address_of("TypeEntrySizeOffset")}};
  return has_all ? std::optional(tables) : std::nullopt;
}

VmStructs read_vm_structs(const ExportedTables& tables, std::uint64_t load_bias, const TargetMemory& memory) {
  VmStructs structs;
  read_table(tables.fields, load_bias, memory, structs);
  read_table(tables.types, load_bias, memory, structs);
  return structs;
}

}  // namespace regprof::hotspot
