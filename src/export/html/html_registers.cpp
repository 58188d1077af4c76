#include "export/html/html_registers.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/values/value_counts.h"
#include "query/operand.h"

namespace regprof {

enum class ValueSet : std::uint8_t { arguments, user, interrupt };

struct RegisterTableKey {
  FunctionId function;
  EventId event;
  ValueSet set;
  Abi abi;

  auto operator<=>(const RegisterTableKey&) const = default;
};

struct RegisterColumns {
  std::uint64_t samples = 0;
  /// By Register, or by the argument's index.
  std::map<unsigned, ValueCounts> columns;
};

/// The commonest values of all threads cannot be told from those of each, so both are counted.
struct RegisterTable : RegisterColumns {
  std::map<ThreadId, RegisterColumns> threads;
};

/// Takes the values of one sample.
struct RegisterRow {
  RegisterColumns& of_all;
  RegisterColumns& of_thread;

  void add(unsigned column, std::uint64_t value) const {
    of_all.columns[column].add(value);
    of_thread.columns[column].add(value);
  }
};

namespace {

constexpr std::size_t kValuesPerRegister = 5;
constexpr unsigned kArgumentsShown = 6;

constexpr std::array<std::string_view, 3> kValueSetTitles{"Arguments", "User registers", "Registers at the interrupt"};

using RegisterTableEntry = std::pair<const RegisterTableKey, RegisterTable>;

void write_register_columns(const RegisterTableKey& key, const RegisterColumns& table, JsonWriter& json) {
  json.member("samples", table.samples);
  json.key("registers").begin_array();
  for (const auto& [column, counts] : table.columns) {
    const ValueSummary summary = counts.summarize(kValuesPerRegister);
    const std::string name = key.set == ValueSet::arguments ? fmt::format("arg{}", column + 1)
                                                            : std::string(abi_info(key.abi).registers[column].name);
    json.begin_object().member("name", name).member("samples", summary.samples).member("distinct", summary.distinct);
    json.key("values").begin_array();
    for (const ValueCount& value : summary.values)
      json.begin_array().value(JsonHex{value.value}).value(value.count).end_array();
    json.end_array().end_object();
  }
  json.end_array();
}

void write_register_table(const RegisterTableEntry& entry, bool with_threads, JsonWriter& json) {
  const auto& [key, table] = entry;
  json.begin_object()
      .member("func", key.function)
      .member("event", key.event)
      .member("set", kValueSetTitles.at(static_cast<std::size_t>(key.set)));
  write_register_columns(key, table, json);
  json.key("threads").begin_array();
  for (const auto& [thread, columns] : table.threads) {
    if (!with_threads) break;
    write_register_columns(key, columns, json.begin_object().member("thread", thread));
    json.end_object();
  }
  json.end_array().end_object();
}

/// The innermost frame of machine code, or of that in user mode. None if the profile has it folded away: its registers
/// say nothing of the function that its time went to.
std::optional<FrameId> innermost_native_frame(const Sample& sample, const Profile& profile, StackId stack,
                                              bool in_user_mode) {
  const auto counts = [&](Mode mode, bool is_script) { return !is_script && (!in_user_mode || mode == Mode::user); };
  const auto ran = std::ranges::find_if(
      sample.frames, [&](const Frame& frame) { return counts(frame.mode, frame.script != nullptr); });
  if (ran == sample.frames.end()) return std::nullopt;
  const Location& location = *sample.locations[static_cast<std::size_t>(ran - sample.frames.begin())];
  for (; stack != kEmptyStack; stack = profile.stacks[stack].caller) {
    const FrameId frame = profile.stacks[stack].frame;
    const ProfileFunction& function = profile.functions[profile.chain(frame).back().function];
    if (!counts(profile.frames[frame].mode, function.is_script())) continue;
    return function.name == location.label ? std::optional(frame) : std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

struct RegisterTables::State {
  std::map<RegisterTableKey, RegisterTable> tables;
  std::vector<Operand> arguments;
  std::uint64_t sets = 0;
  bool is_partial = false;
  /// Of the sample that is being added.
  ThreadId thread = 0;
  /// By EventId.
  std::vector<EventId> firsts_of_measures;

  /// The events of one measure, such as those of several kinds of core, share their tables.
  EventId first_of_measure(const Profile& profile, EventId event) {
    while (firsts_of_measures.size() <= event) {
      const Measure& measure = profile.events[firsts_of_measures.size()].measure;
      const auto first = std::ranges::find(profile.events, measure, &ProfileEvent::measure);
      firsts_of_measures.push_back(static_cast<EventId>(first - profile.events.begin()));
    }
    return firsts_of_measures[event];
  }

  RegisterRow count_sample(const RegisterTableKey& key) {
    ++sets;
    RegisterTable& table = tables[key];
    const RegisterRow row{table, table.threads[thread]};
    ++row.of_all.samples;
    ++row.of_thread.samples;
    return row;
  }

  /// The values show under the function that holds the code, and under the one that was inlined there.
  void add_registers(const RegisterSet& registers, ValueSet set, EventId event, std::span<const SourceLine> chain) {
    if (registers.known() == 0) return;
    if (chain.front().function != chain.back().function) add_registers(registers, set, event, chain.last(1));
    const RegisterRow row = count_sample({chain.front().function, event, set, registers.abi()});
    for (Register reg = 0; reg < kMaxRegisters; ++reg) {
      if (const auto value = registers.get(reg)) row.add(reg, *value);
    }
  }

  void add_arguments(const Sample& sample, EventId event, FunctionId function) {
    if (!sample.abi) return;
    const RegisterRow row = count_sample({function, event, ValueSet::arguments, *sample.abi});
    for (unsigned index = 0; index < arguments.size(); ++index) {
      if (const auto value = arguments[index].read(sample).value) row.add(index, *value);
    }
  }
};

RegisterTables::RegisterTables() : state_(std::make_unique<State>()) {
  for (unsigned number = 1; number <= kArgumentsShown; ++number) {
    state_->arguments.push_back(Operand::named(fmt::format("arg{}", number)).value());
  }
}

RegisterTables::~RegisterTables() = default;

void RegisterTables::add(const Sample& sample, const Profile& profile, std::uint32_t row) {
  const StackId stack = profile.rows[row].stack;
  // A mixed-state sample has another function's registers, and a guest's sample has none of the guest's.
  const bool is_misleading = sample.notes.has(Note::mixed_state) || sample.notes.has(Note::guest);
  if (stack == kEmptyStack || is_misleading || (!sample.user_regs && !sample.intr_regs)) return;
  state_->is_partial = state_->sets >= limits::kPageRegisterSets;
  if (state_->is_partial) return;

  state_->thread = profile.rows[row].thread;
  const EventId event = state_->first_of_measure(profile, profile.rows[row].event);
  if (const auto frame = innermost_native_frame(sample, profile, stack, false)) {
    const std::span<const SourceLine> leaf = profile.chain(*frame);
    if (sample.event->traits().is_at_entry) state_->add_arguments(sample, event, leaf.back().function);
    if (sample.intr_regs) state_->add_registers(*sample.intr_regs, ValueSet::interrupt, event, leaf);
  }
  if (const auto frame = innermost_native_frame(sample, profile, stack, true); frame && sample.user_regs) {
    state_->add_registers(*sample.user_regs, ValueSet::user, event, profile.chain(*frame));
  }
}

void RegisterTables::write(JsonWriter& json) const {
  std::vector<const RegisterTableEntry*> entries;
  for (const RegisterTableEntry& entry : state_->tables) {
    if (!entry.second.columns.empty()) entries.push_back(&entry);
  }
  std::ranges::stable_sort(entries, std::greater{}, [](const auto* entry) { return entry->second.samples; });
  entries.resize(std::min(entries.size(), limits::kPageRegisterTables));
  json.begin_object().member("partial", state_->is_partial);
  json.key("tables").begin_array();
  std::size_t room = limits::kPageThreadTables;
  for (const RegisterTableEntry* entry : entries) {
    const bool with_threads = entry->second.threads.size() <= room;
    if (with_threads) room -= entry->second.threads.size();
    write_register_table(*entry, with_threads, json);
  }
  json.end_array().end_object();
}

}  // namespace regprof
