#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace regprof {

/// Another tool's profile cannot be audited, so its verdict is `unknown`.
enum class Verdict : std::uint8_t { good, fair, unknown, poor };
inline constexpr std::array<std::string_view, 4> kVerdictNames{"good", "fair", "unknown", "poor"};
constexpr std::string_view name(Verdict verdict) { return kVerdictNames.at(static_cast<std::size_t>(verdict)); }

/// The shares from which a fault makes a recording fair, and poor.
struct Tolerance {
  double fair;
  double poor;

  [[nodiscard]] constexpr Verdict judge(double share) const {
    if (share >= poor) return Verdict::poor;
    return share >= fair ? Verdict::fair : Verdict::good;
  }
};

/// A part of one measure's weight, or of some other whole.
struct Share {
  /// What the whole is. Empty for a profile's only measure.
  std::string of;
  std::uint64_t part = 0;
  std::uint64_t whole = 0;

  [[nodiscard]] double fraction() const {
    return part == 0 ? 0 : static_cast<double>(part) / static_cast<double>(std::max(whole, part));
  }
};

/// Something that a reader of the profile should know, and the one thing to do about it.
struct Finding {
  /// A fixed word for scripts: a stack end, a note, "lost", "throttled", "no-symbols" and so on.
  std::string kind;
  /// The verdict that this finding alone would give. It is good if the samples are few or were corrected.
  Verdict verdict = Verdict::good;
  std::uint64_t samples = 0;
  ModuleId module = kNoModule;
  /// Sentences, which can hold names from the recording.
  std::string summary;
  std::string remedy;
  bool needs_new_recording = false;
  /// Of the measure that it touches most. Its whole is zero where no share applies.
  Share share;
};

/// The outermost function of stacks that broke for one reason.
struct BreakSite {
  StackEnd end = StackEnd::truncated;
  FunctionId function = kNoFunction;
  std::uint64_t samples = 0;
  Share share;
};

/// How far one measure can be trusted.
struct MeasureAudit {
  Measure measure;
  Amount total;
  std::uint64_t whole_weight = 0;
  std::uint64_t broken_weight = 0;
  Verdict verdict = Verdict::good;
};

/// How far a profile can be trusted. The plain counts are in `Profile::counts` and `Profile::totals`.
struct Audit {
  Verdict verdict = Verdict::good;
  std::uint64_t whole_stacks = 0;
  std::uint64_t broken_stacks = 0;
  /// Samples with at least one guessed frame.
  std::uint64_t guessed_stacks = 0;
  /// Samples that a rule corrected.
  std::uint64_t corrected = 0;
  /// Samples whose leaf has no symbol.
  std::uint64_t unnamed = 0;
  /// Those that have samples.
  std::vector<MeasureAudit> measures;
  /// The largest share first.
  std::vector<BreakSite> break_sites;
  /// The worst first.
  std::vector<Finding> findings;
};

[[nodiscard]] Audit audit_profile(const Profile& profile);

}  // namespace regprof
