#pragma once

#include "analysis/diff/diff.h"
#include "terminal/text_page.h"

namespace regprof {

struct DiffReportOptions {
  /// As they were typed, with commas between several.
  std::string old_path;
  std::string new_path;
  /// The most functions to list; zero for all. By default text has a screenful, and JSON all.
  std::optional<std::uint64_t> limit;
  std::optional<double> fail_above_percent;
};

[[nodiscard]] inline bool fails_gate(const ProfileDiff& diff, const DiffReportOptions& options) {
  return options.fail_above_percent && diff.slowdown_percent > *options.fail_above_percent;
}

/// The gate's verdict and its figure, as a sentence. For options that have a gate.
[[nodiscard]] std::string gate_verdict(const ProfileDiff& diff, const DiffReportOptions& options);

/// Relative to the old weight times the machine's factor: "+12.5%", "new" or "gone".
[[nodiscard]] std::string format_growth(const Change& change);
/// "45 ms", or "45 ms ×1.500" if the growth is counted from that product.
[[nodiscard]] std::string format_old_amount(const ProfileDiff& diff, const Change& change);

void write_diff_text(const ProfileDiff& diff, const DiffReportOptions& options, TextPage& page);
void write_diff_json(const ProfileDiff& diff, const DiffReportOptions& options, Sink& out);

}  // namespace regprof
