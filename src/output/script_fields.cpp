#include "output/script_fields.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/escape.h"
#include "base/text.h"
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

}  // namespace

void FieldChoice::apply(std::string_view list) {
  for (std::string_view word : split(list, ',')) {
    const char sign = word.front();
    if (sign == '+' || sign == '-') {
      word.remove_prefix(1);
    } else {
      replaces_defaults_ = true;
    }
    const auto* const info = std::ranges::find(kScriptFields, lower_case(word), &ScriptFieldInfo::name);
    if (info == kScriptFields.end()) {
      throw UsageError(fmt::format("there is no field '{}'", printable(word)), "The fields are " + all_names() + ".");
    }
    added_.set(info->field, sign != '-');
    removed_.set(info->field, sign == '-');
  }
}

ScriptFields FieldChoice::for_event(const Event& event) const {
  ScriptFields fields = replaces_defaults_ ? ScriptFields() : default_script_fields(event);
  for (const ScriptFieldInfo& info : kScriptFields) {
    const bool is_wanted = (fields.has(info.field) || added_.has(info.field)) && !removed_.has(info.field);
    fields.set(info.field, is_wanted && is_recorded(info, event));
  }
  return fields;
}

std::vector<std::string_view> FieldChoice::missing_in(const Event& event) const {
  std::vector<std::string_view> missing;
  for (const ScriptFieldInfo& info : kScriptFields) {
    // Importers' recipes name `trace` for every event.
    if (info.field == ScriptField::trace) continue;
    if (added_.has(info.field) && !is_recorded(info, event)) missing.push_back(info.name);
  }
  return missing;
}

std::string FieldChoice::all_names() {
  std::array<std::string_view, kScriptFields.size()> names;
  std::ranges::transform(kScriptFields, names.begin(), &ScriptFieldInfo::name);
  return join(names, ", ");
}

}  // namespace regprof
