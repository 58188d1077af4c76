#pragma once

#include <map>
#include <string>

#include "base/diagnostics.h"
#include "export/pgo/execution_counts.h"

namespace regprof {

enum class Compiler : std::uint8_t { llvm, gcc };

/// A line, counted from its function's first so that it outlasts edits elsewhere in the file.
struct LineOffset {
  std::uint16_t lines = 0;
  std::uint32_t discriminator = 0;

  auto operator<=>(const LineOffset&) const = default;
};

struct LineCount {
  std::uint64_t count = 0;
  /// By linkage name.
  std::map<std::string, std::uint64_t> callees;
};

/// A function, or one inlined copy of it.
struct FunctionCounts {
  std::uint64_t entries = 0;
  std::map<LineOffset, LineCount> lines;
  /// By the call's line and the callee's linkage name.
  std::map<std::pair<LineOffset, std::string>, FunctionCounts> inlined;

  /// With that of its inlined calls.
  [[nodiscard]] std::uint64_t total() const;
};

/// What AutoFDO gives a compiler: counts by linkage name and line.
using SourceProfile = std::map<std::string, FunctionCounts>;

/// How well a module's debug info served.
struct SourceCoverage {
  std::size_t described_functions = 0;
  /// The sums of the instructions' counts: of all functions, and of those that it does not describe.
  std::uint64_t all_counts = 0;
  std::uint64_t undescribed_counts = 0;
  /// The busiest of those, with its sum.
  std::pair<std::uint64_t, const Symbol*> busiest_undescribed{};
  bool has_discriminators = false;
  /// The major version of the newest GCC that built one of the functions, or zero.
  std::uint64_t gcc_release = 0;
  /// The producer of some function, if none of them comes from the compiler that was asked for.
  std::string other_producer;
};

/// Adds the counts of a module's functions, by its debug info.
SourceCoverage add_source_counts(const CountedFunctions& functions, const Module& module, Compiler compiler,
                                 SourceProfile& profile, Diagnostics& diagnostics);

}  // namespace regprof
