#include "query/call_events.h"

#include <algorithm>

#include "model/usdt.h"
#include "query/names.h"

namespace regprof {

bool is_call_event_named(const Event& event, std::string_view pattern, const RecordingInfo* info) {
  if (event.role != EventRole::call) return false;
  std::string_view name = event.name;
  if (name == pattern) return true;
  const auto is_exact = [&](const Event& other) { return other.role == EventRole::call && other.name == pattern; };
  if (info != nullptr && std::ranges::any_of(info->events, is_exact)) return false;
  if (const std::optional<UsdtName> probe = UsdtName::parse(name)) {
    return pattern == probe->name || pattern == probe->provider + ':' + probe->name ||
           pattern == name.substr(name.rfind(':') + 1);
  }
  // "memcpy" also means "libc:memcpy@GLIBC_2.14".
  const std::size_t colon = name.find(':');
  if (colon != std::string_view::npos && !name.substr(colon).starts_with("::")) name.remove_prefix(colon + 1);
  name = name.substr(0, name.find('@'));
  return name == pattern || (name.find('(') != std::string_view::npos && bare_name(name) == pattern);
}

bool names_call_event(const RecordingInfo& info, std::string_view pattern) {
  return std::ranges::any_of(info.events, [&](const Event& event) { return is_call_event_named(event, pattern); });
}

}  // namespace regprof
