#include "cli/options/profile_options.h"

#include <algorithm>
#include <set>

#include "base/text/quantity.h"
#include "base/text/text.h"
#include "profile/build/profile_builder.h"
#include "query/evaluator.h"

namespace regprof {
namespace {

void add_stream(SampleStream& stream, const ProfileOptions& options, const ProfileNeeds& needs, ProfileBuilder& builder,
                Diagnostics& diagnostics) {
  SampleFilter filter(options.filter.spec, &stream.info());
  const auto add = [&](const Sample& sample) {
    std::optional<std::uint64_t> weight;
    if (filter.accepts(sample)) weight = options.weight ? options.weight->of(sample) : sample.weight;
    if (!weight) return builder.count_filtered_out();
    const std::uint32_t row = builder.add(sample, *weight);
    if (needs.on_sample) needs.on_sample(sample, builder.profile(), row, *weight);
  };
  // A companion counts as a sample of its own only on request, so that the recording has as many samples everywhere.
  std::set<const Event*> left_out;
  while (const Sample* sample = stream.next()) {
    add(*sample);
    for (const Companion& companion : sample->companions) {
      if (options.filter.spec.events.empty()) {
        left_out.insert(companion.event);
        continue;
      }
      Sample own = *sample;
      own.event = companion.event;
      own.weight = companion.weight;
      add(own);
    }
  }
  for (const Event& event : stream.info().events) {
    if (left_out.contains(&event))
      diagnostics.notice(fmt::format("the samples also read {0}; `-e {0}` shows it", event.name));
  }
}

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
  const bool has_waiting = std::ranges::count(profile.events, EventRole::off_cpu, &ProfileEvent::role) != 0;
  if (!spec.keep_running && !has_waiting) {
    throw Error("the recording has no waiting time", "Make one with `regprof record --off-cpu`.");
  }
}

}  // namespace

std::vector<Option> ProfileOptions::options() {
  const auto set_weight = [this](const std::string& text) {
    const auto evaluator = filter.evaluators.emplace_back(std::make_shared<Evaluator>(Expression::parse(text)));
    weight = {evaluator->expression().text(), [evaluator](const Sample& sample) { return evaluator->weight(sample); }};
  };
  std::vector<Option> result = filter.options();
  result.push_back(
      {"--weight", "EXPR", "Weigh each sample by this value, such as arg1 for the bytes of malloc", set_weight});
  result.push_back(flag_option("--no-inline", "Charge inlined code to the function that holds it", inlines, false));
  return result;
}

Profile ProfileOptions::load(const InputOptions& input, const ProfileNeeds& needs, Diagnostics& diagnostics) const {
  InputOptions reader = input;
  reader.stream.symbols.inlines &= inlines;
  reader.stream.symbols.lines &= needs.lines;
  reader.stream.symbols.shares_locations = !needs.lines;

  ProfileBuilder builder(
      {.timeline = needs.timeline, .custom_unit = weight ? weight->name : "", .addresses = needs.lines});
  for (const std::string& path : reader.paths()) {
    const std::unique_ptr<SampleStream> stream = reader.open(path, diagnostics);
    builder.begin_recording(path, stream->info());
    add_stream(*stream, *this, needs, builder, diagnostics);
    builder.end_recording(stream->totals());
  }
  Profile profile = builder.take();

  check_chosen_events(profile, filter.spec);
  filter.finish(diagnostics);
  if (profile.counts.samples == 0 && profile.counts.filtered_out != 0) {
    diagnostics.warn(fmt::format("the filters leave none of the recording's {}",
                                 format_count(profile.counts.filtered_out, "sample")));
  }
  return profile;
}

}  // namespace regprof
