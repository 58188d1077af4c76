#include "query/call_fields.h"

#include <fmt/format.h>

#include <algorithm>

#include "model/sample.h"

namespace regprof {
namespace {

constexpr auto kCallFieldNames = std::to_array<std::string_view>({"duration", "result", "returned"});

}  // namespace

std::optional<CallField> call_field_named(std::string_view name) {
  const auto* found = std::ranges::find(kCallFieldNames, name);
  if (found == kCallFieldNames.end()) return std::nullopt;
  return static_cast<CallField>(found - kCallFieldNames.begin());
}

Evaluation read_call_field(CallField field, const Sample& sample) {
  if (!sample.call) return {.why = Unknown::not_a_timed_call};
  const TimedCall& call = *sample.call;
  if (call.end == CallEnd::not_seen) return {.why = Unknown::end_not_seen};
  if (field == CallField::returned) return {call.end == CallEnd::returned};
  if (call.end == CallEnd::never_returned) return {.why = Unknown::never_returned};
  if (call.end == CallEnd::still_running) return {.why = Unknown::still_running};
  if (field == CallField::duration) return {call.duration_ns()};
  if (!call.has_result()) return {.why = Unknown::no_result};
  return {.value = call.result, .is_signed = call.result_type == ResultType::signed_integer};
}

Error explain_call_field(CallField field, Unknown why, const Sample& sample) {
  const std::string_view name = kCallFieldNames.at(static_cast<std::size_t>(field));
  const auto unknown = [&](std::string_view cause, const std::string& remedy) {
    return Error(fmt::format("{} is not known {}", name, cause), remedy);
  };
  const std::string list_them = "`regprof report --where '!returned'` shows where such calls came from.";
  switch (why) {
    case Unknown::never_returned: return unknown("for a call that never returned", list_them);
    case Unknown::still_running: return unknown("for a call that was still running at the recording's end", list_them);
    case Unknown::end_not_seen:
      return unknown("for a call whose end was not seen",
                     "Samples were lost meanwhile, or it returned to a place without a probe. Record as root.");
    case Unknown::no_result:
      return unknown("for a function that returns no integer or pointer", "Ask for `duration` or an argument.");
    default: break;
  }
  if (!sample.recording_times_calls)
    return unknown("without --returns", "Record with `regprof record --call FUNCTION --returns`.");
  return unknown("for samples that are no timed calls", "To keep the samples inside some calls, use --during.");
}

}  // namespace regprof
