#include "profile/build/profile_builder.h"

#include <algorithm>

#include "base/text/text.h"
#include "perfdata/records/event_names.h"
#include "profile/build/add_profile.h"
#include "profile/build/stack_interner.h"
#include "profile/next_id.h"

namespace regprof {
namespace {

bool counts_nanoseconds(const perf_event_attr& attr) {
  return attr.type == PERF_TYPE_SOFTWARE &&
         (attr.config == PERF_COUNT_SW_CPU_CLOCK || attr.config == PERF_COUNT_SW_TASK_CLOCK);
}

/// "cycles:ppu" counts "cycles", but "sched:sched_switch" is all name.
std::string without_modifiers(const std::string& name) {
  const std::size_t colon = name.rfind(':');
  const bool has_modifiers =
      colon != std::string::npos && name.find_first_not_of("ukhpPGHSDIWeb", colon + 1) == std::string::npos;
  return has_modifiers ? name.substr(0, colon) : name;
}

ProfileEvent describe_event(const Event& event, const std::string& custom_unit) {
  ProfileEvent result{.name = event.name, .role = event.role};
  result.frequency = event.attr.freq != 0 ? event.attr.sample_freq : 0;
  result.period = event.attr.freq != 0 ? 0 : event.attr.sample_period;
  const bool has_period = event.samples(PERF_SAMPLE_PERIOD) || (event.attr.freq == 0 && event.attr.sample_period != 0);
  std::tie(result.unit, result.unit_name) = [&]() -> std::pair<Unit, std::string> {
    if (!custom_unit.empty()) return {Unit::custom, custom_unit};
    if (event.role == EventRole::call) return {Unit::calls, "calls"};
    if (event.role == EventRole::off_cpu) return {Unit::nanoseconds, "nanoseconds"};
    if (!has_period) return {Unit::samples, "samples"};
    if (counts_nanoseconds(event.attr)) return {Unit::nanoseconds, "nanoseconds"};
    return {Unit::events, usual_event_name(without_modifiers(event.name))};
  }();
  return result;
}

void count_sample(SampleCounts& counts, const Sample& sample) {
  ++counts.samples;
  ++counts.modes.at(static_cast<std::size_t>(sample.mode));
  ++counts.stack_ends.at(static_cast<std::size_t>(sample.stack_end));
  for (std::size_t note = 0; note < counts.notes.size(); ++note) {
    if (sample.notes.has(static_cast<Note>(note))) ++counts.notes[note];
  }
}

void merge_labels(std::map<std::string, std::string>& labels, const std::map<std::string, std::string>& more) {
  for (const auto& [key, value] : more) {
    std::string& values = labels.try_emplace(key, value).first->second;
    const std::vector<std::string_view> known = split(values, ',');
    if (values != value && std::ranges::find(known, value) == known.end()) values += "," + value;
  }
}

}  // namespace

struct ProfileBuilder::State {
  explicit State(BuildOptions options)
      : custom_unit(std::move(options.custom_unit)),
        profile{.has_addresses = options.addresses, .has_timeline = options.timeline} {}

  std::string custom_unit;
  Profile profile;
  ProfileTables tables{profile};
  StackInterner stacks{profile, tables};
  RecordingTotals finished_totals;
  const RecordingInfo* info = nullptr;
  /// The first recording from the same machine as this one. Thread ids mean nothing across machines.
  std::uint32_t machine = 0;
  /// By Event::index.
  std::vector<EventId> stream_events;
  ThreadId last_thread = 0;

  /// A pipe can announce events at any time.
  void learn_events() {
    while (stream_events.size() < info->events.size()) {
      const Event& event = info->events[stream_events.size()];
      stream_events.push_back(event.role == EventRole::tracking ? UINT32_MAX : intern_event(event));
    }
  }

  EventId intern_event(const Event& event) { return tables.event_id(describe_event(event, custom_unit)); }

  EventId event_id(const Event& event) {
    learn_events();
    EventId& id = stream_events.at(event.index);
    if (id == UINT32_MAX) id = intern_event(event);
    return id;
  }

  ThreadId thread_id(const Sample& sample) {
    const RecordOrigin& origin = sample.origin;
    if (!profile.threads.empty()) {
      const ProfileThread& last = profile.threads[last_thread];
      if (last.tid == origin.tid && last.pid == origin.pid && last.recording == machine && last.comm == sample.comm) {
        return last_thread;
      }
    }
    return last_thread = tables.thread_id(machine, origin.pid, origin.tid, sample.comm);
  }

  void copy_description() {
    ProfileRecording& recording = profile.recordings.back();
    recording.hostname = info->hostname;
    recording.machine = info->machine;
    recording.kernel_release = info->kernel_release;
    recording.command_line = info->command_line;
    recording.labels = info->labels;
    recording.made_by_regprof = info->regprof_format != 0;
    for (const Event& event : info->events) {
      if (!event.samples(PERF_SAMPLE_STACK_USER)) continue;
      recording.stack_dump_bytes = std::max(recording.stack_dump_bytes, event.attr.sample_stack_user);
    }
  }
};

ProfileBuilder::ProfileBuilder(BuildOptions options) : state_(std::make_unique<State>(std::move(options))) {}

ProfileBuilder::~ProfileBuilder() = default;

void ProfileBuilder::begin_recording(std::string path, const RecordingInfo& info) {
  State& state = *state_;
  std::vector<ProfileRecording>& recordings = state.profile.recordings;
  recordings.push_back({.path = std::move(path)});
  state.info = &info;
  state.copy_description();
  state.stream_events.clear();
  state.stacks.forget_stream();
  state.machine = state.tables.machine_of(next_id(recordings) - 1);
}

std::uint32_t ProfileBuilder::add(const Sample& sample, std::uint64_t weight) {
  State& state = *state_;
  Profile& profile = state.profile;
  const RowKey row{state.event_id(*sample.event), state.thread_id(sample), state.stacks.intern(sample), sample.notes,
                   sample.stack_end};
  const std::uint32_t id = state.tables.row_id(row);

  profile.rows[id].amount += {1, weight};
  profile.events[row.event].total += {1, weight};
  count_sample(profile.counts, sample);
  if (const auto time = sample.origin.time_ns) {
    ProfileRecording& recording = profile.recordings.back();
    // A wait's sample is at its end.
    const std::uint64_t start = *time - (sample.event->role == EventRole::off_cpu ? std::min(sample.weight, *time) : 0);
    recording.first_time_ns = std::min(start, recording.first_time_ns.value_or(start));
    recording.last_time_ns = std::max(*time, recording.last_time_ns.value_or(*time));
  }
  if (profile.has_timeline) {
    profile.timeline.push_back({sample.origin.time_ns.value_or(0), weight, id, sample.origin.cpu});
  }
  return id;
}

void ProfileBuilder::add(const Profile& more) {
  add_profile(more, state_->profile, state_->tables);
  for (const ProfileRecording& recording : more.recordings) merge_labels(state_->profile.labels, recording.labels);
  state_->finished_totals = state_->profile.totals;
}

void ProfileBuilder::update_totals(const RecordingTotals& totals) {
  state_->profile.totals = state_->finished_totals;
  state_->profile.totals += totals;
}

void ProfileBuilder::end_recording(const RecordingTotals& totals) {
  State& state = *state_;
  state.learn_events();
  state.copy_description();
  merge_labels(state.profile.labels, state.info->labels);
  update_totals(totals);
  state.finished_totals = state.profile.totals;
  state.info = nullptr;
}

const Profile& ProfileBuilder::profile() const { return state_->profile; }

Profile ProfileBuilder::take() {
  Profile profile = std::move(state_->profile);
  state_.reset();
  return profile;
}

Profile merge_profiles(const Profile& first, const Profile& second) {
  ProfileBuilder builder({.timeline = first.has_timeline && second.has_timeline,
                          .addresses = first.has_addresses && second.has_addresses});
  builder.add(first);
  builder.add(second);
  return builder.take();
}

}  // namespace regprof
