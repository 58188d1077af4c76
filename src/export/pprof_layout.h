#pragma once

// How a profile maps to pprof's model, which OTLP's is derived from.

#include <string>
#include <vector>

#include "profile/profile_measure.h"

namespace regprof {

/// When a profile was taken. Zero stands for what is not known.
struct ProfileSpan {
  std::uint64_t start_unix_ns = 0;
  std::uint64_t duration_ns = 0;
};

/// Fills in what `span` leaves at zero from the profile's recordings, as far as they tell.
[[nodiscard]] ProfileSpan complete_span(ProfileSpan span, const Profile& profile);

/// One sample type.
struct PprofColumn {
  std::string type;
  ProfileMeasure measure;
};

/// Servers know CPU time as "cpu" and wall time as "wall". Any other column is named after its measure.
[[nodiscard]] std::vector<PprofColumn> pprof_columns(const Profile& profile);
[[nodiscard]] std::string_view pprof_unit(Unit unit);
[[nodiscard]] std::int64_t mean_period(const ProfileMeasure& measure);
[[nodiscard]] std::int64_t as_pprof_value(std::uint64_t value);

/// The part of a module that was sampled, at the address where its first frame had it.
struct SampledRange {
  static constexpr std::uint64_t kPageMask = 0xfff;

  std::uint64_t load_bias = 0;
  std::uint64_t first_offset = UINT64_MAX;
  std::uint64_t last_offset = 0;
  bool has_lines = false;

  /// These describe the mapping of whole pages that holds it.
  [[nodiscard]] std::uint64_t file_offset() const { return first_offset & ~kPageMask; }
  [[nodiscard]] std::uint64_t start() const { return load_bias + file_offset(); }
  [[nodiscard]] std::uint64_t limit() const { return load_bias + (last_offset | kPageMask) + 1; }
};

/// By ModuleId.
[[nodiscard]] std::vector<SampledRange> sampled_ranges(const Profile& profile);
/// pprof's addresses lie in the call, not after it.
[[nodiscard]] std::uint64_t offset_in_call(const ProfileFrame& frame);
[[nodiscard]] std::uint64_t address_in_call(const ProfileFrame& frame, std::span<const SampledRange> ranges);

}  // namespace regprof
