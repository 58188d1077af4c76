#include "capture/calls/returns/return_planner.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "model/usdt.h"
#include "runtimes/go/go.h"
#include "runtimes/go/goroutines.h"
#include "unwind/code/symbol_at.h"

namespace regprof {
namespace {

/// Each return address is a uprobe of its own, which takes the kernel a tenth of a second to remove.
constexpr std::size_t kMostWatchedCallers = 32;
/// The kernel takes a filter of at most a page.
constexpr std::size_t kMostSeenCallers = 96;
/// A hardware breakpoint has no filter, so its trap stops every call until it is taken away.
constexpr unsigned kMostIdleStops = 100;

CodeSite site_in_same_mapping(CodeSite site, FileOffset offset) {
  site.address = site.address + (offset - site.offset);
  site.offset = offset;
  return site;
}

/// One watch for all of `offsets`, of which there is at least one.
Watch watch_beside(const Watch& call, WatchKind kind, ProbePoint point, std::span<const FileOffset> offsets) {
  Watch watch{kind, call.function, site_in_same_mapping(call.site, offsets.front())};
  watch.tag = {.point = point, .is_go = call.tag.is_go, .function = call.tag.function};
  for (const FileOffset offset : offsets.subspan(1))
    watch.more_sites.push_back(site_in_same_mapping(call.site, offset));
  return watch;
}

}  // namespace

void ReturnPlanner::add_exits(const ProcessImage& image, ProcessCallers& callers, std::vector<Watch>& watches) {
  const auto is_timed = [&](const Watch& watch) {
    return watch.kind == WatchKind::call && !UsdtName::parse(name_of(watch));
  };
  const auto is_needed = [](const Watch& watch) { return watch.kind == WatchKind::call || watch.must_stop; };
  auto calls_left = static_cast<std::size_t>(std::ranges::count_if(watches, is_timed));
  const auto needed = static_cast<std::size_t>(std::ranges::count_if(watches, is_needed));
  std::size_t spare = breakpoints_ ? *breakpoints_ - std::min(needed, *breakpoints_) : SIZE_MAX;
  std::vector<Watch> exits;
  for (Watch& watch : watches) {
    if (!is_timed(watch)) continue;
    const std::size_t room = std::max<std::size_t>(spare / calls_left--, 1);
    spare -= std::min(spare, plan_call(watch, image, room, callers, exits));
  }
  // A thread may be running, and must not enter a call whose end is not yet watched.
  watches.insert(watches.begin(), exits.begin(), exits.end());
}

ProbeTag ReturnPlanner::entry_tag(const Watch& call) {
  ProbeTag tag{.point = ProbePoint::entry, .function = static_cast<std::uint32_t>(call.function)};
  const Module* module = call.site.module;
  const Symbol* symbol = unwind::symbol_at(module, call.site.offset);
  if (symbol == nullptr) return tag;
  if (runtime_that_compiled(module->elf(), *symbol) == &go::runtime()) {
    tag.is_go = true;
    return tag;
  }
  const auto [result, is_new] = code_of(*module).results.try_emplace(call.site.offset);
  if (is_new) result->second = declared_result(*module, symbol->range.start);
  // GCC drops a result that no caller of such a copy uses.
  const bool is_copy = symbol->name.find(".isra.") != std::string_view::npos;
  tag.result_type = is_copy ? ResultType::none : result->second.type;
  tag.result_bytes = result->second.bytes;
  return tag;
}

std::size_t ReturnPlanner::plan_call(Watch& call, const ProcessImage& image, std::size_t room, ProcessCallers& callers,
                                     std::vector<Watch>& exits) {
  call.tag = entry_tag(call);
  if (call.tag.is_go && !go::goroutine_register(call.site.abi)) {
    diagnostics_.warn(fmt::format("{} is not timed: 32-bit Go code does not show its goroutine", name_of(call)));
    call.tag = {};
    return 0;
  }
  KnownCallers& known = callers[{call.function, call.site.address}];
  known.room = std::min(room, kMostWatchedCallers);
  const FileOffset entry = call.site.offset;
  const std::optional<FunctionExits> found =
      call.site.module != nullptr ? code_of(*call.site.module).exits.exits_of(entry) : std::nullopt;
  const std::size_t probes = found ? found->returns.size() + found->restarts.size() : 0;
  if (!found || (breakpoints_ && (probes > room || !found->jumps.empty()))) {
    diagnostics_.notice(fmt::format("{} {}, so its calls are timed where they return to, in up to {}", name_of(call),
                                    !found                 ? "cannot be decoded"
                                    : found->jumps.empty() ? "has more exits than there are hardware breakpoints"
                                                           : "may end in a tail call",
                                    format_count(known.room, "place")));
    call.tag.point = ProbePoint::entry_and_jump;
    watch_callers(call, {entry}, image, known, exits);
    return known.room;
  }

  // The kernel runs two probes on one instruction in no known order, so the entry's stands for both.
  const auto add = [&](ProbePoint point, std::vector<FileOffset> offsets, ProbePoint at_entry) {
    if (std::erase(offsets, entry) != 0) call.tag.point = at_entry;
    if (!offsets.empty()) exits.push_back(watch_beside(call, WatchKind::exit, point, offsets));
  };
  add(ProbePoint::return_instruction, found->returns, ProbePoint::entry_and_return);
  add(ProbePoint::restart, found->restarts, ProbePoint::entry);
  add(ProbePoint::jump, found->jumps, ProbePoint::entry_and_jump);
  if (!found->jumps.empty()) watch_callers(call, found->jumps, image, known, exits);
  return probes;
}

void ReturnPlanner::watch_callers(const Watch& call, const std::vector<FileOffset>& traps, const ProcessImage& image,
                                  KnownCallers& callers, std::vector<Watch>& exits) const {
  // A caller's library can have been unloaded, and other code put in its place.
  for (const CodeSite& site : std::exchange(callers.watched, {})) {
    const std::optional<CodeSite> now = image.site_at(site.address.value + (site.is_thumb ? 1 : 0));
    if (now && now->device == site.device && now->inode == site.inode && now->offset == site.offset) {
      callers.watched.push_back(*now);
    } else {
      std::erase(callers.seen, site.address.value + (site.is_thumb ? 1 : 0));
    }
  }
  for (const CodeSite& site : callers.watched) {
    Watch& watch = exits.emplace_back(Watch{WatchKind::exit, call.function, site});
    watch.tag = {.point = ProbePoint::return_address, .is_go = call.tag.is_go, .function = call.tag.function};
  }
  if (callers.watched.size() >= callers.room || callers.seen.size() >= kMostSeenCallers ||
      callers.idle_stops >= kMostIdleStops)
    return;
  Watch& trap = exits.emplace_back(watch_beside(call, WatchKind::new_caller, ProbePoint::none, traps));
  trap.known_callers = callers.seen;
  trap.entry = call.site.address;
  // Servers block all signals in their workers.
  trap.must_stop = true;
}

bool ReturnPlanner::learn_caller(const Watch& trap, const StoppedThread& stopped, const ProcessImage& image,
                                 ProcessCallers& callers) {
  KnownCallers& known = callers[{trap.function, trap.entry}];
  const std::optional<std::uint64_t> address = return_address_at(trap, stopped, image);
  if (!address || std::ranges::count(known.seen, *address) != 0) return ++known.idle_stops == kMostIdleStops;
  known.idle_stops = 0;
  known.seen.push_back(*address);
  const std::optional<CodeSite> site = image.site_at(*address);
  if (const std::string_view why = obstacle(site, trap); !why.empty()) {
    diagnostics_.warn(fmt::format("some calls of {} are not timed: {}", name_of(trap), why));
  } else if (known.watched.size() < known.room) {
    known.watched.push_back(site.value());
  }
  return true;
}

/// A uprobe's signal comes after its instruction has run, and any signal can be late.
std::optional<std::uint64_t> ReturnPlanner::return_address_at(const Watch& trap, const StoppedThread& stopped,
                                                              const ProcessImage& image) {
  const std::optional<CodeSite> here = image.site_at(stopped.pc().value);
  const bool is_at_entry = stopped.pc() == trap.entry;
  if (!is_at_entry && (!here || here->module == nullptr || !code_of(*here->module).exits.has_no_frame_at(here->offset)))
    return std::nullopt;
  return stopped.link_register() ? stopped.link_register() : image.read_pointer(stopped.sp());
}

std::string_view ReturnPlanner::obstacle(const std::optional<CodeSite>& site, const Watch& trap) {
  if (!site || site->module == nullptr) return "their caller is in no file, as JIT code is";
  ExitFinder& code = code_of(*site->module).exits;
  if (!code.follows_call(site->offset, site->is_thumb)) return "they return to a place that follows no call";
  // A uprobe also reads whether the stack still has the return address, which shows how the thread came.
  const bool is_timed_from_entry = trap.site.address == trap.entry;
  if (breakpoints_ && is_timed_from_entry && site->abi != Abi::arm32 && code.may_be_jumped_to(site->offset)) {
    return "their caller also jumps to where they return, which a hardware breakpoint cannot tell from a return. Run "
           "as root";
  }
  return {};
}

}  // namespace regprof
