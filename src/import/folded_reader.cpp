// The format is whatever FlameGraph's flamegraph.pl takes: frames from the root on, with semicolons between them, then
// a count, or two in a differential file. It does not say what is counted. Whole numbers are taken as samples, unless
// they are too large for that.

#include "import/folded_reader.h"

#include <absl/strings/charconv.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text_lines.h"
#include "base/text/utf16.h"
#include "import/folded_frames.h"
#include "import/profile_file.h"
#include "import/sample_limit.h"
#include "profile/build/prune_profile.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Exact for whole numbers of 64 bits.
using Count = long double;

struct FoldedLine {
  std::string_view stack;
  Count count = 0;
};

std::optional<Count> parse_folded_count(std::string_view word) {
  if (word.empty() || word.find_first_not_of("0123456789.eE+-") != std::string_view::npos) return std::nullopt;
  if (const std::optional<std::uint64_t> whole = parse_unsigned(word)) return *whole;
  double value = 0;
  const auto [end, error] = absl::from_chars(word.begin(), word.end(), value);
  return error == std::errc{} && end == word.end() ? std::optional<Count>(value) : std::nullopt;
}

/// None unless the last word is a number. py-spy writes a line with only that for a thread without frames.
std::optional<FoldedLine> split_off_count(std::string_view line) {
  const std::size_t start = line.find_last_of(" \t") + 1;
  const std::optional<Count> count = parse_folded_count(line.substr(start));
  return count ? std::optional<FoldedLine>({trim(line.substr(0, start)), *count}) : std::nullopt;
}

/// Where `line`, a part of `text`, stands, and its end.
std::string describe_line(std::string_view text, std::string_view line) {
  constexpr std::size_t kMostQuoted = 50;
  const char separator = text.find('\n') != std::string_view::npos ? '\n' : '\r';
  const std::size_t skipped = line.size() - std::min(line.size(), kMostQuoted);
  return fmt::format("line {} ('{}{}')", std::count(text.begin(), line.begin(), separator) + 1, skipped != 0 ? "…" : "",
                     printable(line.substr(skipped)));
}

std::vector<FoldedLine> split_folded_lines(std::string_view text, const std::string& name, Diagnostics& diagnostics) {
  constexpr Count kTooLarge = 0x1p64L;
  std::vector<FoldedLine> lines;
  std::vector<std::string_view> others;
  for_each_line(text, [&](std::string_view line) {
    if (line.starts_with('#')) return;
    const std::optional<FoldedLine> folded = split_off_count(line);
    if (folded && (folded->count < 0 || folded->count >= kTooLarge)) {
      throw Error(fmt::format("{} has a count that is {}", describe_line(text, line),
                              folded->count < 0 ? "negative" : "too large"),
                  "To compare two profiles, give both to `regprof diff`.");
    }
    check_entry_count(lines.size() + others.size());
    if (folded) return lines.push_back(*folded);
    // A title or a tool's message can be left out, and so can the end of a file that was cut. A stack cannot.
    const bool is_cut = line.end() == text.end() && (line.back() < '0' || line.back() > '9');
    const std::string_view last_word = line.substr(line.find_last_of(" \t") + 1);
    const bool has_odd_number = last_word.find_first_not_of("0123456789,.'_") == std::string_view::npos;
    if (has_odd_number || (line.find(';') != std::string_view::npos && !is_cut)) {
      throw Error(fmt::format("{} does not end in a count", describe_line(text, line)),
                  "End each stack with a space and a number such as 1200 or 0.5, without a comma or a unit.");
    }
    others.push_back(line);
  });
  if (!others.empty()) {
    diagnostics.warn(fmt::format("{} has {} without a count, left out from {} on", name,
                                 format_count(others.size(), "line"), describe_line(text, others.front())));
  }
  return lines;
}

/// One function's name can end in a number, but not that of every leaf.
bool is_differential(std::span<const FoldedLine> lines) {
  return !lines.empty() && std::ranges::all_of(lines, [](const FoldedLine& line) {
    const std::optional<FoldedLine> first = split_off_count(line.stack);
    return first && first->count >= 0 && first->count < 0x1p64L;
  });
}

void choose_column(std::span<FoldedLine> lines, FoldedColumn column) {
  for (FoldedLine& line : lines) {
    const FoldedLine first = split_off_count(line.stack).value_or(line);
    line = {first.stack, column == FoldedColumn::before ? first.count : line.count};
  }
}

/// What a file's numbers are taken to mean.
struct Counting {
  Measure measure{.name = "samples", .traits = {.is_statistical = true}};
  Count weight_per_count = 1;
  Count count_per_sample = 1;
};

Counting counting_of(std::span<const FoldedLine> lines, const std::string& name, Diagnostics& diagnostics) {
  // Among this many sampled stacks, some are rare.
  constexpr std::size_t kManyStacks = 10;
  constexpr Count kNotRare = 1000;
  constexpr Count kNeverSamples = 1'000'000;
  Counting counting;
  if (lines.empty()) return counting;
  const Count least = std::ranges::min(lines, {}, &FoldedLine::count).count;
  const bool has_fractions =
      std::ranges::any_of(lines, [](const FoldedLine& line) { return line.count != std::floor(line.count); });
  const bool are_weights = least >= (lines.size() >= kManyStacks ? kNotRare : kNeverSamples);
  if (!has_fractions && !are_weights) return counting;

  counting.measure.unit = Unit::events;
  counting.measure.name = "counts";
  if (has_fractions) {
    counting.weight_per_count = least < 0.01L ? 1e9L : 1e3L;
    counting.measure.name = least < 0.01L ? "billionths" : "thousandths";
    diagnostics.notice(fmt::format("{} has fractional counts, which are shown in {}", name, counting.measure.name));
  }
  if (are_weights) {
    counting.count_per_sample = least;
    diagnostics.notice(fmt::format("the counts of {} seem to be weights, so the smallest, {}, is taken as one sample",
                                   name, static_cast<double>(least)));
  }
  counting.measure.unit_name = counting.measure.name;
  return counting;
}

std::uint64_t rounded_count(Count count) { return static_cast<std::uint64_t>(std::min(std::round(count), 0x1p63L)); }

}  // namespace

std::string as_utf8(std::string_view bytes) {
  const bool is_little = bytes.starts_with("\xff\xfe");
  if (!is_little && !bytes.starts_with("\xfe\xff"))
    return std::string(bytes.substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0));
  const std::string units = std::string(bytes.substr(2)) + std::string(4, '\0');
  ByteReader in(std::as_bytes(std::span(units)), is_little ? std::endian::little : std::endian::big);
  return read_utf16(in);
}

bool starts_like_folded(std::string_view start) {
  std::int64_t stacks = 0;
  std::int64_t others = 0;
  for_each_line(start, [&](std::string_view line) {
    if (line.starts_with('#')) return;
    const std::optional<FoldedLine> folded = split_off_count(line);
    // Any list of numbers would fit.
    if (folded && folded->stack.empty()) return;
    // One stack can be longer than all of `start`.
    const bool is_long_stack = line.end() == start.end() && start.size() > 4096 && std::ranges::count(line, ';') > 10;
    const bool has_callers = folded && folded->stack.find(';') != std::string_view::npos;
    // Much other text has lines such as "Threads: 4" or "size = 4".
    const bool is_leaf = folded && !folded->stack.ends_with(':') && !folded->stack.ends_with(" =");
    if (has_callers || is_long_stack) {
      stacks += 4;
    } else {
      ++(is_leaf ? stacks : others);
    }
  });
  return stacks > others;
}

Profile read_folded(std::string_view bytes, const std::string& name, FoldedColumn column, Diagnostics& diagnostics) {
  const bool is_utf16 = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  const std::string converted = is_utf16 ? as_utf8(bytes) : "";
  std::vector<FoldedLine> lines = split_folded_lines(is_utf16 ? converted : bytes, name, diagnostics);
  if (is_differential(lines)) {
    choose_column(lines, column);
    if (column == FoldedColumn::unspecified) {
      diagnostics.notice(fmt::format(
          "{0} has two counts a line, and this is the second; `regprof diff {0} {0}` compares it with the first",
          name));
    }
  }
  std::erase_if(lines, [](const FoldedLine& line) { return line.count == 0; });
  const Counting counting = counting_of(lines, name, diagnostics);

  Profile profile{.recordings = {{.imported_format = "folded"}}};
  ProfileTables tables(profile);
  FoldedFrames frames(tables);
  SampleLimit limit;
  const EventId event = tables.event_id({.name = counting.measure.name, .measure = counting.measure});
  for (const FoldedLine& line : lines) {
    const auto [thread, stack] = frames.intern(line.stack);
    const std::uint32_t row =
        tables.row_id({.event = event, .thread = thread, .stack = stack, .end = StackEnd::unknown});
    const std::uint64_t samples = std::max<std::uint64_t>(rounded_count(line.count / counting.count_per_sample), 1);
    profile.rows[row].amount += {limit.admit(samples), rounded_count(line.count * counting.weight_per_count)};
  }
  sum_up_rows(profile);
  return profile;
}

}  // namespace regprof
