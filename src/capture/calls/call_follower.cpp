#include "capture/calls/call_follower.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "base/text/quantity.h"
#include "capture/target/procfs.h"

namespace regprof {

CallFollower::CallFollower(FunctionFinder& finder, ModuleStore& store, ProbeOpener& opener, EntryPlanner* entries,
                           ReturnPlanner* returns, Diagnostics& diagnostics, std::uint32_t waiting_command)
    : finder_(finder),
      store_(store),
      opener_(opener),
      entries_(entries),
      returns_(returns),
      diagnostics_(diagnostics),
      planner_(finder, returns != nullptr, diagnostics),
      waiting_command_(waiting_command) {}

void CallFollower::on_thread(const ThreadIdentity& thread) {
  threads_[thread.tid] = {thread.pid, thread.tracer_tid == static_cast<std::uint32_t>(gettid())};
  const auto [entry, is_new] = processes_.try_emplace(thread.pid);
  Process& process = entry->second;
  process.tids.insert(thread.tid);
  if (thread.tid == waiting_command_) return;
  if (!is_new) return open_probes(thread.tid, process);
  if (const auto parent = processes_.find(thread.parent_pid); parent != processes_.end()) {
    process.resolved = parent->second.resolved;
    process.callers = parent->second.callers;
  }
  replan(process, thread.tid);
}

void CallFollower::on_attached() {
  if (waiting_command_ != 0) return;
  for (std::size_t function = 0; function < finder_.functions().size(); ++function) {
    if (const auto absence = finder_.error_if_missing(function)) {
      diagnostics_.warn(
          fmt::format("{} yet; waiting for a library or a child that has. {}", absence->what(), absence->remedy()));
    }
  }
}

void CallFollower::on_exec(std::uint32_t pid) {
  if (pid == waiting_command_) waiting_command_ = 0;
  Process& process = processes_[pid];
  for (const std::uint32_t tid : process.tids) threads_.erase(tid);
  process = {.tids = {pid}};
  threads_[pid] = {pid};
  replan(process, pid);
  evict_modules();
}

void CallFollower::on_exit(std::uint32_t tid) {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return;
  for (Probe& probe : thread->second.probes) opener_.retire(std::move(probe));
  Process& process = processes_[thread->second.pid];
  process.tids.erase(tid);
  if (process.tids.empty()) processes_.erase(thread->second.pid);
  threads_.erase(thread);
  evict_modules();
}

void CallFollower::on_stop(const StoppedThread& stopped) {
  const auto thread = threads_.find(stopped.tid());
  if (thread == threads_.end()) return;
  std::vector<Watch> reached = std::exchange(thread->second.reached, {});
  for (Probe& probe : thread->second.probes) {
    if (probe.take_hit()) reached.push_back(probe.watch);
  }
  for (const Watch& watch : reached) {
    if (watch.kind == WatchKind::loader) replan(processes_[thread->second.pid], stopped.tid());
    if (watch.kind == WatchKind::resolver) enter_resolver(stopped, watch);
    if (watch.kind == WatchKind::resolver_return) leave_resolver(stopped);
    if (watch.kind == WatchKind::new_caller) meet_caller(stopped, watch);
  }
  // SIGCONT stops a thread twice: to tell the tracer of it, and to be delivered.
  if (returns_ != nullptr && thread->second.held_at == std::pair(stopped.pc(), stopped.sp()))
    returns_->holds().add({stopped.tid(), kernel_time_ns()});
}

void CallFollower::meet_caller(const StoppedThread& stopped, const Watch& trap) {
  Process& process = processes_[threads_[stopped.tid()].pid];
  if (returns_->learn_caller(trap, stopped, ProcessImage(stopped.tid(), store_), process.callers))
    replan(process, stopped.tid());
  threads_[stopped.tid()].held_at = {stopped.pc(), stopped.sp()};
}

void CallFollower::enter_resolver(const StoppedThread& stopped, const Watch& entry) {
  const ProcessImage image(stopped.tid(), store_);
  const auto return_address = stopped.link_register() ? stopped.link_register() : image.read_pointer(stopped.sp());
  const auto site = stopped.pc() == entry.site.address ? image.site_at(return_address.value_or(0)) : std::nullopt;
  Thread& thread = threads_[stopped.tid()];
  if (!site || thread.resolver) {
    return fail(
        Error(fmt::format("could not see which code {} resolves to", finder_.functions()[entry.function].typed()),
              "Run the program with LD_BIND_NOW=1, or give --call the implementation's own name."));
  }
  thread.resolver = {entry, {WatchKind::resolver_return, entry.function, *site, true}, stopped.sp()};
  open_probes(stopped.tid(), processes_[thread.pid]);
}

void CallFollower::leave_resolver(const StoppedThread& stopped) {
  Thread& thread = threads_[stopped.tid()];
  // A resolver that calls another IFUNC passes the same place in the loader, deeper in the stack.
  if (!thread.resolver || stopped.sp() < thread.resolver->sp) return;
  const RunningResolver resolver = *std::exchange(thread.resolver, std::nullopt);
  Process& process = processes_[thread.pid];
  if (stopped.pc() == resolver.exit.site.address) {
    process.resolved[{resolver.entry.site.module, resolver.entry.site.address}] = stopped.result();
  }
  replan(process, stopped.tid());
}

void CallFollower::replan(Process& process, std::uint32_t tid) {
  const ProcessImage image(tid, store_);
  if (image.modules().empty()) return;
  process.modules = image.modules();
  process.watches = planner_.plan(image, process.resolved);
  if (returns_ != nullptr) returns_->add_exits(image, process.callers, process.watches);
  if (entries_ != nullptr) add_entries(image, tid, process.watches);
  for (const std::uint32_t each : process.tids) open_probes(each, process);
}

void CallFollower::add_entries(const ProcessImage& image, std::uint32_t tid, std::vector<Watch>& watches) {
  std::vector<Address> call_sites;
  for (const Watch& watch : watches) {
    if (watch.kind == WatchKind::call) call_sites.push_back(watch.site.address);
  }
  for (const Address entry : entries_->plan_entries(threads_[tid].pid, call_sites)) {
    if (const std::optional<CodeSite> site = image.site_at(entry.value))
      watches.push_back({WatchKind::entry, 0, *site});
  }
}

void CallFollower::open_probes(std::uint32_t tid, const Process& process) {
  Thread& thread = threads_[tid];
  std::vector<Watch> wanted = process.watches;
  if (!thread.is_traced) std::erase_if(wanted, std::mem_fn(&Watch::stops_thread));
  if (thread.resolver) {
    std::erase_if(wanted,
                  [&](const Watch& watch) { return watch.site.address == thread.resolver->entry.site.address; });
    wanted.insert(wanted.begin(), thread.resolver->exit);
  }
  // A uprobe on a library that was unloaded costs nothing, and is ready should it come back.
  const auto is_obsolete = [&](const Probe& probe) {
    return (!probe.tracepoint || probe.watch.stops_thread()) &&
           std::ranges::none_of(wanted, [&](const Watch& watch) { return probe.serves(watch); });
  };
  // Another thread's stop can replace a trap that has just stopped this one.
  const auto close_obsolete = [&] {
    for (Probe& probe : thread.probes) {
      if (probe.watch.kind == WatchKind::new_caller && is_obsolete(probe) && probe.take_hit())
        thread.reached.push_back(probe.watch);
    }
    return std::erase_if(thread.probes, is_obsolete);
  };
  const auto is_dispensable = [](const Probe& probe) { return probe.watch.kind == WatchKind::loader; };

  // The thread may be running, so its old probes are closed last, unless the new ones need their debug registers.
  for (const Watch& watch : wanted) {
    const auto is_open = [&] {
      return std::ranges::any_of(thread.probes, [&](const Probe& probe) { return probe.serves(watch); });
    };
    while (!is_open()) {
      try {
        thread.probes.push_back(opener_.open(watch, tid));
      } catch (const OpenRefused& refusal) {
        const bool made_room =
            refusal.error() == ENOSPC && (close_obsolete() != 0 || std::erase_if(thread.probes, is_dispensable) != 0);
        if (made_room) continue;
        report_refusal(watch, refusal);
        break;
      }
    }
  }
  close_obsolete();
}

void CallFollower::evict_modules() {
  constexpr std::uint64_t kIntervalNs = 500'000'000;
  constexpr std::size_t kMostUnusedModules = 64;
  if (monotonic_ns() - evicted_ns_ < kIntervalNs) return;
  evicted_ns_ = monotonic_ns();

  std::set<const Module*> used;
  for (const auto& [pid, process] : processes_) {
    for (const LoadedModule& loaded : process.modules) used.insert(loaded.module);
    for (const auto& [resolver, implementation] : process.resolved) used.insert(resolver.first);
  }
  for (const auto& [tid, thread] : threads_) {
    for (const Probe& probe : thread.probes) used.insert(probe.watch.site.module);
    if (thread.resolver) used.insert({thread.resolver->entry.site.module, thread.resolver->exit.site.module});
  }
  std::size_t kept = 0;
  const std::vector<std::shared_ptr<const Module>> modules = store_.evictable();
  for (const std::shared_ptr<const Module>& module : std::views::reverse(modules)) {
    // A module without a file holds nothing, and stands for a deleted one that cannot be opened again.
    if (used.contains(module.get()) || module->elf() == nullptr) continue;
    if (!store_.was_unlinked(*module, std::nullopt) && ++kept <= kMostUnusedModules) continue;
    opener_.forget(*module);
    planner_.forget(*module);
    if (returns_ != nullptr) returns_->forget(*module);
    finder_.forget(*module);
    store_.evict(*module);
  }
}

void CallFollower::report_refusal(const Watch& watch, const OpenRefused& refusal) {
  const bool is_optional = watch.kind == WatchKind::loader && !watch.must_stop;
  if (refusal.error() == ESRCH || is_optional) return;
  if (watch.kind == WatchKind::entry) {
    return diagnostics_.warn(
        fmt::format("a parameter is known only while it is not optimised out, for its function cannot be probed: {}",
                    refusal.what()));
  }
  if (watch.tag.point == ProbePoint::return_address) {
    return diagnostics_.warn(fmt::format("some calls of {} are not timed, for their caller cannot be probed: {}",
                                         finder_.functions()[watch.function].typed(), refusal.what()));
  }
  const std::string what = watch.kind == WatchKind::loader
                               ? "the loading of libraries"
                               : fmt::format("every call to {}", finder_.functions()[watch.function].typed());
  if (refusal.error() != ENOSPC)
    return fail(Error(fmt::format("could not watch {}: {}", what, refusal.what()), refusal.remedy()));
  fail(Error(fmt::format("could not watch {}: the CPU has no hardware breakpoint left", what),
             "Each overload, each library's copy and each site of a probe takes one, and with --returns at least two. "
             "Name fewer or more exact functions, or run as root."));
}

void CallFollower::fail(const Error& error) {
  diagnostics_.warn(error.what());
  if (!failure_) failure_ = error;
}

}  // namespace regprof
