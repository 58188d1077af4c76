#include "model/core_event.h"

#include <fmt/format.h>

#include <algorithm>

namespace regprof {
namespace {

/// Intel's are named in arch/x86/events/intel/core.c. Arm's are named after the core, as in "armv8_cortex_a55" and
/// "apple_icestorm_pmu", or under ACPI are numbered, as in "armv8_pmuv3_1".
bool is_core_pmu(std::string_view pmu) {
  return pmu == "cpu_core" || pmu == "cpu_atom" || pmu == "cpu_lowpower" || pmu.starts_with("armv7_") ||
         pmu.starts_with("armv8_") || pmu.starts_with("armv9_") || (pmu.starts_with("apple_") && pmu.ends_with("_pmu"));
}

}  // namespace

std::string_view core_pmu_of(std::string_view event_name) {
  const std::size_t slash = event_name.find('/');
  if (slash == std::string_view::npos) return {};
  const std::string_view pmu = event_name.substr(0, slash);
  return slash != event_name.rfind('/') && is_core_pmu(pmu) ? pmu : std::string_view{};
}

std::optional<CoreEvent> parse_core_event(std::string_view event_name) {
  const std::string_view pmu = core_pmu_of(event_name);
  if (pmu.empty()) return std::nullopt;
  const std::size_t last_slash = event_name.rfind('/');
  const std::string_view inside = event_name.substr(pmu.size() + 1, last_slash - pmu.size() - 1);
  const std::string_view terms = without_event_modifiers(inside);
  std::string modifiers = fmt::format("{}{}", inside.substr(terms.size()), event_name.substr(last_slash + 1));
  std::erase(modifiers, ':');

  const std::string_view first = terms.substr(0, terms.find(','));
  if (first.empty() || first.find('=') != std::string_view::npos) {
    const std::string raw = fmt::format("cpu/{}/", terms);
    return CoreEvent{pmu, raw, raw + modifiers};
  }
  if (first != terms) {
    return CoreEvent{pmu, std::string(first),
                     fmt::format("{}/{}/{}", first, terms.substr(first.size() + 1), modifiers)};
  }
  return CoreEvent{pmu, std::string(first), fmt::format("{}{}{}", first, modifiers.empty() ? "" : ":", modifiers)};
}

std::string_view without_event_modifiers(std::string_view event_name) {
  const std::size_t colon = event_name.rfind(':');
  const bool has_modifiers = colon != std::string_view::npos &&
                             event_name.find_first_not_of("ukhpPGHSDIWeb", colon + 1) == std::string_view::npos;
  return has_modifiers ? event_name.substr(0, colon) : event_name;
}

}  // namespace regprof
