#include "cli/options/diff_sides.h"

#include <fmt/format.h>

#include "base/text/dates.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "report/report_parts.h"

namespace regprof {

FilterSpec filter_of_side(FilterSpec common, const std::string& side, std::uint64_t now_ns) {
  if (const std::size_t equals = side.find('='); equals != 0 && equals != std::string::npos) {
    common.labels[side.substr(0, equals)] = {side.substr(equals + 1)};
    return common;
  }
  const std::size_t dots = side.find("..");
  if (dots == std::string::npos || side.find("../") != std::string::npos) {
    throw UsageError(fmt::format("with -i, '{}' must be a label or a range of dates", side),
                     "Write it like version=1.4, 03:00..03:15 or 2h..1h. To compare files, leave -i out.");
  }
  const std::string_view since = trim(std::string_view(side).substr(0, dots));
  const std::string_view until = trim(std::string_view(side).substr(dots + 2));
  Interval& dates = common.dates ? *common.dates : common.dates.emplace();
  if (!since.empty()) dates.first = std::max(dates.first, parse_date(since, now_ns));
  if (!until.empty()) dates.last = std::min(dates.last, excess_of(parse_date(until, now_ns), 1));
  if (dates.first <= dates.last) return common;
  throw UsageError(fmt::format("the range '{}' is empty", side),
                   "Put the earlier time first, and keep it within --since and --until. A span counts back from now.");
}

void warn_of_unequal_sides(std::span<const Profile> before, std::span<const Profile> after, Diagnostics& diagnostics) {
  const auto mean_duration_ns = [](std::span<const Profile> runs) {
    std::uint64_t sum = 0;
    for (const Profile& run : runs) sum += sampled_duration_ns(run);
    return sum / runs.size();
  };
  const std::uint64_t old_ns = mean_duration_ns(before);
  const std::uint64_t new_ns = mean_duration_ns(after);
  if (std::min(old_ns, new_ns) >= std::max(old_ns, new_ns) / 20 * 19) return;
  diagnostics.warn(
      fmt::format("the old side was recorded for {} and the new one for {}, over all their hosts. Unless "
                  "they did the same work, pass --normalize.",
                  format_duration(old_ns), format_duration(new_ns)));
}

}  // namespace regprof
