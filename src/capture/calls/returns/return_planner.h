#pragma once

// Decides how the ends of calls are seen, for --returns.
//
// The kernel's return probes replace the return address, which breaks unwinding, exceptions and Go's moving stacks. So
// the function's own return instructions are probed instead. Where those do not suffice, its callers' instructions
// after the call are: a trap stops the thread when it shows a new return address, which then gets a probe. The trap
// lies at each tail call that cannot be followed. It lies at the entry if the function does not decode, or if there are
// too few hardware breakpoints for its exits.

#include <map>

#include "base/diagnostics.h"
#include "capture/calls/functions/function_finder.h"
#include "capture/calls/functions/process_image.h"
#include "capture/calls/returns/function_exits.h"
#include "capture/calls/returns/result_type.h"
#include "capture/calls/returns/thread_holds.h"
#include "capture/trace/stopped_thread.h"

namespace regprof {

/// What the trap of one function has shown of its callers in one process.
struct KnownCallers {
  /// The return addresses that have probes.
  std::vector<CodeSite> watched;
  /// Those and the ones that cannot have any.
  std::vector<std::uint64_t> seen;
  /// How many can be watched.
  std::size_t room = 0;
  /// The stops in a row that have shown nothing new.
  unsigned idle_stops = 0;
};

/// By the --call and the address of its entry.
using ProcessCallers = std::map<std::pair<std::size_t, Address>, KnownCallers>;

class ReturnPlanner {
 public:
  /// `breakpoints` is how many a thread can have, or none if probes are uprobes.
  ReturnPlanner(const FunctionFinder& finder, std::optional<std::size_t> breakpoints, Diagnostics& diagnostics)
      : finder_(finder), breakpoints_(breakpoints), diagnostics_(diagnostics) {}

  /// Tags the calls among `watches`, and puts what their ends need before them.
  void add_exits(const ProcessImage& image, ProcessCallers& callers, std::vector<Watch>& watches);
  /// For a thread that `trap` has stopped. True if the watches must be planned again.
  [[nodiscard]] bool learn_caller(const Watch& trap, const StoppedThread& stopped, const ProcessImage& image,
                                  ProcessCallers& callers);
  [[nodiscard]] ThreadHolds& holds() { return holds_; }
  /// For a module that is about to be evicted.
  void forget(const Module& module) { modules_.erase(&module); }

 private:
  struct ModuleCode {
    explicit ModuleCode(const Module& module) : exits(module) {}

    ExitFinder exits;
    std::map<FileOffset, DeclaredResult> results;
  };

  ModuleCode& code_of(const Module& module) { return modules_.try_emplace(&module, module).first->second; }
  [[nodiscard]] ProbeTag entry_tag(const Watch& call);
  /// Returns how many of `room` breakpoints it takes.
  std::size_t plan_call(Watch& call, const ProcessImage& image, std::size_t room, ProcessCallers& callers,
                        std::vector<Watch>& exits);
  void watch_callers(const Watch& call, const std::vector<FileOffset>& traps, const ProcessImage& image,
                     KnownCallers& callers, std::vector<Watch>& exits) const;
  [[nodiscard]] std::optional<std::uint64_t> return_address_at(const Watch& trap, const StoppedThread& stopped,
                                                               const ProcessImage& image);
  /// Empty if it can be watched.
  [[nodiscard]] std::string_view obstacle(const std::optional<CodeSite>& site, const Watch& trap);
  [[nodiscard]] const std::string& name_of(const Watch& watch) const {
    return finder_.functions()[watch.function].typed();
  }

  const FunctionFinder& finder_;
  std::optional<std::size_t> breakpoints_;
  Diagnostics& diagnostics_;
  std::map<const Module*, ModuleCode> modules_;
  ThreadHolds holds_;
};

}  // namespace regprof
