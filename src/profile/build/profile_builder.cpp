#include "profile/build/profile_builder.h"

#include <algorithm>

#include "base/text/text.h"
#include "perfdata/records/event_names.h"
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

using RowKey = std::tuple<EventId, ThreadId, StackId, std::uint16_t, StackEnd>;

RowKey row_key(const ProfileRow& row) { return {row.event, row.thread, row.stack, row.notes.bits, row.end}; }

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
  using OptionalId = std::optional<std::uint32_t>;

  explicit State(BuildOptions build_options) : options(std::move(build_options)) {}

  BuildOptions options;
  Profile profile;
  StackInterner stacks{profile, options.addresses};
  RecordingTotals finished_totals;
  const RecordingInfo* info = nullptr;
  /// The first recording from the same machine as this one. Thread ids mean nothing across machines.
  std::uint32_t machine = 0;
  /// By Event::index.
  std::vector<EventId> stream_events;
  /// By EventId: the frequency or period that the event first had.
  std::vector<std::uint64_t> rates;
  ThreadId last_thread = 0;
  absl::flat_hash_map<std::tuple<std::uint32_t, OptionalId, OptionalId, std::string>, ThreadId> threads;
  /// By StackId. Most stacks have one row at most, which then needs no hash table.
  std::vector<std::uint32_t> first_rows;
  absl::flat_hash_map<RowKey, std::uint32_t> other_rows;

  std::uint32_t row_id(const ProfileRow& row) {
    constexpr std::uint32_t kNoRow = UINT32_MAX;
    const std::uint32_t fresh = next_id(profile.rows);
    first_rows.resize(profile.stacks.size(), kNoRow);
    std::uint32_t id = first_rows[row.stack];
    if (id == kNoRow) {
      id = first_rows[row.stack] = fresh;
    } else if (row_key(profile.rows[id]) != row_key(row)) {
      id = other_rows.try_emplace(row_key(row), fresh).first->second;
    }
    if (id == fresh) profile.rows.push_back(row);
    return id;
  }

  /// A pipe can announce events at any time.
  void learn_events() {
    while (stream_events.size() < info->events.size()) {
      const Event& event = info->events[stream_events.size()];
      stream_events.push_back(event.role == EventRole::tracking ? UINT32_MAX : intern_event(event));
    }
  }

  EventId intern_event(const Event& event) {
    ProfileEvent described = describe_event(event, options.custom_unit);
    for (EventId id = 0; id < profile.events.size(); ++id) {
      ProfileEvent& known = profile.events[id];
      if (known.name != described.name || known.role != described.role || known.unit != described.unit) continue;
      known.mixed_rates |= known.frequency != described.frequency || rates[id] != event.attr.sample_period;
      return id;
    }
    profile.events.push_back(std::move(described));
    rates.push_back(event.attr.sample_period);
    return next_id(profile.events) - 1;
  }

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
    const auto [entry, is_new] =
        threads.try_emplace({machine, origin.pid, origin.tid, std::string(sample.comm)}, next_id(profile.threads));
    if (is_new) profile.threads.push_back({origin.pid, origin.tid, std::string(sample.comm), machine});
    return last_thread = entry->second;
  }

  void copy_description() {
    ProfileRecording& recording = profile.recordings.back();
    recording.hostname = info->hostname;
    recording.machine = info->machine;
    recording.kernel_release = info->kernel_release;
    recording.command_line = info->command_line;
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
  const auto same_machine = std::ranges::find_if(recordings, [&](const ProfileRecording& recording) {
    return recording.hostname == info.hostname && recording.machine == info.machine;
  });
  state.machine = static_cast<std::uint32_t>(same_machine - recordings.begin());
}

std::uint32_t ProfileBuilder::add(const Sample& sample, std::uint64_t weight) {
  State& state = *state_;
  Profile& profile = state.profile;
  const ProfileRow row{state.event_id(*sample.event), state.thread_id(sample), state.stacks.intern(sample),
                       sample.notes, sample.stack_end};
  const std::uint32_t id = state.row_id(row);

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
  if (state.options.timeline) {
    profile.timeline.push_back({sample.origin.time_ns.value_or(0), weight, id, sample.origin.cpu});
  }
  return id;
}

void ProfileBuilder::count_filtered_out() { ++state_->profile.counts.filtered_out; }

void ProfileBuilder::update_totals(const RecordingTotals& totals) {
  RecordingTotals& sum = state_->profile.totals = state_->finished_totals;
  sum.lost += totals.lost;
  sum.throttles += totals.throttles;
  sum.skipped_guests += totals.skipped_guests;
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

}  // namespace regprof
