#include "profile/build/profile_builder.h"

#include <algorithm>

#include "model/sample_span.h"
#include "profile/build/add_profile.h"
#include "profile/build/stack_interner.h"
#include "profile/next_id.h"
#include "query/call_fields.h"
#include "query/event_measure.h"

namespace regprof {
namespace {

ProfileEvent describe_event(const Event& event, const RecordingInfo& info, const BuildOptions& options) {
  Measure measure = measure_of(event, info, options.chosen_events);
  if (!options.custom_unit.empty()) {
    const bool is_time = info.capture.times_calls && call_field_named(options.custom_unit) == CallField::duration;
    measure.unit = is_time ? Unit::nanoseconds : Unit::custom;
    measure.unit_name = is_time ? unit_info(measure.unit).name : options.custom_unit;
    measure.traits.is_duration = false;
  }
  return {.name = event.name,
          .measure = std::move(measure),
          .frequency = event.attr.freq != 0 ? event.attr.sample_freq : 0,
          .period = event.attr.freq != 0 ? 0 : event.attr.sample_period};
}

void count_sample(SampleCounts& counts, const Sample& sample) {
  ++counts.samples;
  ++counts.modes.at(static_cast<std::size_t>(sample.mode));
  ++counts.stack_ends.at(static_cast<std::size_t>(sample.stack_end));
  for (std::size_t note = 0; note < counts.notes.size(); ++note) {
    if (sample.notes.has(static_cast<Note>(note))) ++counts.notes[note];
  }
}

}  // namespace

struct ProfileBuilder::State {
  explicit State(BuildOptions build_options)
      : options(std::move(build_options)),
        profile{.has_addresses = options.addresses, .has_timeline = options.timeline} {}

  BuildOptions options;
  Profile profile;
  ProfileTables tables{profile};
  StackInterner stacks{profile, tables, options.folding};
  RecordingTotals finished_totals;
  const RecordingInfo* info = nullptr;
  /// The first recording from the same machine as this one. Thread ids mean nothing across machines.
  std::uint32_t machine = 0;
  /// By Event::index.
  std::vector<EventId> stream_events;
  /// By Event::index: the weight that this recording has added.
  std::vector<std::uint64_t> stream_weights;
  ThreadId last_thread = 0;
  /// By ThreadId: the labels of its last sample.
  std::vector<LabelSetId> thread_labels;

  /// A pipe can announce events at any time.
  void learn_events() {
    while (stream_events.size() < info->events.size()) {
      const Event& event = info->events[stream_events.size()];
      stream_events.push_back(event.has_measure() ? intern_event(event) : UINT32_MAX);
      stream_weights.push_back(0);
    }
  }

  EventId intern_event(const Event& event) { return tables.event_id(describe_event(event, *info, options)); }

  EventId event_id(const Event& event) {
    if (event.index >= stream_events.size()) learn_events();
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

  /// A thread's labels change far more rarely than it is sampled, and comparing them is cheaper than hashing them.
  LabelSetId label_set_id(ThreadId thread, Labels labels) {
    if (labels.empty()) return kNoLabels;
    thread_labels.resize(profile.threads.size(), kNoLabels);
    LabelSetId& last = thread_labels[thread];
    const auto label_of = [&](LabelId id) { return Label{profile.labels[id].key, profile.labels[id].value}; };
    if (!std::ranges::equal(profile.label_sets[last], labels, {}, label_of)) last = tables.label_set_id(labels);
    return last;
  }

  RowKey row_key(const Sample& sample, StackInterner::Stacks sample_stacks) {
    const ThreadId thread = thread_id(sample);
    return {.event = event_id(*sample.event),
            .thread = thread,
            .stack = sample_stacks.shown,
            .doubted_natives = sample_stacks.doubted_natives,
            .labels = label_set_id(thread, sample.labels),
            .notes = sample.notes,
            .end = sample.stack_end,
            .is_nameless_by_folding = sample_stacks.is_nameless_by_folding};
  }

  void add_unsampled_row(EventId event, std::uint64_t weight) {
    const SourceLine line{tables.function_id({.name = std::string(kUnsampledName)})};
    const std::uint32_t row =
        tables.row_id({.event = event,
                       .thread = tables.thread_id(machine, {}, {}, kUnsampledName),
                       .stack = tables.stack_id(kEmptyStack, tables.frame_id({.mode = Mode::unknown}, {&line, 1})),
                       .end = StackEnd::root});
    profile.rows[row].amount += {0, weight};
    profile.events[event].total += {0, weight};
    profile.events[event].unsampled_weight += weight;
    if (profile.has_timeline)
      profile.timeline.push_back({profile.recordings.back().last_time_ns.value_or(0), weight, row});
  }

  void copy_description() {
    ProfileRecording& recording = profile.recordings.back();
    recording.hostname = info->hostname;
    recording.machine = info->machine;
    recording.kernel_release = info->kernel_release;
    recording.command_line = info->command_line;
    recording.labels = info->labels;
    recording.capture = info->capture;
    recording.time = info->time;
    if (info->clock && recording.first_time_ns && recording.last_time_ns) {
      recording.first_date_ns = info->clock->date_of(*recording.first_time_ns);
      recording.last_date_ns = info->clock->date_of(*recording.last_time_ns);
    }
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
  state.stream_weights.clear();
  state.stacks.forget_stream();
  state.machine = state.tables.machine_of(next_id(recordings) - 1);
}

std::uint32_t ProfileBuilder::add(const Sample& sample, std::uint64_t weight) {
  const StackInterner::Stacks stacks = state_->stacks.intern(sample);
  const RowKey key = state_->row_key(sample, stacks);
  return add_to_row(state_->tables.row_id(key), sample, weight);
}

std::uint32_t ProfileBuilder::add_with_stack_of(std::uint32_t row, const Sample& sample, std::uint64_t weight) {
  const RowKey& known = state_->profile.rows[row];
  const RowKey key = state_->row_key(sample, {known.stack, known.doubted_natives, known.is_nameless_by_folding});
  return add_to_row(key == known ? row : state_->tables.row_id(key), sample, weight);
}

std::uint32_t ProfileBuilder::add_to_row(std::uint32_t id, const Sample& sample, std::uint64_t weight) {
  State& state = *state_;
  Profile& profile = state.profile;
  ProfileEvent& event = profile.events[profile.rows[id].event];
  profile.rows[id].amount += {1, weight};
  event.total += {1, weight};
  event.squared_weights += absl::uint128(weight) * weight;
  state.stream_weights[sample.event->index] += weight;
  count_sample(profile.counts, sample);
  // With another weight, the members' measures are no longer what they counted.
  if (state.options.custom_unit.empty()) {
    for (const GroupMember& member : sample.group_members) {
      state.tables.member_count(id, state.event_id(*member.event)).amount += {member.weight, weight};
    }
  }
  if (const auto time = sample.origin.time_ns) {
    ProfileRecording& recording = profile.recordings.back();
    const std::uint64_t start = span_start_ns(*time, sample.weight, sample.event->traits());
    recording.first_time_ns = std::min(start, recording.first_time_ns.value_or(start));
    recording.last_time_ns = std::max(*time, recording.last_time_ns.value_or(*time));
  }
  if (profile.has_timeline) {
    profile.timeline.push_back({sample.origin.time_ns.value_or(0), weight, id, sample.origin.cpu,
                                sample.raw != nullptr ? sample.raw->held_until_ns : 0});
  }
  return id;
}

bool ProfileBuilder::add_unsampled_time() {
  State& state = *state_;
  Profile& profile = state.profile;
  state.learn_events();
  const auto follows_time = [&](EventId id) {
    return id != UINT32_MAX && profile.events[id].measure.traits.is_statistical &&
           profile.events[id].measure.follows_time();
  };
  const auto event = std::ranges::find_if(state.stream_events, follows_time);
  if (!state.info->time || state.info->capture.is_filtered || event == state.stream_events.end()) return false;

  const TimeAccount& time = *state.info->time;
  const Measure& measure = profile.events[*event].measure;
  std::uint64_t sampled_weight = 0;
  for (std::size_t index = 0; index < state.stream_events.size(); ++index) {
    const EventId id = state.stream_events[index];
    if (follows_time(id) && profile.events[id].measure == measure) sampled_weight += state.stream_weights[index];
  }
  // The filter has chosen another event.
  if (sampled_weight == 0 && time.sampled_ns != 0) return true;
  const double weight_per_ns =
      static_cast<double>(sampled_weight) / std::max(static_cast<double>(time.sampled_ns), 1.0);
  const std::uint64_t weight =
      measure.unit == Unit::nanoseconds
          ? time.unsampled_ns()
          : static_cast<std::uint64_t>(std::min(weight_per_ns * static_cast<double>(time.unsampled_ns()), 0x1p63));
  if (weight != 0) state.add_unsampled_row(*event, weight);
  return true;
}

void ProfileBuilder::add(const Profile& more) {
  add_profile(more, state_->profile, state_->tables);
  state_->finished_totals = state_->profile.totals;
}

void ProfileBuilder::update_totals(const RecordingTotals& totals) {
  state_->profile.totals = state_->finished_totals;
  state_->profile.totals += totals;
  state_->profile.recordings.back().time = state_->info->time;
}

void ProfileBuilder::end_recording(const RecordingTotals& totals) {
  State& state = *state_;
  state.learn_events();
  state.copy_description();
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
