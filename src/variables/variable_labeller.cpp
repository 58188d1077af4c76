// A variable without `in FUNCTION` has the value that the capture read at the sample. One with it belongs to the
// innermost frame of that function. Its value is the one that the capture read at that very call's entry, or else it is
// worked out here from the frame's registers and the sample's copy of memory. Nothing is read from the process, which
// has moved on.

#include "variables/variable_labeller.h"

#include <fmt/format.h>

#include <algorithm>

#include "attribute/user_stack.h"
#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "runtimes/runtime.h"
#include "variables/compile/compiler.h"

namespace regprof {
namespace {

constexpr std::size_t kMostCachedSites = 1 << 18;

Bytes longest_copy(const SampleMemory& memory, Address address) {
  Bytes longest = memory.stack.from(address);
  for (const MemoryRegion& region : memory.others) {
    if (const Bytes bytes = region.from(address); bytes.size() > longest.size()) longest = bytes;
  }
  return longest;
}

/// The canonical frame address, which is the caller's sp.
std::optional<Address> frame_address_of(const Frame& frame, std::span<const Frame> frames) {
  const auto outer = frames.subspan(static_cast<std::size_t>(&frame - frames.data()) + 1);
  const auto caller = std::ranges::find(outer, nullptr, &Frame::script);
  return caller != outer.end() && caller->sp != Address{} && !is_guess(caller->via) ? std::optional(caller->sp)
                                                                                    : std::nullopt;
}

}  // namespace

VariableLabeller::VariableLabeller(std::span<const RecordedVariable> variables, Unwinder& unwinder,
                                   Diagnostics& diagnostics)
    : unwinder_(unwinder), diagnostics_(diagnostics) {
  std::ranges::transform(variables, std::back_inserter(variables_), VariableSpec::of);
}

void VariableLabeller::forget(const Module& module) {
  sites_.clear();
  modules_version_.reset();
  data_.forget(module);
}

const PlacedModules& VariableLabeller::modules_of(const Sample& sample) {
  if (std::exchange(modules_version_, sample.user_space->version()) != sample.user_space->version())
    modules_ = data_.modules_in(*sample.user_space);
  return modules_;
}

VariableLabeller::Site* VariableLabeller::site_of(std::size_t variable, const Frame& frame, const Sample& sample) {
  if (frame.mode != Mode::user || frame.script != nullptr || frame.module == nullptr) return nullptr;
  const auto [entry, is_new] = sites_.try_emplace({variable, frame.lookup_address(), sample.user_space->version()});
  ModuleData* data = is_new ? data_.find(*frame.module) : nullptr;
  const std::optional<ElfAddress> address =
      data != nullptr ? data->elf().address_of(frame.lookup_offset()) : std::nullopt;
  if (!address) return entry->second.get();
  // Where a function is inlined in itself, the inner copy comes later.
  for (const FunctionCode& code : data->code_of(variables_[variable].function.value())) {
    if (code.contains(*address)) entry->second = std::make_unique<Site>(Site{&code, *address});
  }
  return entry->second.get();
}

std::optional<std::string> VariableLabeller::value_in_frame(const VariableSpec& variable, Site& site,
                                                            const Frame& frame, const Sample& sample) {
  const PlacedModules& modules = modules_of(sample);
  std::optional<CompiledExpression>& compiled = site.compiled.at(frame.is_return_address ? 1 : 0);
  if (!compiled) {
    const PlacedModule module{data_.find(*frame.module), frame.lookup_address().value - site.address.value};
    const Moment moment = frame.is_return_address            ? Moment::calling
                          : site.address == site.code->entry ? Moment::entry
                                                             : Moment::running;
    const FunctionScope scope = FunctionScope::at(module, *site.code, site.address, moment);
    try {
      compiled = compile(variable.syntax, variable.syntax.root(), {modules, &scope});
    } catch (const UsageError&) {
      // Another overload can lack the variable. The capture tells the user if all do.
      compiled = CompiledExpression::never_known(sample.user_regs.value().abi());
    }
  }
  if (compiled->is_never_known()) return std::nullopt;
  const SampleMemory memory = memory_of(*sample.raw, sample.user_regs.value());
  std::optional<RegisterSet> registers =
      unwinder_.registers_of(frame, {sample.user_regs.value(), memory, *sample.user_space});
  if (!registers) return std::nullopt;
  // A runtime with its own convention, such as Go, preserves no register across a call.
  const Runtime* runtime = frame.is_return_address ? runtime_that_built(frame.module->elf()) : nullptr;
  if (runtime != nullptr && runtime->explain_arguments(registers->abi()))
    registers->keep_only(std::uint64_t{1} << registers->info().sp);

  const auto read = [&](Address address) {
    const Bytes constants = constants_at(modules, address);
    return constants.empty() ? longest_copy(memory, address) : constants;
  };
  std::optional<VariableValue> value = evaluate(*compiled, {&*registers, frame_address_of(frame, sample.frames), read});
  return value ? std::optional(std::move(value->text)) : std::nullopt;
}

std::optional<std::string> VariableLabeller::value_in_function(std::size_t variable, const Sample& sample) {
  Site* site = nullptr;
  const auto frame = std::ranges::find_if(
      sample.frames, [&](const Frame& each) { return (site = site_of(variable, each, sample)) != nullptr; });
  if (site == nullptr || !sample.user_regs) return std::nullopt;

  const std::uint64_t bias = frame->lookup_address().value - site->address.value;
  const Address entry = site->code->entry ? Address{site->code->entry->value + bias} : Address{};
  // Until the probe has run, the values at this sp are an earlier call's. On x86 its trap leaves the pc one byte on.
  const bool is_in_probe = !frame->is_return_address && frame->address - entry <= 1;
  const std::optional<Address> frame_address = is_in_probe ? std::nullopt : frame_address_of(*frame, sample.frames);
  const std::uint64_t return_address_bytes = sample.user_regs->info().stack_arguments_offset;
  for (const CapturedValue& value : sample.raw->values) {
    const bool is_of_this_call = value.entry == entry && value.entry_sp + return_address_bytes == frame_address;
    if (value.key == variables_[variable].key && (value.entry == Address{} || is_of_this_call)) return value.text;
  }
  if (is_in_probe && frame->address != entry) return std::nullopt;
  return value_in_frame(variables_[variable], *site, *frame, sample);
}

void VariableLabeller::add(std::string_view key, const std::string& value, Sample& sample) {
  auto entry = seen_.find(key);
  if (entry == seen_.end() && seen_.size() >= kMostLabelKeys)
    return diagnostics_.warn(
        fmt::format("the target publishes more than {} keys, and the rest are left out", kMostLabelKeys));
  if (entry == seen_.end()) entry = seen_.try_emplace(std::string(key)).first;
  const std::size_t hash = std::hash<std::string>{}(value);
  if (entry->second.size() < kMostLabelValues) entry->second.insert(hash);
  const bool is_kept = entry->second.contains(hash);
  if (!is_kept) {
    diagnostics_.warn(fmt::format("'{}' has more than {} values, and the rest are all '{}'", printable(key),
                                  format_count(kMostLabelValues), kOtherValue));
  }
  std::erase_if(sample.own_labels, [&](const Label& label) { return label.key == key; });
  sample.own_labels.push_back({entry->first, is_kept ? std::string_view(texts_.emplace_back(value)) : kOtherValue});
}

void VariableLabeller::label(Sample& sample) {
  texts_.clear();
  if (sites_.size() > kMostCachedSites) sites_.clear();
  if (is_guest(sample.mode)) return;
  for (const CapturedValue& value : sample.raw->values) {
    const auto variable = std::ranges::find(variables_, value.key, &VariableSpec::key);
    const bool needs_frame = variable != variables_.end() && variable->function;
    if (!needs_frame && value.entry == Address{}) add(value.key, value.text, sample);
  }
  for (std::size_t index = 0; index < variables_.size(); ++index) {
    if (!variables_[index].function) continue;
    if (const std::optional<std::string> value = value_in_function(index, sample))
      add(variables_[index].key, *value, sample);
  }
}

}  // namespace regprof
