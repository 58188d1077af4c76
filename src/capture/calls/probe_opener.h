#pragma once

#include <map>
#include <memory>

#include "base/os/file.h"
#include "capture/calls/entry_planner.h"
#include "capture/calls/functions/code_site.h"
#include "capture/calls/uprobe_table.h"
#include "capture/events/event_opener.h"

namespace regprof {

/// A watch as it is open on one thread.
struct Probe {
  Watch watch;
  /// The tracepoint id of a uprobe, which works wherever its file is mapped. None for a hardware breakpoint.
  std::optional<std::uint64_t> tracepoint;
  /// For a call or an exit: the event that samples it, or one for each site if they are hardware breakpoints.
  std::vector<std::unique_ptr<OpenEvent>> samples;
  /// For any other watch: a counter, which stops the thread unless it is an entry's, and its count when it was last
  /// read.
  FileDescriptor trap;
  std::uint64_t hits = 0;

  [[nodiscard]] bool serves(const Watch& wanted) const;
  /// Whether the trap has fired since the last call.
  [[nodiscard]] bool take_hit();
};

/// Opens watches as perf events: calls as uprobes and traps as hardware breakpoints, and either as the other if need
/// be.
///
/// No event is inherited. The kernel swaps inherited events between a parent and its child to save time at a context
/// switch, and a uprobe then loses track of which process it is for, and silently misses calls.
class ProbeOpener {
 public:
  /// `events` has one for each function. `uprobes` is null if they are not permitted, and `entries` if none is watched.
  ProbeOpener(EventOpener& opener, std::vector<const Event*> events, std::unique_ptr<UprobeTable> uprobes,
              EntryPlanner* entries)
      : opener_(opener), events_(std::move(events)), uprobes_(std::move(uprobes)), entries_(entries) {}

  /// Throws OpenRefused, with ENOSPC if the thread has no breakpoint left.
  [[nodiscard]] Probe open(const Watch& watch, std::uint32_t tid);
  /// A call on all that a cgroup or CPU-wide session records. `tid` has the code mapped. None if no uprobe can be used.
  [[nodiscard]] std::optional<Probe> open_session_wide(const Watch& watch, std::uint32_t tid);

  /// Takes the probe of a thread that has exited. One is kept for each uprobe, because closing the last takes the
  /// kernel a tenth of a second, during which the next thread would wait.
  void retire(Probe probe);
  /// Removes the uprobes in a module on which no thread has a probe, since each holds its file open.
  void forget(const Module& module);

 private:
  [[nodiscard]] Probe open_as(const Watch& watch, std::optional<std::uint64_t> tracepoint, std::uint32_t tid);
  [[nodiscard]] std::optional<std::uint64_t> uprobe_for(const Watch& watch, std::uint32_t tid);
  [[nodiscard]] Probe open_entry(const Watch& watch, std::uint32_t tid);

  EventOpener& opener_;
  std::vector<const Event*> events_;
  std::unique_ptr<UprobeTable> uprobes_;
  EntryPlanner* entries_;
  std::map<std::uint64_t, Probe> retired_;
  /// By tracepoint: the event that has the BPF program of all the entries there, and so must outlive them.
  std::map<std::uint64_t, Probe> entry_holders_;
};

/// What the recording says that a call event is, however each thread's is opened.
[[nodiscard]] perf_event_attr call_event_attr(std::uint64_t period);

/// How many execute breakpoints a thread can have, by experiment. Throws Error if it is none.
[[nodiscard]] std::size_t count_hardware_breakpoints();

}  // namespace regprof
