#pragma once

#include <map>

#include "capture/calls/probe_opener.h"
#include "capture/calls/probe_planner.h"
#include "capture/calls/returns/return_planner.h"
#include "capture/trace/tracer.h"

namespace regprof {

/// Keeps each thread's probes in step with what its process has loaded. Only the tracer's thread calls it.
class CallFollower : public TraceListener {
 public:
  /// A `waiting_command` is a copy of regprof until its exec, and gets no probes before that. Zero if there is none.
  /// `entries` and `returns` may be null.
  CallFollower(FunctionFinder& finder, ModuleStore& store, ProbeOpener& opener, EntryPlanner* entries,
               ReturnPlanner* returns, Diagnostics& diagnostics, std::uint32_t waiting_command);

  void on_thread(const ThreadIdentity& thread) override;
  void on_attached() override;
  void on_exec(std::uint32_t pid) override;
  void on_stop(const StoppedThread& thread) override;
  void on_exit(std::uint32_t tid) override;

  /// The first reason why some calls went uncounted, if any did.
  [[nodiscard]] const std::optional<Error>& failure() const { return failure_; }

 private:
  /// A resolver that a thread has entered.
  struct RunningResolver {
    Watch entry;
    Watch exit;
    Address sp;
  };
  struct Thread {
    std::uint32_t pid = 0;
    bool is_traced = true;
    std::vector<Probe> probes;
    /// Traps that have fired, and whose stop is still to be handled.
    std::vector<Watch> reached;
    std::optional<RunningResolver> resolver;
    /// Its pc and sp when a new caller last stopped it.
    std::pair<Address, Address> held_at{};
  };
  struct Process {
    std::set<std::uint32_t> tids;
    ResolvedIfuncs resolved;
    ProcessCallers callers;
    std::vector<Watch> watches;
    /// What it had loaded when its watches were last planned.
    std::vector<LoadedModule> modules;
  };

  void replan(Process& process, std::uint32_t tid);
  void add_entries(const ProcessImage& image, std::uint32_t tid, std::vector<Watch>& watches);
  void open_probes(std::uint32_t tid, const Process& process);
  void enter_resolver(const StoppedThread& stopped, const Watch& entry);
  void meet_caller(const StoppedThread& stopped, const Watch& trap);
  void leave_resolver(const StoppedThread& stopped);
  /// Lets go of the files that no process has loaded any more, if they were deleted or there are many of them.
  void evict_modules();
  void report_refusal(const Watch& watch, const OpenRefused& refusal);
  void fail(const Error& error);

  FunctionFinder& finder_;
  ModuleStore& store_;
  ProbeOpener& opener_;
  EntryPlanner* entries_;
  ReturnPlanner* returns_;
  Diagnostics& diagnostics_;
  ProbePlanner planner_;
  std::uint32_t waiting_command_;
  std::map<std::uint32_t, Process> processes_;
  std::map<std::uint32_t, Thread> threads_;
  std::optional<Error> failure_;
  std::uint64_t evicted_ns_ = 0;
};

}  // namespace regprof
