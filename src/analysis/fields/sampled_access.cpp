// A CPU takes an interrupt between instructions, after the oldest one has completed. So the time of a slow load shows
// at the instruction after it, and a timer's sample is charged to the instruction before its own.

#include "analysis/fields/sampled_access.h"

#include <elf.h>

#include "elf/load_bias.h"
#include "query/interpreter_folder.h"

namespace regprof::fields {
namespace {

/// Which instruction earned a sample.
enum class Culprit : std::uint8_t { sampled, previous, unknown };

std::optional<Address> recorded_data_address(const Sample& sample) {
  return sample.data_address && sample.data_address->value != 0 ? sample.data_address : std::nullopt;
}

Culprit culprit_of(const Sample& sample) {
  const perf_event_attr& attr = sample.event->attr;
  if (sample.event->role != EventRole::counter) return Culprit::unknown;
  if (sample.notes.has(Note::exact_ip)) return Culprit::sampled;
  const bool is_page_fault = attr.type == PERF_TYPE_SOFTWARE && (attr.config == PERF_COUNT_SW_PAGE_FAULTS ||
                                                                 attr.config == PERF_COUNT_SW_PAGE_FAULTS_MIN ||
                                                                 attr.config == PERF_COUNT_SW_PAGE_FAULTS_MAJ);
  if (is_page_fault) {
    // Only the address tells a fault on data from one on the instruction's own bytes.
    const std::optional<Address> address = recorded_data_address(sample);
    return address && sample.ip && *address - *sample.ip >= 16 ? Culprit::sampled : Culprit::unknown;
  }
  // A watchpoint traps after the access on x86, and before it on Arm.
  if (attr.type == PERF_TYPE_BREAKPOINT && (attr.bp_type & 4) == 0) {
    return sample.abi == Abi::arm64 ? Culprit::sampled : Culprit::previous;
  }
  // Where PEBS could not make its address exact, it is that of the next instruction.
  if (attr.precise_ip != 0 && sample.abi == Abi::x86_64) return Culprit::previous;
  return is_cpu_clock(attr) || names_cycles(sample.event->name) ? Culprit::previous : Culprit::unknown;
}

struct ThreadState {
  /// Null unless they are from just before the sampled instruction.
  const RegisterSet* registers;
  std::uint64_t load_bias;
};

/// `changed` has the registers that differ between the access and the sample.
std::optional<Address> address_of(const MemoryOperand& memory, ThreadState state, std::uint32_t changed) {
  const std::optional<Sum>& sum = memory.address;
  if (!sum || sum->origin == Origin::thread) return std::nullopt;
  Address address =
      Address{sum->origin == Origin::image ? state.load_bias : 0} + static_cast<std::uint64_t>(sum->constant);
  for (const Term& term : sum->terms) {
    if (term.reg == kNoRegister) continue;
    const auto value = state.registers != nullptr ? state.registers->get(term.reg) : std::nullopt;
    if (!value || (changed >> term.reg & 1) != 0 || (term.is_narrow && (*value >> 31 & 1) != 0)) return std::nullopt;
    address = address + (term.is_narrow ? *value & UINT32_MAX : *value) * static_cast<std::uint64_t>(term.factor);
  }
  return address;
}

/// The last write outside the stack that certainly ran before `sampled`, or else the first that will run from it on.
std::optional<NearbyWrite> write_near(const FunctionFields& function, OperationId sampled, ThreadState state) {
  constexpr OperationId kReach = 16;
  const FunctionCode& code = function.code;
  std::optional<NearbyWrite> found;
  const auto has_address = [&](OperationId id, std::uint32_t changed) {
    const std::optional<MemoryOperand>& memory = code.operations[id].memory;
    if (!memory || !memory->writes || function.accesses[id].charge == Charge::stack) return false;
    found = {function.accesses[id].row(), address_of(*memory, state, changed), memory->size};
    return found->address.has_value();
  };
  std::uint32_t changed = 0;
  for (OperationId id = sampled; sampled - id < kReach && !code.is_target[id] && !code.has_unknown_jumps;) {
    if (code.operations[--id].flow == Flow::call) break;
    changed |= code.operations[id].changed;
    if (has_address(id, changed)) return found;
  }
  changed = 0;
  for (OperationId id = sampled; id - sampled < kReach && !has_address(id, changed); ++id) {
    if (code.operations[id].flow != Flow::next || !code.runs_into_next(id)) break;
    changed |= code.operations[id].changed;
  }
  return found;
}

}  // namespace

ModuleFields* AccessFinder::fields_of(const Module& module) {
  const auto [entry, is_new] = by_module_.try_emplace(&module);
  if (!is_new) return entry->second;
  if (auto fields = ModuleFields::open(module)) entry->second = opened_.emplace_back(std::move(fields)).get();
  return entry->second;
}

SampledAccess AccessFinder::only(Charge charge) { return {&(scratch_ = {charge})}; }

SampledAccess AccessFinder::find_by_instruction(const Sample& sample) {
  const Culprit culprit = culprit_of(sample);
  if (culprit == Culprit::unknown) return only(Charge::imprecise_event);
  if (sample.mode == Mode::kernel) return only(Charge::kernel);
  if (sample.notes.has(Note::skid)) return only(Charge::uncertain_instruction);
  if (sample.frames.empty() || sample.mode != Mode::user) return only(Charge::no_code);

  const std::size_t place = native_leaf(sample);
  const Frame& leaf = sample.frames[place];
  ModuleFields* module = leaf.module != nullptr ? fields_of(*leaf.module) : nullptr;
  const auto linked = module != nullptr ? module->data().image().elf().address_of(leaf.offset) : std::nullopt;
  if (!linked) return only(Charge::no_code);
  const auto instruction = module->instruction_at(*linked);
  if (!instruction) return only(Charge::no_debug_info);
  const FunctionFields& function = *instruction->function;
  const auto id = culprit == Culprit::sampled ? instruction->id : function.code.completed_before(instruction->id);
  SampledAccess result = id ? SampledAccess{&function.accesses[*id], module} : only(Charge::uncertain_instruction);
  // A precise event's registers can be from any later moment.
  const bool has_registers =
      sample.registers_at_leaf() && culprit == Culprit::previous && sample.event->attr.precise_ip == 0;
  const ThreadState state{has_registers ? &*sample.registers_at_leaf() : nullptr, leaf.address.value - linked->value};
  result.nearby_write = write_near(function, instruction->id, state);
  if (const Operation* operation = id ? &function.code.operations[*id] : nullptr;
      operation != nullptr && operation->memory) {
    result.address = address_of(*operation->memory, state, operation->changed);
    result.size = operation->memory->size;
    result.writes = operation->memory->writes;
  }
  // The functions that share folded code need not work on one type.
  if (place < sample.locations.size() && sample.locations[place]->is_folded) {
    if (result.access->charge == Charge::field) result.access = only(Charge::untyped_address).access;
    if (result.nearby_write) result.nearby_write->field = kUnknownField;
  }
  return result;
}

/// A recording has only executable mappings, but a module's data has the same load bias as its code.
const std::vector<AccessFinder::DataRange>& AccessFinder::data_ranges(const AddressSpace& space) {
  constexpr std::size_t kMostSpaces = 1024;
  if (data_ranges_.size() > kMostSpaces) data_ranges_.clear();
  const auto [entry, is_new] = data_ranges_.try_emplace(space.version());
  if (!is_new) return entry->second;
  for (const Mapping& code : space.mappings()) {
    const ElfFile* elf = code.module->kind() == ModuleKind::file ? code.module->elf() : nullptr;
    const auto bias = elf != nullptr ? load_bias(*elf, code.range, code.offset) : std::nullopt;
    if (!bias) continue;
    for (const ElfSection& section : elf->sections()) {
      if ((section.flags & (SHF_ALLOC | SHF_TLS | SHF_EXECINSTR)) != SHF_ALLOC) continue;
      if (section.type != SHT_PROGBITS && section.type != SHT_NOBITS) continue;
      entry->second.push_back(
          {{{section.range.start.value + *bias}, {section.range.end.value + *bias}}, *bias, code.module});
    }
  }
  return entry->second;
}

SampledAccess AccessFinder::find(const Sample& sample) {
  SampledAccess result = find_by_instruction(sample);
  const Charge charge = result.access->charge;
  if (charge == Charge::kernel || charge == Charge::imprecise_event) return result;
  // A watchpoint's address is that of its own first byte.
  if (const auto recorded = recorded_data_address(sample);
      recorded && sample.event->attr.type != PERF_TYPE_BREAKPOINT) {
    result.address = recorded;
    const bool has_source = sample.raw != nullptr && sample.raw->has(PERF_SAMPLE_DATA_SRC);
    result.writes |= has_source && (sample.raw->data_source >> PERF_MEM_OP_SHIFT & PERF_MEM_OP_STORE) != 0;
  }
  if (!result.address) return result;
  // An address in a global variable says more than any inference from the code.
  for (const DataRange& data : data_ranges(*sample.user_space)) {
    ModuleFields* module = data.range.contains(*result.address) ? fields_of(*data.module) : nullptr;
    auto global =
        module != nullptr ? module->global_access({result.address->value - data.load_bias}, result.size) : std::nullopt;
    // An array of bytes can be an arena for objects of any type.
    if (!global || (global->enclosures.empty() && !result.access->enclosures.empty())) continue;
    result.access = &(scratch_ = std::move(*global));
    result.module = module;
    break;
  }
  return result;
}

}  // namespace regprof::fields
