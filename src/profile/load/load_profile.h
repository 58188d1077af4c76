#pragma once

#include <functional>
#include <optional>

#include "profile/load/sample_reader.h"
#include "profile/profile.h"
#include "query/interpreter_folder.h"

namespace regprof {

/// What a profile is to hold. What is not asked for is not read.
struct LoadOptions {
  /// Each sample's time, in `Profile::timeline`.
  bool timeline = false;
  /// Addresses, source files and line numbers: all that is finer than a function.
  bool lines = true;
  /// Each function's source file, even without `lines`.
  bool files = false;
  /// Weighs each sample by this value instead of its period. A sample for which it has none is left out.
  std::optional<Expression> weight;
  /// Adds the CPU time that no sample stands for, as "[unsampled]".
  bool unsampled = false;
  /// Keeps an interpreter's own frames in the stacks of its scripts.
  bool native = false;
  /// Gives each wait the thread and the stack of its waker, or of its lock's holder. Other samples are left out.
  bool wakers = false;
  /// As in Sources.
  SampleLabeler* labeler = nullptr;
  /// Sees each sample that passed the filter, after it was added to `profile.rows[row]`.
  std::function<void(const Sample& sample, const Profile& profile, std::uint32_t row)> on_sample;
  /// False if `on_sample` looks at the frames and registers of nothing but waits, which makes reading faster.
  bool on_sample_needs_stacks = true;
  /// Runs after each recording's last sample, while its modules are still open.
  std::function<void()> on_recording_end;
};

/// An interpreter's own function is not folded away if the filter names it.
[[nodiscard]] FoldOptions folding_for(const FilterSpec& filter, const LoadOptions& options);

/// Sums the samples of all sources that pass the filter. Throws Error if a source cannot be read, or if the filter
/// asks for something that none of them has.
[[nodiscard]] Profile load_profile(Sources sources, const FilterSpec& filter, const LoadOptions& options,
                                   Diagnostics& diagnostics);

}  // namespace regprof
