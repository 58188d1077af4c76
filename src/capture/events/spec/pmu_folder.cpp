#include "capture/events/spec/pmu_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/os/file.h"
#include "base/text/text.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool is_plain_entry(std::string_view name) {
  return !name.empty() && !name.starts_with('.') && name.find_first_of({"/\0", 2}) == std::string_view::npos;
}

/// From a list of bit ranges such as "0-7,32-35".
std::optional<std::uint64_t> mask_of_ranges(std::string_view ranges) {
  std::uint64_t mask = 0;
  for (const std::string_view range : split(ranges, ',')) {
    const std::size_t dash = range.find('-');
    const std::optional<std::uint64_t> first = parse_unsigned(range.substr(0, dash));
    const std::optional<std::uint64_t> last =
        dash == std::string_view::npos ? first : parse_unsigned(range.substr(dash + 1));
    if (!first || !last || *first > *last || *last > 63) return std::nullopt;
    mask |= (UINT64_MAX >> (63 - *last)) & (UINT64_MAX << *first);
  }
  return mask;
}

}  // namespace

std::vector<std::string> sorted_entries(const std::string& folder) {
  std::vector<std::string> names = names_in_folder(folder);
  std::ranges::sort(names);
  return names;
}

__u64* config_word(std::string_view name, perf_event_attr& attr) {
  if (name == "config") return &attr.config;
  if (name == "config1") return &attr.config1;
  return name == "config2" ? &attr.config2 : nullptr;
}

std::optional<PmuFolder> PmuFolder::find(const std::string& root, std::string_view name) {
  if (!is_plain_entry(name)) return std::nullopt;
  std::string path = fmt::format("{}/{}", root, name);
  const std::optional<std::uint64_t> type = parse_unsigned(trim(read_file(path + "/type").value_or("")));
  if (!type || *type > UINT32_MAX) return std::nullopt;
  return PmuFolder(std::move(path), name, static_cast<std::uint32_t>(*type));
}

std::vector<PmuFolder> PmuFolder::all(const std::string& root) {
  std::vector<PmuFolder> pmus;
  for (const std::string& name : sorted_entries(root)) {
    if (std::optional<PmuFolder> pmu = find(root, name)) pmus.push_back(std::move(*pmu));
  }
  return pmus;
}

std::vector<int> PmuFolder::cpus() const {
  const std::string list = read_file(path_ + "/cpus").value_or("");
  return trim(list).empty() ? std::vector<int>() : parse_cpu_list(trim(list));
}

std::vector<std::string> PmuFolder::event_names() const {
  std::vector<std::string> names = sorted_entries(path_ + "/events");
  std::erase_if(names, [](std::string_view name) {
    return name.ends_with(".unit") || name.ends_with(".scale") || name.ends_with(".per-pkg") ||
           name.ends_with(".snapshot");
  });
  return names;
}

std::optional<std::string> PmuFolder::event_terms(std::string_view event) const {
  for (const std::string& name : event_names()) {
    if (lower_case(name) == lower_case(event)) return read_file(fmt::format("{}/events/{}", path_, name));
  }
  return std::nullopt;
}

std::optional<perf_event_attr> PmuFolder::event_attr(std::string_view event) const {
  const std::optional<std::string> terms = event_terms(event);
  if (!terms) return std::nullopt;
  perf_event_attr attr{};
  attr.type = type_;
  for (const std::string_view term : split(*terms, ',')) {
    const std::size_t equals = term.find('=');
    const std::optional<std::uint64_t> value =
        equals == std::string_view::npos ? 1 : parse_unsigned(term.substr(equals + 1));
    if (value) set_term(term.substr(0, equals), *value, attr);
  }
  return attr;
}

std::vector<std::string> PmuFolder::term_names() const { return sorted_entries(path_ + "/format"); }

bool PmuFolder::set_term(std::string_view term, std::uint64_t value, perf_event_attr& attr) const {
  const std::optional<std::string> format =
      is_plain_entry(term) ? read_file(fmt::format("{}/format/{}", path_, term)) : std::nullopt;
  if (!format) return false;
  // Such as "config:0-7,32-35": the value's lowest bit goes to the mask's lowest, and so on.
  const std::string_view text = trim(*format);
  const std::size_t colon = text.find(':');
  __u64* const word = config_word(text.substr(0, colon), attr);
  const std::optional<std::uint64_t> mask = mask_of_ranges(text.substr(colon + 1));
  if (word == nullptr || !mask) {
    throw UsageError(fmt::format("the term {} of {} goes to '{}', which regprof cannot set", term, name_, text),
                     "Leave the term out.");
  }
  *word &= ~*mask;
  for (std::uint64_t rest = *mask; rest != 0; rest &= rest - 1, value >>= 1) {
    if ((value & 1) != 0) *word |= rest & ~(rest - 1);
  }
  if (value == 0) return true;
  throw UsageError(fmt::format("the value is too large for the term {} of {}", term, name_),
                   fmt::format("It can be at most {:#x}.", (std::uint64_t{1} << std::popcount(*mask)) - 1));
}

}  // namespace regprof
