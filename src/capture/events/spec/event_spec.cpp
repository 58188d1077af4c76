#include "capture/events/spec/event_spec.h"

#include <fmt/format.h>
#include <linux/hw_breakpoint.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "capture/events/spec/core_groups.h"
#include "capture/events/spec/event_modifiers.h"
#include "capture/events/spec/pfm_events.h"
#include "capture/events/spec/pmu_folder.h"
#include "capture/events/spec/tracepoint_events.h"
#include "perfdata/records/event_names.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::size_t kMostEventListBytes = 4096;
constexpr std::string_view kBreakpointPrefix = "mem:";

/// One event as it was typed: HEAD, HEAD:MODIFIERS or HEAD/TERMS/MODIFIERS.
struct Spelling {
  std::string_view head;
  std::optional<std::string_view> terms;
  std::string modifiers;
};

[[noreturn]] void refuse_spelling(std::string_view text, std::string_view fault) {
  throw UsageError(fmt::format("the event '{}' {}", printable(text), fault),
                   "Write it as cycles:u, r1a8, cpu/event=0x3c,umask=0/u, sched:sched_switch or mem:0x601040/8:w.");
}

/// Splits at the commas that are outside slashes and braces.
std::vector<std::string_view> split_event_list(std::string_view list) {
  std::vector<std::string_view> items;
  std::size_t start = 0;
  bool in_terms = false;
  bool in_group = false;
  for (std::size_t at = 0; at <= list.size(); ++at) {
    const char character = at < list.size() ? list[at] : ',';
    // A breakpoint has a lone slash, before its length.
    if (character == '/' && !trim(list.substr(start)).starts_with(kBreakpointPrefix)) in_terms = !in_terms;
    if (character == '{' || character == '}') {
      in_group = character == '{';
      in_terms = false;
    }
    if (at < list.size() && (character != ',' || in_terms || in_group)) continue;
    if (const std::string_view item = trim(list.substr(start, at - start)); !item.empty()) items.push_back(item);
    start = at + 1;
  }
  return items;
}

Spelling take_apart(std::string_view text) {
  const std::size_t open = text.starts_with(kBreakpointPrefix) ? std::string_view::npos : text.find('/');
  if (open != std::string_view::npos) {
    const std::size_t close = text.rfind('/');
    if (close == open) refuse_spelling(text, "lacks the slash that ends its terms");
    std::string_view modifiers = text.substr(close + 1);
    if (modifiers.starts_with(':')) modifiers.remove_prefix(1);
    return {text.substr(0, open), text.substr(open + 1, close - open - 1), std::string(modifiers)};
  }
  const std::size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return {text};
  const std::string_view head = text.substr(0, colon);
  const std::string_view tail = text.substr(colon + 1);
  // No tracepoint's system is called as a generic event is, so what follows one is meant as modifiers.
  if (is_modifier_list(tail) || find_generic_event(head)) return {head, std::nullopt, std::string(tail)};
  return {text};
}

Event event_with_code(std::string_view name, EventCode code) {
  Event event{.name = std::string(name)};
  event.attr.type = code.type;
  event.attr.config = code.config;
  return event;
}

std::optional<std::uint64_t> raw_event_config(std::string_view name) {
  return name.starts_with('r') ? parse_hex(name.substr(1)) : std::nullopt;
}

/// mem:ADDRESS[/LENGTH][:ACCESS]
Event breakpoint_event(std::string_view text) {
  std::string_view place = text.substr(kBreakpointPrefix.size());
  const std::size_t colon = place.find(':');
  const std::string_view access = colon == std::string_view::npos ? "rw" : place.substr(colon + 1);
  place = place.substr(0, colon);
  const std::size_t slash = place.find('/');

  Event event = event_with_code(text, {PERF_TYPE_BREAKPOINT, 0});
  if (access != "r" && access != "w" && access != "rw" && access != "wr" && access != "x") {
    refuse_spelling(text, "has an access other than r, w, rw or x");
  }
  event.attr.bp_type = access == "x"   ? HW_BREAKPOINT_X
                       : access == "r" ? HW_BREAKPOINT_R
                       : access == "w" ? HW_BREAKPOINT_W
                                       : HW_BREAKPOINT_RW;
  // x86 takes no length but a long's for an instruction. arm64 takes that as four.
  const std::optional<std::uint64_t> length = slash != std::string_view::npos ? parse_unsigned(place.substr(slash + 1))
                                              : access == "x"                 ? sizeof(long)
                                                                              : 4;
  const std::optional<std::uint64_t> address = parse_unsigned(place.substr(0, slash));
  if (!address) refuse_spelling(text, "has no number for its address");
  if (!length || *length == 0) refuse_spelling(text, "has no length after its slash");
  event.attr.bp_addr = *address;
  event.attr.bp_len = *length;
  return event;
}

std::string nearest_or(std::string_view typed, const std::vector<std::string>& names, const std::string& otherwise) {
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  const std::vector<std::string_view> near = nearest_names(typed, candidates);
  return near.empty() ? otherwise : fmt::format("Did you mean {}?", join(near, " or "));
}

class EventResolver {
 public:
  explicit EventResolver(const EventSources& sources)
      : sources_(sources), pmus_(PmuFolder::all(sources.pmus)), core_kinds_(hybrid_core_pmus(pmus_)) {}

  [[nodiscard]] const std::vector<PmuFolder>& pmus() const { return pmus_; }

  [[nodiscard]] std::vector<Event> resolve(const Spelling& spelling) const {
    const auto pmu = std::ranges::find(pmus_, spelling.head, &PmuFolder::name);
    const PmuFolder* const named_pmu = pmu != pmus_.end() ? &*pmu : nullptr;
    std::vector<Event> events =
        named_pmu != nullptr ? std::vector{event_with_code(spelling.head, {pmu->type(), 0})} : find_by_name(spelling);
    // Those that speak of the group stay out of the name, so that an event has one name in any recording.
    std::string modifiers = spelling.modifiers;
    std::erase_if(modifiers, [](char letter) { return letter == 'S' || letter == 'W'; });
    for (Event& event : events) {
      const std::string_view terms = spelling.terms.value_or("");
      if (event.name.ends_with('/')) {
        if (!terms.empty()) event.name.insert(event.name.size() - 1, fmt::format(",{}", terms));
      } else if (spelling.terms || named_pmu != nullptr) {
        event.name += fmt::format("/{}/", terms);
      }
      if (!modifiers.empty()) event.name += (event.name.ends_with('/') ? "" : ":") + modifiers;
      for (const std::string_view term : split(terms, ',')) apply_term(term, named_pmu, event);
      event.attr.size = sizeof event.attr;
      apply_modifiers(spelling.modifiers, event.attr);
    }
    return events;
  }

 private:
  [[nodiscard]] std::vector<Event> find_by_name(const Spelling& spelling) const {
    const std::string_view name = spelling.head;
    if (name.starts_with(kBreakpointPrefix)) return {breakpoint_event(name)};
    std::optional<EventCode> code = find_generic_event(name);
    if (const auto config = raw_event_config(name); config && !code) code = EventCode{PERF_TYPE_RAW, *config};
    if (code) return on_each_core_kind(name, *code);
    if (std::vector<Event> events = find_in_sysfs(name); !events.empty()) return events;
    if (const auto attr = find_pfm_event(std::string(name))) return {Event{.attr = *attr, .name = std::string(name)}};
    if (const std::size_t colon = name.find(':'); colon != std::string_view::npos) {
      return find_tracepoints(name.substr(0, colon), name.substr(colon + 1), sources_);
    }
    refuse_name(spelling);
  }

  [[nodiscard]] std::vector<Event> on_each_core_kind(std::string_view name, EventCode code) const {
    if (code.type == PERF_TYPE_SOFTWARE || core_kinds_.empty()) return {event_with_code(name, code)};
    std::vector<Event> events;
    events.reserve(core_kinds_.size());
    for (const PmuFolder* pmu : core_kinds_) {
      events.push_back(event_with_code(fmt::format("{}/{}/", pmu->name(), name), code_on(*pmu, code)));
    }
    return events;
  }

  [[nodiscard]] EventCode code_on(const PmuFolder& pmu, EventCode code) const {
    if (code.type == PERF_TYPE_RAW) return {pmu.type(), code.config};
    if (code.type == PERF_TYPE_SOFTWARE || core_kinds_.empty()) return code;
    return {code.type, code.config | std::uint64_t{pmu.type()} << PERF_PMU_TYPE_SHIFT};
  }

  [[nodiscard]] std::vector<Event> find_in_sysfs(std::string_view name) const {
    std::vector<Event> events;
    for (const PmuFolder& pmu : pmus_) {
      if (!pmu.event_terms(name)) continue;
      apply_term(name, &pmu,
                 events.emplace_back(event_with_code(fmt::format("{}/{}/", pmu.name(), name), {pmu.type(), 0})));
    }
    if (events.size() == 1) events.front().name = name;
    return events;
  }

  /// A term without a value is one of the PMU's events, or else a flag.
  void apply_term(std::string_view term, const PmuFolder* pmu, Event& event) const {
    if (pmu != nullptr && term.find('=') == std::string_view::npos) {
      if (const std::optional<std::string> terms = pmu->event_terms(term)) {
        // "?" marks a value that the user must give.
        for (const std::string_view each : split(*terms, ',')) {
          if (!each.ends_with('?')) set_event_term(each, pmu, event);
        }
        return;
      }
      std::optional<EventCode> code = find_generic_event(term);
      if (const auto config = raw_event_config(term); config && !code) code = EventCode{PERF_TYPE_RAW, *config};
      if (code) {
        event.attr.type = code_on(*pmu, *code).type;
        event.attr.config = code_on(*pmu, *code).config;
        return;
      }
    }
    const auto own = std::ranges::find(pmus_, event.attr.type, &PmuFolder::type);
    set_event_term(term, pmu != nullptr || own == pmus_.end() ? pmu : &*own, event);
  }

  static void set_event_term(std::string_view term, const PmuFolder* pmu, Event& event) {
    const std::size_t equals = term.find('=');
    const std::string_view key = trim(term.substr(0, equals));
    std::string_view text = equals == std::string_view::npos ? "1" : trim(term.substr(equals + 1));
    if (key == "name") {
      if (text.size() > 2 && text.front() == '\'' && text.back() == '\'') text = text.substr(1, text.size() - 2);
      if (!text.empty()) event.name = text;
      return;
    }
    if (key == "period" || key == "freq") {
      event.attr.freq = key == "freq";
      event.attr.sample_period = parse_count(text);
      if (event.attr.sample_period == 0) refuse_spelling(event.name, fmt::format("has a {} of zero", key));
      return;
    }
    const std::optional<std::uint64_t> value = parse_unsigned(text);
    if (key == "call-graph" || key == "stack-size") {
      throw UsageError(fmt::format("stacks cannot be chosen for the event '{}' alone", printable(event.name)),
                       "Choose for all events, with --call-graph.");
    }
    if (!value) refuse_spelling(event.name, fmt::format("has no number for {}", printable(key)));
    if (__u64* const word = config_word(key, event.attr)) {
      *word = *value;
    } else if (pmu == nullptr || !pmu->set_term(key, *value, event.attr)) {
      std::vector<std::string> known = pmu != nullptr ? pmu->term_names() : std::vector<std::string>();
      known.insert(known.end(), {"config", "config1", "config2", "period", "freq", "name"});
      throw UsageError(
          fmt::format("the event '{}' has no term '{}'", printable(event.name), printable(key)),
          fmt::format("Its terms are {}.", join(std::vector<std::string_view>(known.begin(), known.end()), ", ")));
    }
  }

  [[noreturn]] void refuse_name(const Spelling& spelling) const {
    std::vector<std::string> names = generic_event_names();
    std::vector<std::string_view> pmu_names;
    for (const PmuFolder& pmu : pmus_) {
      pmu_names.emplace_back(pmu.name());
      for (std::string& name : pmu.event_names()) names.push_back(std::move(name));
    }
    if (spelling.terms) {
      throw UsageError(fmt::format("this machine has no PMU or event '{}'", printable(spelling.head)),
                       fmt::format("Its PMUs are {}.", join(pmu_names, ", ")));
    }
    throw UsageError(fmt::format("there is no event '{}'", printable(spelling.head)),
                     nearest_or(spelling.head, names, "Try cycles or cpu-clock; `perf list` names the others."));
  }

  const EventSources& sources_;
  std::vector<PmuFolder> pmus_;
  /// Empty unless the CPU is hybrid.
  std::vector<const PmuFolder*> core_kinds_;
};

/// The members of NAME{a,b}:MODIFIERS, each with the group's modifiers after its own. `open` is where the brace is.
std::vector<Spelling> members_of(std::string_view item, std::size_t open) {
  const std::size_t close = item.find('}', open);
  if (close == std::string_view::npos) refuse_spelling(item, "lacks its closing brace");
  if (item.find('{', open + 1) != std::string_view::npos) refuse_spelling(item, "has a group inside a group");
  const std::string_view after = item.substr(close + 1);
  if (!after.empty() && !after.starts_with(':')) refuse_spelling(item, "goes on after its closing brace");
  std::vector<Spelling> members;
  for (const std::string_view member : split_event_list(item.substr(open + 1, close - open - 1))) {
    members.emplace_back(take_apart(member)).modifiers += after.substr(after.empty() ? 0 : 1);
  }
  if (members.empty()) refuse_spelling(item, "is empty");
  return members;
}

/// The groups that one item of a list stands for.
std::vector<EventGroup> resolve_item(std::string_view item, const EventResolver& resolver) {
  // A brace after a slash is part of a term's value.
  const std::size_t open = item.find_first_of("{/");
  const bool has_braces = open != std::string_view::npos && item[open] == '{';
  EventGroup written{.spelling = std::string(item), .name = std::string(has_braces ? trim(item.substr(0, open)) : "")};
  std::vector<Event> events;
  for (const Spelling& member : has_braces ? members_of(item, open) : std::vector{take_apart(item)}) {
    std::ranges::move(resolver.resolve(member), std::back_inserter(events));
    written.reads_counters |= member.modifiers.find('S') != std::string::npos;
    written.is_weak |= member.modifiers.find('W') != std::string::npos;
  }
  std::vector<EventGroup> groups;
  const auto add_group = [&](std::vector<Event> members) {
    written.events = std::move(members);
    std::ranges::move(fit_to_cores(written, resolver.pmus()), std::back_inserter(groups));
  };
  if (has_braces) {
    add_group(std::move(events));
  } else {
    for (Event& event : events) add_group({std::move(event)});
  }
  return groups;
}

}  // namespace

std::vector<EventGroup> parse_events(std::string_view spec, const EventSources& sources) {
  if (spec.size() > kMostEventListBytes) {
    throw UsageError(fmt::format("a list of events can have at most {} characters", kMostEventListBytes),
                     "Give -e several times.");
  }
  const EventResolver resolver(sources);
  std::vector<EventGroup> groups;
  for (const std::string_view item : split_event_list(spec)) {
    std::ranges::move(resolve_item(item, resolver), std::back_inserter(groups));
  }
  if (groups.empty()) refuse_spelling(spec, "is empty");
  return groups;
}

}  // namespace regprof
