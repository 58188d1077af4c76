#include "script/script_fields.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof {
namespace {

struct ScriptFieldInfo {
  ScriptField field;
  std::string_view name;
  /// The event must sample one of these, unless there are none.
  std::uint64_t needs = 0;
};

constexpr auto kScriptFields = std::to_array<ScriptFieldInfo>({
    {ScriptField::comm, "comm"},
    {ScriptField::pid, "pid", PERF_SAMPLE_TID},
    {ScriptField::tid, "tid", PERF_SAMPLE_TID},
    {ScriptField::cpu, "cpu", PERF_SAMPLE_CPU},
    {ScriptField::misc, "misc"},
    {ScriptField::time, "time", PERF_SAMPLE_TIME},
    {ScriptField::period, "period"},
    {ScriptField::event, "event"},
    {ScriptField::trace, "trace", PERF_SAMPLE_RAW},
    {ScriptField::addr, "addr", PERF_SAMPLE_ADDR},
    {ScriptField::data_src, "data_src", PERF_SAMPLE_DATA_SRC},
    {ScriptField::weight, "weight", PERF_SAMPLE_WEIGHT_TYPE},
    {ScriptField::ins_lat, "ins_lat", PERF_SAMPLE_WEIGHT_STRUCT},
    {ScriptField::ip, "ip"},
    {ScriptField::sym, "sym"},
    {ScriptField::symoff, "symoff"},
    {ScriptField::dso, "dso"},
    {ScriptField::srcline, "srcline"},
    {ScriptField::iregs, "iregs", PERF_SAMPLE_REGS_INTR},
    {ScriptField::uregs, "uregs", PERF_SAMPLE_REGS_USER},
    {ScriptField::brstack, "brstack", PERF_SAMPLE_BRANCH_STACK},
    {ScriptField::brstacksym, "brstacksym", PERF_SAMPLE_BRANCH_STACK},
    {ScriptField::phys_addr, "phys_addr", PERF_SAMPLE_PHYS_ADDR},
    {ScriptField::data_page_size, "data_page_size", PERF_SAMPLE_DATA_PAGE_SIZE},
    {ScriptField::code_page_size, "code_page_size", PERF_SAMPLE_CODE_PAGE_SIZE},
    {ScriptField::counters, "counters", PERF_SAMPLE_READ},
    {ScriptField::notes, "notes"},
    {ScriptField::labels, "labels"},
    {ScriptField::call, "call"},
});

bool is_recorded(const ScriptFieldInfo& info, const Event& event) {
  return info.needs == 0 || (event.attr.sample_type & info.needs) != 0;
}

ScriptFields default_script_fields(const Event& sampled) {
  using enum ScriptField;
  ScriptFields fields{comm, tid, cpu, time, event};
  const bool is_tracepoint = sampled.attr.type == PERF_TYPE_TRACEPOINT && sampled.role == EventRole::counter;
  fields.set(is_tracepoint ? trace : period, true);
  const bool has_stacks = (sampled.attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) != 0;
  for (const ScriptField field : {ip, sym, symoff, dso}) fields.set(field, !is_tracepoint || has_stacks);
  for (const ScriptField field : {addr, data_src, weight, ins_lat, phys_addr, data_page_size, code_page_size}) {
    fields.set(field, sampled.attr.type == PERF_TYPE_RAW);
  }
  return fields;
}

std::uint32_t event_type_named(std::string_view word) {
  if (word == "hw") return PERF_TYPE_HARDWARE;
  if (word == "sw") return PERF_TYPE_SOFTWARE;
  if (word == "trace") return PERF_TYPE_TRACEPOINT;
  if (word == "raw") return PERF_TYPE_RAW;
  if (word == "break") return PERF_TYPE_BREAKPOINT;
  throw UsageError(fmt::format("there is no event type '{}'", printable(word)),
                   "The types are hw, sw, trace, raw, break.");
}

bool replaces_fields(std::string_view list) {
  return std::ranges::any_of(split(list, ','), [](std::string_view word) { return word[0] != '+' && word[0] != '-'; });
}

}  // namespace

void FieldChoice::apply(std::string_view list) {
  const std::size_t colon = list.find(':');
  if (colon == std::string_view::npos) {
    if (replaces_fields(list)) by_type_.clear();
    for_all_.apply(list);
    for (auto& [type, changes] : by_type_) changes.apply(list);
    return;
  }
  Changes& changes = by_type_.try_emplace(event_type_named(list.substr(0, colon)), for_all_).first->second;
  const std::string_view fields = list.substr(colon + 1);
  if (fields.empty())
    throw UsageError(fmt::format("'{}' names no fields", list), "To leave events out, choose the others with -e.");
  if (replaces_fields(fields)) changes = {};
  changes.apply(fields);
}

const FieldChoice::Changes& FieldChoice::changes_for(const Event& event) const {
  const auto own = by_type_.find(event.attr.type);
  return own != by_type_.end() ? own->second : for_all_;
}

bool FieldChoice::comments(ScriptField field, const Event& event) const {
  const Changes& changes = changes_for(event);
  return !changes.replaces_defaults && !changes.added.has(field) && !changes.removed.has(field);
}

bool FieldChoice::names(ScriptField field) const {
  return for_all_.added.has(field) ||
         std::ranges::any_of(by_type_, [&](const auto& entry) { return entry.second.added.has(field); });
}

void FieldChoice::Changes::apply(std::string_view list) {
  for (std::string_view word : split(list, ',')) {
    const char sign = word.front();
    if (sign == '+' || sign == '-') {
      word.remove_prefix(1);
    } else {
      replaces_defaults = true;
    }
    const auto* const info = std::ranges::find(kScriptFields, lower_case(word), &ScriptFieldInfo::name);
    if (info == kScriptFields.end()) {
      throw UsageError(fmt::format("there is no field '{}'", printable(word)), "The fields are " + all_names() + ".");
    }
    added.set(info->field, sign != '-');
    removed.set(info->field, sign == '-');
  }
}

ScriptFields FieldChoice::for_event(const Event& event) const {
  const Changes& changes = changes_for(event);
  ScriptFields fields = changes.replaces_defaults ? ScriptFields() : default_script_fields(event);
  for (const ScriptFieldInfo& info : kScriptFields) {
    const bool is_wanted =
        (fields.has(info.field) || changes.added.has(info.field)) && !changes.removed.has(info.field);
    fields.set(info.field, is_wanted && is_recorded(info, event));
  }
  return fields;
}

std::vector<std::string_view> FieldChoice::missing_in(const Event& event) const {
  std::vector<std::string_view> missing;
  for (const ScriptFieldInfo& info : kScriptFields) {
    // Other tools' instructions pass `trace` for every event, so its absence is no cause for a warning.
    if (info.field == ScriptField::trace) continue;
    if (changes_for(event).added.has(info.field) && !is_recorded(info, event)) missing.push_back(info.name);
  }
  return missing;
}

std::string FieldChoice::all_names() {
  std::array<std::string_view, kScriptFields.size()> names;
  std::ranges::transform(kScriptFields, names.begin(), &ScriptFieldInfo::name);
  return join(names, ", ");
}

}  // namespace regprof
