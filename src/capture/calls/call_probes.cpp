#include "capture/calls/call_probes.h"

#include <fmt/format.h>

#include <algorithm>

#include "capture/calls/call_follower.h"
#include "capture/target/process_tree.h"
#include "capture/target/procfs.h"
#include "perfdata/header/recording_info.h"

namespace regprof {
namespace {

std::vector<FunctionName> distinct_functions(const std::vector<std::string>& typed) {
  std::vector<FunctionName> functions;
  for (const std::string& text : typed) {
    FunctionName function(text);
    if (std::ranges::count(functions, function.typed(), &FunctionName::typed) == 0)
      functions.push_back(std::move(function));
  }
  return functions;
}

/// Returns how many there are.
std::size_t check_breakpoints_suffice(const std::vector<FunctionName>& functions, const CaptureOptions& options) {
  if (options.target.is_cpu_wide()) {
    throw Error("--call on a cgroup or on all processes needs uprobes, which are not permitted here",
                "Run as root, or name a command or a process.");
  }
  const std::size_t breakpoints = count_hardware_breakpoints();
  const std::size_t most = options.returns ? breakpoints / 2 : breakpoints;
  if (functions.size() <= most) return breakpoints;
  throw Error(
      fmt::format("cannot watch {}: without uprobes each function takes {}, and this CPU has {}",
                  functions[most].typed(),
                  options.returns ? "two hardware breakpoints with --returns" : "a hardware breakpoint", breakpoints),
      fmt::format("Give at most {} functions, or run as root to use uprobes.", most));
}

}  // namespace

struct CallProbes::State {
  State(const CaptureOptions& options, Diagnostics& sink)
      : diagnostics(sink), store({.live = true}, no_recording, sink), finder(distinct_functions(options.calls)) {}

  void follow(const LiveTarget& target);
  void watch_running_processes(const LiveTarget& target);

  Diagnostics& diagnostics;
  RecordingInfo no_recording;
  ModuleStore store;
  FunctionFinder finder;
  EntryPlanner* entries = nullptr;
  bool has_uprobes = false;
  std::exception_ptr failure;
  // Each of these uses the ones above it.
  std::optional<ReturnPlanner> returns;
  std::optional<ProbeOpener> opener;
  std::vector<Probe> session_wide;
  std::optional<CallFollower> follower;
  std::optional<Tracer> tracer;
};

void CallProbes::State::follow(const LiveTarget& target) {
  if (!proc_shows_our_pids()) {
    throw Error("--call needs /proc, which here belongs to another pid namespace", "Mount this namespace's own.");
  }
  const std::uint32_t command = target.is_launched() ? target.whole_processes().front() : 0;
  tracer.emplace(
      follower.emplace(finder, store, *opener, entries, returns ? &*returns : nullptr, diagnostics, command));
  DescendantFinder descendants;
  std::vector<std::uint32_t> latest =
      target.has_subprocesses() ? target.whole_processes() : std::vector<std::uint32_t>{};
  const auto find_newborn = [&] {
    wait_for_forks_of(latest);
    latest = descendants.find_new(latest);
    std::erase_if(latest, [&](std::uint32_t pid) { return target.is_forbidden_subprocess(pid); });
    return latest;
  };
  const int error = tracer->start(target.whole_processes(), target.lone_threads(), find_newborn);
  if (error == 0) return;
  const std::string cause = fmt::format("--call cannot trace the target: {}", errno_text(error));
  if (target.is_launched()) throw Error(cause, "Run regprof outside a debugger, and where ptrace is permitted.");
  diagnostics.warn(cause + "; only its present threads and libraries are watched, and perhaps no IFUNC such as memcpy");
}

/// Nothing stops a whole cgroup or machine at exec, so this looks once. A uprobe then serves all who use the same file.
void CallProbes::State::watch_running_processes(const LiveTarget& target) {
  ProbePlanner planner(finder, returns.has_value(), diagnostics);
  for (const std::uint32_t pid : target.processes()) {
    ResolvedIfuncs resolved;
    ProcessCallers callers;
    const ProcessImage image(pid, store);
    std::vector<Watch> watches = planner.plan(image, resolved);
    if (returns) returns->add_exits(image, callers, watches);
    for (const Watch& watch : watches) {
      const auto serves = [&](const Probe& probe) { return probe.serves(watch); };
      if (!watch.takes_samples() || std::ranges::any_of(session_wide, serves)) continue;
      if (auto probe = opener->open_session_wide(watch, pid)) {
        session_wide.push_back(std::move(*probe));
      } else if (watch.kind == WatchKind::exit) {
        throw Error(fmt::format("an exit of {} cannot take a uprobe", finder.functions()[watch.function].typed()),
                    "Name a process with -p, or leave out --returns.");
      } else {
        diagnostics.warn(fmt::format("some calls to {} are not counted: its first instruction cannot take a uprobe",
                                     finder.functions()[watch.function].typed()));
      }
    }
  }
  for (std::size_t function = 0; function < finder.functions().size(); ++function) {
    if (const auto absence = finder.error_if_missing(function)) throw Error(*absence);
  }
  diagnostics.notice("calls are counted in the programs and libraries that are loaded now, whoever runs them");
}

CallProbes::CallProbes(const CaptureOptions& options, EventOpener& opener, EntryPlanner* entries,
                       Diagnostics& diagnostics)
    : state_(std::make_unique<State>(options, diagnostics)) {
  std::unique_ptr<UprobeTable> uprobes = UprobeTable::open();
  state_->has_uprobes = uprobes != nullptr;
  std::optional<std::size_t> breakpoints;
  if (!uprobes && !options.calls.empty()) breakpoints = check_breakpoints_suffice(state_->finder.functions(), options);
  if (options.returns) state_->returns.emplace(state_->finder, breakpoints, diagnostics);
  std::vector<const Event*> events;
  for (const FunctionName& function : state_->finder.functions()) {
    events.push_back(&opener.declare(function.typed(), EventRole::call, call_event_attr(options.period.value_or(1))));
  }
  state_->opener.emplace(opener, std::move(events), std::move(uprobes), entries);
  state_->entries = entries;
}

CallProbes::~CallProbes() = default;

void CallProbes::attach(const LiveTarget& target) {
  if (target.is_cpu_wide()) return state_->watch_running_processes(target);
  state_->follow(target);
}

void CallProbes::stop() {
  State& state = *state_;
  if (state.tracer) state.failure = state.tracer->stop();
  if (state.follower && state.follower->failure()) state.failure = std::make_exception_ptr(*state.follower->failure());
  state.tracer.reset();
  state.follower.reset();
  state.session_wide.clear();
  state.opener.reset();
}

void CallProbes::check_complete() const {
  if (state_->failure) std::rethrow_exception(state_->failure);
  for (std::size_t function = 0; function < state_->finder.functions().size(); ++function) {
    if (const auto absence = state_->finder.error_if_missing(function)) throw Error(*absence);
  }
}

ThreadHolds* CallProbes::holds() { return state_->returns ? &state_->returns->holds() : nullptr; }

std::string_view CallProbes::mechanism() const { return state_->has_uprobes ? "uprobes" : "hardware breakpoints"; }

void remove_stale_probes() { (void)UprobeTable::open(); }

}  // namespace regprof
