#include "export/pprof_layout.h"

#include <algorithm>

#include "report/report_parts.h"

namespace regprof {

ProfileSpan complete_span(ProfileSpan span, const Profile& profile) {
  std::uint64_t first_date_ns = UINT64_MAX;
  for (const ProfileRecording& recording : profile.recordings)
    first_date_ns = std::min(first_date_ns, recording.first_date_ns.value_or(UINT64_MAX));
  if (span.start_unix_ns == 0 && first_date_ns != UINT64_MAX) span.start_unix_ns = first_date_ns;
  if (span.duration_ns == 0) span.duration_ns = sampled_duration_ns(profile);
  return span;
}

std::vector<PprofColumn> pprof_columns(const Profile& profile) {
  std::vector<PprofColumn> columns;
  const auto add = [&](std::string type, ProfileMeasure measure) {
    // pprof selects a column by its name.
    while (type == "samples" || std::ranges::count(columns, type, &PprofColumn::type) != 0) type += '_';
    columns.push_back({std::move(type), std::move(measure)});
  };
  bool has_cpu = false;
  for (const ProfileMeasure& measure : sampled_measures(profile)) {
    // Another tool's columns have their names already, such as "wall" or "delay".
    const bool is_cpu = !has_cpu && measure.traits.is_statistical && measure.unit == Unit::nanoseconds &&
                        (!profile.has_imports() || measure.name.starts_with("cpu"));
    has_cpu |= is_cpu;
    add(is_cpu ? "cpu" : measure.name, measure);
  }
  ProfileMeasure main = main_measure(profile);
  if (!columns.empty() && main.scales != columns.front().measure.scales) add("wall", std::move(main));
  return columns;
}

std::string_view pprof_unit(Unit unit) {
  return unit == Unit::nanoseconds || unit == Unit::bytes ? unit_info(unit).name : "count";
}

std::int64_t mean_period(const ProfileMeasure& measure) {
  return as_pprof_value((measure.total.weight - measure.unsampled_weight) /
                        std::max<std::uint64_t>(measure.total.samples, 1));
}

std::int64_t as_pprof_value(std::uint64_t value) {
  return static_cast<std::int64_t>(std::min<std::uint64_t>(value, INT64_MAX));
}

std::vector<SampledRange> sampled_ranges(const Profile& profile) {
  std::vector<SampledRange> ranges(profile.modules.size());
  for (const ProfileFrame& frame : profile.frames) {
    SampledRange& range = ranges[frame.module];
    if (range.first_offset == UINT64_MAX) range.load_bias = frame.address.value - frame.module_offset.value;
    range.first_offset = std::min(range.first_offset, offset_in_call(frame));
    range.last_offset = std::max(range.last_offset, offset_in_call(frame));
    range.has_lines |= profile.lines[frame.first_line].line != 0;
  }
  return ranges;
}

std::uint64_t offset_in_call(const ProfileFrame& frame) {
  return frame.module_offset.value - (frame.is_return_address && frame.module_offset.value != 0 ? 1 : 0);
}

std::uint64_t address_in_call(const ProfileFrame& frame, std::span<const SampledRange> ranges) {
  return frame.module != kNoModule ? ranges[frame.module].load_bias + offset_in_call(frame) : frame.address.value;
}

}  // namespace regprof
