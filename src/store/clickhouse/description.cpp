#include "store/clickhouse/description.h"

#include "store/clickhouse/row_binary.h"

namespace regprof::store {
namespace {

void encode_event(const ProfileEvent& event, RowWriter& out) {
  const Measure& measure = event.measure;
  const MeasureTraits& traits = measure.traits;
  out.add(event.name, measure.name, measure.unit, measure.unit_name, traits.is_statistical, traits.is_duration,
          traits.is_waiting, traits.is_at_entry, event.frequency, event.period, event.mixed_rates);
}

ProfileEvent decode_event(RowReader& in) {
  ProfileEvent event;
  Measure& measure = event.measure;
  MeasureTraits& traits = measure.traits;
  in.read(event.name, measure.name);
  measure.unit = in.next_enum(kUnits.size(), Unit::events);
  in.read(measure.unit_name, traits.is_statistical, traits.is_duration, traits.is_waiting, traits.is_at_entry,
          event.frequency, event.period, event.mixed_rates);
  return event;
}

void encode_capture(const CaptureFacts& facts, RowWriter& out) {
  out.add(facts.bpf, facts.timers, facts.left_out, facts.is_root, facts.uses_hardware_counter, facts.is_filtered,
          facts.times_calls, facts.period_ns, facts.stack_limit_bytes, facts.first_rate_limit, facts.last_rate_limit,
          std::vector(facts.unreadable_files.begin(), facts.unreadable_files.end()));
}

CaptureFacts decode_capture(RowReader& in) {
  CaptureFacts facts;
  facts.bpf = in.next_enum(BpfUse::unavailable, BpfUse::unknown);
  facts.timers = in.next_enum(TimerSharing::reads_counters, TimerSharing::unknown);
  facts.left_out = in.next_enum(LeftOutCode::user, LeftOutCode::none);
  in.read(facts.is_root, facts.uses_hardware_counter, facts.is_filtered, facts.times_calls, facts.period_ns,
          facts.stack_limit_bytes, facts.first_rate_limit, facts.last_rate_limit);
  for (std::string& path : in.next<std::vector<std::string>>()) facts.unreadable_files.insert(std::move(path));
  return facts;
}

}  // namespace

std::string encode_description(const ProfileRecording& recording, std::span<const ProfileEvent> events) {
  RowWriter out;
  out.add(recording.machine, recording.kernel_release, recording.command_line, recording.made_by_regprof,
          recording.stack_dump_bytes, recording.time.has_value());
  encode_capture(recording.capture, out);
  out.add(static_cast<std::uint32_t>(recording.labels.size()));
  for (const auto& [key, value] : recording.labels) out.add(key, value);
  out.add(static_cast<std::uint32_t>(events.size()));
  for (const ProfileEvent& event : events) encode_event(event, out);
  return std::string(text_of(out.bytes()));
}

std::optional<RecordingDescription> decode_description(std::string_view bytes) {
  RowReader in(bytes);
  RecordingDescription description;
  ProfileRecording& recording = description.recording;
  in.read(recording.machine, recording.kernel_release, recording.command_line, recording.made_by_regprof,
          recording.stack_dump_bytes);
  if (in.next<bool>()) recording.time = TimeAccount{};
  recording.capture = decode_capture(in);
  for (auto left = in.next<std::uint32_t>(); left != 0 && in.ok(); --left) {
    const auto key = in.next<std::string>();
    in.read(recording.labels[key]);
  }
  for (auto left = in.next<std::uint32_t>(); left != 0 && in.ok(); --left)
    description.events.push_back(decode_event(in));
  return in.ok() ? std::optional(std::move(description)) : std::nullopt;
}

ContentId stored_event_id(const ProfileEvent& event) {
  RowWriter out;
  encode_event(event, out);
  return content_id(out.bytes());
}

}  // namespace regprof::store
