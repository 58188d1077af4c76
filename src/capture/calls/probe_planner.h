#pragma once

#include <map>
#include <set>
#include <tuple>

#include "base/diagnostics.h"
#include "capture/calls/functions/function_finder.h"
#include "capture/calls/functions/process_image.h"
#include "symbols/dwarf/parameters.h"

namespace regprof {

/// For one process: the code pointer that each IFUNC's resolver returned, by the resolver.
using ResolvedIfuncs = std::map<std::pair<const Module*, Address>, std::uint64_t>;

/// Decides which instructions of a process must be watched, and tells the user what will be counted.
class ProbePlanner {
 public:
  ProbePlanner(FunctionFinder& finder, bool times_calls, Diagnostics& diagnostics)
      : finder_(finder), times_calls_(times_calls), diagnostics_(diagnostics) {}

  /// The most needed come first. It adds to `resolved` what it can read from the process.
  [[nodiscard]] std::vector<Watch> plan(const ProcessImage& image, ResolvedIfuncs& resolved);
  /// For a module that is about to be evicted.
  void forget(const Module& module) {
    std::erase_if(announced_, [&](const auto& key) { return std::get<const Module*>(key) == &module; });
  }

 private:
  struct Candidate {
    LoadedModule holder;
    Definition definition;
  };

  std::vector<Candidate> reachable_definitions(std::size_t function, const ProcessImage& image);
  bool is_imported(const Definition& definition, const ProcessImage& image);
  void drop_interposed(std::vector<Candidate>& candidates, const ProcessImage& image);
  std::optional<std::uint64_t> bound_implementation(const Candidate& ifunc, const ProcessImage& image);
  void announce(std::size_t function, const Candidate& candidate, const CodeSite& site, const ProcessImage& image);

  FunctionFinder& finder_;
  bool times_calls_;
  Diagnostics& diagnostics_;
  ParameterReader parameters_;
  std::set<std::tuple<std::size_t, const Module*, FileOffset>> announced_;
};

}  // namespace regprof
