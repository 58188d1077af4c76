#include "capture/variables/plan_writer.h"

#include <algorithm>

#include "regprof/error.h"

namespace regprof {
namespace {

/// Exactly SEARCH_RANGES in address order, which cover `code` and leave out its widest gaps.
std::vector<Range<Address>> few_ranges_over(std::vector<Range<Address>> code) {
  std::ranges::sort(code, {}, &Range<Address>::start);
  std::vector<Range<Address>> gaps;
  Address end = code.front().end;
  for (const Range<Address>& range : code) {
    if (range.start > end) gaps.push_back({end, range.start});
    end = std::max(end, range.end);
  }
  std::ranges::sort(gaps, std::greater(), &Range<Address>::size);
  gaps.resize(std::min<std::size_t>(gaps.size(), SEARCH_RANGES - 1));
  std::ranges::sort(gaps, {}, &Range<Address>::start);

  std::vector<Range<Address>> ranges{{code.front().start, end}};
  for (const Range<Address>& gap : gaps) ranges.push_back({gap.end, std::exchange(ranges.back().end, gap.start)});
  ranges.resize(SEARCH_RANGES, Range<Address>(ranges.back()));
  return ranges;
}

void append_steps(const ReadProgram& program, read_plan& plan, std::uint16_t& count) {
  const std::uint16_t first = count;
  if (first + program.steps().size() > READ_MOST_STEPS)
    throw UsageError("the variables take too many steps to read", "Ask for fewer, or for simpler ones.");
  for (read_step step : program.steps()) {
    step.left = static_cast<std::uint16_t>(step.left + first);
    step.right = static_cast<std::uint16_t>(step.right + first);
    plan.steps[count++] = step;
  }
}

}  // namespace

void PlanWriter::add(const Search& search) {
  const auto same = std::ranges::find(searches_, search.program, &Search::program);
  if (same == searches_.end()) return searches_.push_back(search);
  same->code.insert(same->code.end(), search.code.begin(), search.code.end());
  same->frame_bytes = std::max(same->frame_bytes, search.frame_bytes);
  if (same->unless_entered != search.unless_entered) same->unless_entered = 0;
}

read_plan PlanWriter::finish(const AbiInfo& abi) const {
  read_plan plan{.function = function_, .pointer_bytes = abi.pointer_bytes};
  for (const ReadProgram& program : programs_) append_steps(program, plan, plan.step_count);
  std::uint16_t count = plan.step_count;
  // Without its search, a variable is only known less often.
  for (const Search& search : std::span(searches_).first(std::min<std::size_t>(searches_.size(), PLAN_SEARCHES))) {
    variable_search& planned = plan.searches[plan.search_count++];
    planned = {count, static_cast<std::uint16_t>(search.program.steps().size()), search.unless_entered,
               static_cast<std::uint16_t>(search.frame_bytes)};
    std::ranges::transform(few_ranges_over(search.code), planned.code, [](Range<Address> range) {
      return std::remove_reference_t<decltype(planned.code[0])>{range.start.value, range.end.value};
    });
    append_steps(search.program, plan, count);
  }
  return plan;
}

}  // namespace regprof
