#include "profile/load/load_profile.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "base/text/text.h"
#include "profile/build/profile_builder.h"
#include "profile/load/waker_view.h"
#include "query/event_measure.h"
#include "regprof/error.h"

namespace regprof {
namespace {

void check_chosen_events(const Profile& profile, const FilterSpec& spec) {
  std::vector<std::string_view> names;
  names.reserve(profile.events.size());
  for (const ProfileEvent& event : profile.events) names.emplace_back(event.name);
  const auto is_recorded = [&](const std::string& pattern) {
    return std::ranges::any_of(names, [&](std::string_view name) { return event_matches(pattern, name); });
  };
  if (!spec.events.empty() && std::ranges::none_of(spec.events, is_recorded)) {
    throw UsageError(fmt::format("the recording has no event '{}'", spec.events.front()),
                     fmt::format("Its events are: {}.", join(names, ", ")));
  }
  const bool has_waiting =
      std::ranges::any_of(profile.events, [](const ProfileEvent& event) { return event.measure.traits.is_waiting; });
  if (!spec.keep_running && !has_waiting) {
    throw Error("the recording has no waiting time", "Make one with `regprof record --off-cpu`.");
  }
}

void mention_members(const Profile& profile, Diagnostics& diagnostics) {
  std::vector<bool> has_counted(profile.events.size());
  for (const MemberCount& count : profile.member_counts) {
    if (count.amount.weight != 0) has_counted[count.member] = true;
  }
  for (EventId id = 0; id < profile.events.size(); ++id) {
    if (!has_counted[id]) continue;
    diagnostics.notice(fmt::format("the samples also read {0}; `-e {0}` shows it", profile.events[id].measure.name));
  }
}

}  // namespace

FoldOptions folding_for(const FilterSpec& filter, const LoadOptions& options) {
  FoldOptions folding{options.native, filter.functions};
  folding.kept_functions.insert(folding.kept_functions.end(), filter.roots.begin(), filter.roots.end());
  return folding;
}

Profile load_profile(Sources sources, const FilterSpec& filter, const LoadOptions& options, Diagnostics& diagnostics) {
  if (options.unsampled && (filter.chooses_within_events() || options.weight || options.wakers)) {
    throw UsageError("unsampled time has no thread, function, moment or value, so it cannot be filtered or weighed",
                     "Leave out --unsampled, or the other option.");
  }
  sources.stream.symbols.lines &= options.lines || options.files;
  sources.stream.symbols.shares_locations = !options.lines && !options.files;
  if (options.labeler != nullptr) sources.labeler = options.labeler;
  const bool needs_each_stack_once = !filter.looks_at_stacks() && sources.labeler == nullptr && !options.weight &&
                                     !options.wakers && !(options.on_sample && options.on_sample_needs_stacks);
  FilterSpec spec = filter;
  spec.asks_for_time |= options.wakers;
  std::vector<Profile> sums;
  for (const std::shared_ptr<SummedSource>& source : std::exchange(sources.summed, {}))
    sums.push_back(source->load(spec, options, sources.stream.symbols.inlines, diagnostics));
  SampleReader reader(std::move(sources), std::move(spec), diagnostics);
  std::optional<Evaluator> weigher(options.weight);
  ProfileBuilder builder({.timeline = options.timeline && std::ranges::all_of(sums, &Profile::has_timeline),
                          .custom_unit = options.weight ? options.weight->text() : "",
                          .addresses = options.lines,
                          .chosen_events = filter.events,
                          .folding = folding_for(filter, options)});

  std::uint64_t weightless = 0;
  WakerView wakers;
  while (reader.next_recording()) {
    builder.begin_recording(reader.path(), reader.stream().info());
    while (const Sample* sample = reader.next_sample()) {
      const Sample* shown = options.wakers ? wakers.of(*sample) : sample;
      std::optional<std::uint64_t> weight;
      if (shown != nullptr) weight = weigher ? weigher->weight(*sample) : shown->weight;
      if (!weight) {
        ++weightless;
        continue;
      }
      const std::optional<std::uint32_t> earlier = reader.stream().stack_mark();
      const std::uint32_t row =
          earlier ? builder.add_with_stack_of(*earlier, *shown, *weight) : builder.add(*shown, *weight);
      if (!earlier && needs_each_stack_once) reader.stream().mark_stack(row);
      if (options.on_sample) options.on_sample(*sample, builder.profile(), row);
    }
    if (options.unsampled && !builder.add_unsampled_time()) {
      diagnostics.warn(
          fmt::format("{} does not say how much CPU time its samples lack, so it has no [unsampled]", reader.path()));
    }
    if (options.on_recording_end) options.on_recording_end();
    builder.end_recording(reader.stream().totals());
  }
  for (const Profile& sum : sums) builder.add(sum);
  Profile profile = builder.take();
  for (std::size_t index = 0; index < reader.origins_ns().size(); ++index)
    profile.recordings[index].origin_ns = reader.origins_ns()[index];
  profile.counts.filtered_out += reader.filtered_out() + weightless;

  if (filter.events.empty()) mention_members(profile, diagnostics);
  check_chosen_events(profile, filter);
  reader.finish();
  if (weigher) weigher->finish(diagnostics);
  if (options.wakers && profile.counts.samples == 0 && weightless != 0) {
    diagnostics.warn("no thread ended any of these waits; wakers need `sudo regprof record --off-cpu`, with BPF");
  } else if (profile.counts.samples == 0 && profile.counts.filtered_out != 0) {
    diagnostics.warn(fmt::format("the filters leave none of the recording's {}",
                                 format_count(profile.counts.filtered_out, "sample")));
  }
  return profile;
}

}  // namespace regprof
