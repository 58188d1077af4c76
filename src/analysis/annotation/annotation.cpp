#include "analysis/annotation/annotation.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/suggestion.h"
#include "base/text/text.h"
#include "elf/elf_file.h"
#include "query/call_events.h"
#include "query/event_measure.h"
#include "query/names.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::size_t kAnnotatedValuesPerRegister = 3;

/// The registers as they were before the leaf's instruction ran. Null if the sample has none from that moment: a
/// precise event's are from after the instruction, or later still.
const RegisterSet* registers_before_leaf(const Sample& sample) {
  const auto& registers = sample.mode == Mode::kernel || !sample.user_regs ? sample.intr_regs : sample.user_regs;
  if (!registers || sample.event->attr.precise_ip != 0 || sample.notes.has(Note::guest)) return nullptr;
  return &*registers;
}

}  // namespace

const SourceFrame* Annotator::matching_line(const Location& location) const {
  const auto [verdict, is_new] = verdicts_.try_emplace(&location);
  if (!is_new) return verdict->second;
  for (const SourceFrame& frame : location.chain) {
    if (function_matches(pattern_, frame.function.empty() ? location.label : frame.function)) verdict->second = &frame;
  }
  return verdict->second;
}

Annotator::MeasureSum& Annotator::sum_of(const Event& event, const RecordingInfo& info) {
  MeasureSum*& sum = measure_by_event_[&event];
  if (sum == nullptr) {
    const std::string name = measure_of(event, info, chosen_events_).name;
    sum = &measures_.try_emplace(name, MeasureSum{name}).first->second;
  }
  return *sum;
}

void Annotator::add(const Sample& sample, const RecordingInfo& info) {
  MeasureSum& measure = sum_of(*sample.event, info);
  measure.weight += sample.weight;
  names_ = sample.names;
  if (sample.frames.empty()) return;
  scripts_.add(sample, measure.name);
  // Recursion puts a function, a line or a call on a stack more than once, and each has the sample only once.
  std::set<const void*> counted;
  const auto is_first = [&](const auto& sum) { return counted.insert(&sum).second; };
  const std::size_t leaf = native_leaf(sample);
  for (std::size_t place = leaf; place < sample.frames.size(); ++place) {
    const Frame& frame = sample.frames[place];
    const Location& location = *sample.locations[place];
    const SourceFrame* source = frame.script == nullptr ? matching_line(location) : nullptr;
    if (source == nullptr && place == leaf && is_call_event_named(*sample.event, pattern_))
      source = &location.chain.back();
    if (source == nullptr) continue;

    FunctionHits& function = functions_[{&measure, frame.module, location.function_start}];
    if (function.location == nullptr) std::tie(function.frame, function.location) = std::pair(frame, &location);
    if (is_first(function.total)) function.total += {1, sample.weight};
    AnnotatedLine& line = function.lines[{source->file, source->line}];
    if (is_first(line)) line.add(sample.weight, place == leaf);
    if (place == leaf) {
      add_own_sample(sample, function.own.try_emplace(frame.offset, Hits{frame, &location}).first->second);
      continue;
    }
    CallHits& call = function.calls.try_emplace(frame.lookup_offset(), CallHits{frame, &location}).first->second;
    if (is_first(call)) call.amount += {1, sample.weight};
  }
}

void Annotator::add_own_sample(const Sample& sample, Hits& hits) {
  ++hits.samples;
  hits.weight += sample.weight;
  has_precise_samples_ |= sample.event->attr.precise_ip != 0;
  const RegisterSet* registers = registers_before_leaf(sample);
  has_registers_ |= registers != nullptr;
  if (registers != nullptr && hits.registers.size() < kMostRegisterSets) hits.registers.push_back(*registers);
}

void Annotator::add_code(const FunctionHits& function_hits, fields::AccessFinder& accesses, bool att_syntax,
                         AnnotatedFunction& function) const {
  const HitsByOffset& hits = function_hits.own;
  Frame first = function_hits.frame;
  first.address = first.lookup_address();
  first.offset = first.lookup_offset();
  first.is_return_address = false;
  const auto extent = function_extent(first);
  const ElfAddress anchor =
      extent ? first.module->elf()->address_of(first.offset).value() : ElfAddress{first.address.value};
  const auto linked = [&](FileOffset offset) { return anchor + (offset - first.offset); };

  std::map<ElfAddress, Instruction> code;
  std::set<ElfAddress> sampled;
  for (const auto& [offset, unused] : hits) code.try_emplace(*sampled.insert(linked(offset)).first);
  if (extent) {
    for (Instruction& instruction : disassemble(*first.module, *extent, sampled, att_syntax)) {
      code[instruction.address] = std::move(instruction);
    }
  }
  // Without the code, only the address after a call is known to start an instruction.
  std::map<ElfAddress, CallHits> calls;
  for (const auto& [offset, call] : function_hits.calls) {
    const auto after = code.upper_bound(linked(offset));
    const ElfAddress address = extent && after != code.begin() ? std::prev(after)->first : linked(call.frame.offset);
    code.try_emplace(address);
    calls.try_emplace(address, CallHits{call.frame, call.location}).first->second.amount += call.amount;
  }
  // The functions that share folded code need not have the same variables.
  const bool has_own_code = extent && !function_hits.location->is_folded;
  fields::ModuleFields* module_fields = has_own_code ? accesses.fields_of(*first.module) : nullptr;
  std::set<ElfAddress> targets;
  for (const auto& [address, instruction] : code) {
    if (instruction.target) targets.insert(*instruction.target);
  }
  const auto hits_at = [&](ElfAddress address) {
    const auto found = hits.find(first.offset + (address - anchor));
    return found != hits.end() ? &found->second : nullptr;
  };
  for (const auto& [address, instruction] : code) {
    AnnotatedInstruction& row =
        function.instructions.emplace_back(AnnotatedInstruction{address.value, instruction.text});
    const Frame frame{first.address + (address - anchor), first.module, first.offset + (address - anchor), first.mode};
    const Hits* own = hits_at(address);
    const auto call = calls.find(address);
    if (call != calls.end()) row.calls = call->second.amount;
    row.location = own != nullptr        ? own->location
                   : call != calls.end() ? call->second.location
                                         : &names_->locate(frame, {});
    row.own_line = function.inlined.empty() ? &row.location->chain.back() : matching_line(*row.location);
    function.samples += row.samples = own != nullptr ? own->samples : 0;
    function.weight += row.weight = own != nullptr ? own->weight : 0;
    const auto next = code.upper_bound(address);
    const bool precedes_next = next != code.end() && !instruction.is_branch && !targets.contains(next->first);
    if (extent)
      add_values(instruction, *first.module->elf()->abi(), own, precedes_next ? hits_at(next->first) : nullptr, row);
    if (module_fields != nullptr) add_data_names(instruction, *module_fields, row);
  }
}

void Annotator::add_data_names(const Instruction& instruction, fields::ModuleFields& module,
                               AnnotatedInstruction& row) {
  const auto found = module.instruction_at(instruction.address);
  if (!found) return;
  row.field = found->function->accesses[found->id].name;
  // `nop [rax]` and `xor eax, eax` only seem to read a register.
  const fields::Operation& operation = found->function->code.operations[found->id];
  const auto clears = [](const fields::Assignment& assignment) {
    return assignment.kind <= fields::Assignment::Kind::narrow_sum &&
           assignment.value.terms[0].reg == fields::kNoRegister && assignment.value.terms[1].reg == fields::kNoRegister;
  };
  if (operation.is_padding || std::ranges::any_of(operation.assignments, clears)) return;
  for (const NamedRegister& read : instruction.reads) {
    std::string_view innermost;
    for (const auto& [reg, variable] : found->function->variables[found->id]) {
      if (reg == read.view.reg) innermost = variable;
    }
    if (!innermost.empty()) row.variables.push_back({read.name, std::string(innermost)});
  }
}

/// A slow instruction's samples land on the next one, so those count too, for each register that it leaves unchanged.
void Annotator::add_values(const Instruction& instruction, Abi abi, const Hits* own, const Hits* next,
                           AnnotatedInstruction& row) {
  for (const NamedRegister& read : instruction.reads) {
    ValueCounts counts;
    std::uint64_t weight = 0;
    for (const Hits* hits : {own, read.is_preserved ? next : nullptr}) {
      if (hits == nullptr) continue;
      weight += hits->weight;
      for (const RegisterSet& set : hits->registers) {
        if (const auto whole = set.abi() == abi ? set.get(read.view.reg) : std::nullopt)
          counts.add(read.view.of(*whole));
      }
    }
    ValueSummary values = counts.summarize(kAnnotatedValuesPerRegister);
    if (values.samples != 0) row.registers.push_back({read.name, std::move(values), weight});
  }
}

void Annotator::refuse_unsampled_name() const {
  std::set<std::string> names;
  for (const auto& [location, verdict] : verdicts_) {
    for (const SourceFrame& frame : location->chain)
      names.insert(bare_name(frame.function.empty() ? location->label : frame.function));
  }
  for (const auto& [location, verdict] : scripts_.verdicts()) names.emplace(location->label);
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  throw Error(fmt::format("no sample was taken in a function '{}'", pattern_),
              suggest_names(pattern_, candidates, "that have samples")
                  .value_or("`regprof report` lists the functions that have samples."));
}

std::vector<AnnotatedFunction> Annotator::finish(bool att_syntax, Diagnostics& diagnostics) const {
  if (functions_.empty() && scripts_.functions().empty()) refuse_unsampled_name();
  std::vector<AnnotatedFunction> result;
  fields::AccessFinder accesses;
  for (const auto& [key, hits] : functions_) {
    const auto& [measure, module, start] = key;
    // An interpreter has a `main` too.
    if (hits.own.empty() && !scripts_.functions().empty()) continue;
    AnnotatedFunction& function =
        result.emplace_back(AnnotatedFunction{.name = std::string(hits.location->label),
                                              .module = module != nullptr ? module->path() : "",
                                              .event = measure->name,
                                              .event_weight = measure->weight,
                                              .total = hits.total,
                                              .lines = hits.lines});
    const SourceFrame* source = matching_line(*hits.location);
    if (source != nullptr && source != &hits.location->chain.back()) function.inlined = source->function;
    add_code(hits, accesses, att_syntax, function);
    if (function.instructions.front().text.empty()) {
      diagnostics.warn(fmt::format(
          "the code of {} is not at hand, so only its sampled addresses are shown{}", printable(function.name),
          module != nullptr && module->kind() == ModuleKind::file ? "; --sysroot can say where its file is" : ""));
    }
  }
  for (const auto& [key, lines] : scripts_.functions()) {
    const auto& [measure, name, file] = key;
    result.push_back({.name = std::string(name),
                      .module = std::string(file),
                      .event = std::string(measure),
                      .samples = lines.all.samples,
                      .weight = lines.all.weight,
                      .event_weight = measures_.at(std::string(measure)).weight,
                      .script = lines,
                      .total = {lines.all.samples, lines.all.weight}});
  }
  if (!has_registers_ && std::ranges::any_of(functions_, [](const auto& one) { return !one.second.own.empty(); })) {
    diagnostics.notice(has_precise_samples_
                           ? "no values are shown, as a precise event's registers are from after the instruction"
                           : "record with --user-regs to see the values that hot instructions read");
  }
  std::ranges::sort(result, [](const AnnotatedFunction& a, const AnnotatedFunction& b) {
    return std::tie(b.samples, b.total.samples, a.name, a.module, a.event) <
           std::tie(a.samples, a.total.samples, b.name, b.module, b.event);
  });
  return result;
}

}  // namespace regprof
