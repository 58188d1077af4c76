#include "perfdata/header/feature_sections.h"

#include <array>

#include "base/byte_reader.h"
#include "perfdata/header/private_section.h"
#include "perfdata/header/simpleperf.h"
#include "perfdata/header/tracing_data.h"
#include "perfdata/records/attr_codec.h"
#include "perfdata/records/perf_abi.h"
#include "perfdata/records/record_codec.h"

namespace regprof {
namespace {

constexpr std::string_view kKernelImageName = "[kernel.kallsyms]";
constexpr std::string_view kUnnamedGroup = "{anon_group}";

struct TextFeature {
  std::uint32_t bit;
  std::string RecordingInfo::* text;
};

constexpr auto kTextFeatures = std::to_array<TextFeature>({
    {feature::kHostname, &RecordingInfo::hostname},
    {feature::kKernelRelease, &RecordingInfo::kernel_release},
    {feature::kVersion, &RecordingInfo::recorder_version},
    {feature::kMachine, &RecordingInfo::machine},
    {feature::kCpuDescription, &RecordingInfo::cpu_description},
});

std::string_view read_feature_text(ByteReader& in) { return in.padded_string(in.u32()); }

void write_feature_text(std::string_view text, ByteWriter& out) {
  const std::size_t padded = (text.size() + 8) / 8 * 8;
  out.write(static_cast<std::uint32_t>(padded));
  out.bytes(bytes_of(text));
  out.zeros(padded - text.size());
}

void read_command_line(ByteReader& in, RecordingInfo& info) {
  info.command_line.clear();
  for (std::uint32_t count = in.u32(); count != 0; --count) {
    const std::string_view word = read_feature_text(in);
    if (!in.ok()) return;
    info.command_line.emplace_back(word);
  }
}

void write_command_line(const RecordingInfo& info, ByteWriter& out) {
  out.write(static_cast<std::uint32_t>(info.command_line.size()));
  for (const std::string& word : info.command_line) write_feature_text(word, out);
}

/// The descriptions are in the events' order, unless a tool has since dropped an event. Then they are matched by their
/// first id.
void read_event_descriptions(ByteReader& in, RecordingInfo& info) {
  std::map<std::uint64_t, Event*> by_first_id;
  for (Event& event : info.events) {
    if (!event.ids.empty()) by_first_id.emplace(event.ids.front(), &event);
  }
  const std::uint32_t count = in.u32();
  const std::uint32_t attr_bytes = in.u32();
  for (std::size_t index = 0; index < count && in.ok(); ++index) {
    in.skip(attr_bytes);
    const std::uint32_t id_count = in.u32();
    const std::string_view name = read_feature_text(in);
    const Words ids = in.words(id_count);
    const auto found = ids.empty() ? by_first_id.end() : by_first_id.find(ids[0]);
    Event* event = count == info.events.size() ? &info.events[index] : nullptr;
    if (found != by_first_id.end()) event = found->second;
    if (event != nullptr && !name.empty() && event->name != name) event->name = name;
  }
}

void write_event_descriptions(const RecordingInfo& info, ByteWriter& out) {
  out.write(static_cast<std::uint32_t>(info.events.size()));
  out.u32(kStoredAttrBytes);
  for (const Event& event : info.events) {
    encode_attr(event.attr, out);
    out.write(static_cast<std::uint32_t>(event.ids.size()));
    write_feature_text(event.name, out);
    out.words(Words(event.ids));
  }
}

/// A group that overlaps the one before it, or has events that the recording lacks, is left out: perf would refuse it.
void read_groups(ByteReader& in, RecordingInfo& info) {
  info.groups.clear();
  std::uint64_t first_free = 0;
  for (std::uint32_t count = in.u32(); count != 0 && in.ok(); --count) {
    const std::string_view name = read_feature_text(in);
    RecordedGroup group{.name = std::string(name == kUnnamedGroup ? "" : name), .leader = in.u32(), .size = in.u32()};
    const std::uint64_t end = std::uint64_t{group.leader} + group.size;
    if (!in.ok() || group.size < 2 || group.leader < first_free || end > info.events.size()) continue;
    first_free = end;
    info.groups.push_back(std::move(group));
  }
}

void write_groups(const RecordingInfo& info, ByteWriter& out) {
  out.write(static_cast<std::uint32_t>(info.groups.size()));
  for (const RecordedGroup& group : info.groups) {
    write_feature_text(group.name.empty() ? kUnnamedGroup : group.name, out);
    out.u32(group.leader);
    out.u32(group.size);
  }
}

/// The entries are BUILD_ID records, but for their type, which is not filled in.
void read_build_ids(ByteReader& in, RecordingInfo& info) {
  const Event no_event;
  ByteBuffer entry;
  // For some months of 2010 the entries had no pid, which shows in where the kernel's name starts.
  const bool lacks_pid = text_of(in.rest()).find(kKernelImageName) == 32;
  while (!in.at_end()) {
    in.skip(4);
    const std::uint16_t misc = in.u16();
    const std::uint16_t size = in.u16();
    if (size < sizeof(perf_event_header)) return in.fail();
    entry.clear();
    ByteWriter out(entry, in.order());
    out.u32(record_type::kBuildId);
    out.u16(misc);
    out.u16(size);
    out.zeros(lacks_pid ? 4 : 0);
    out.bytes(in.bytes(size - sizeof(perf_event_header)));
    const std::optional<BuildIdRecord> file = host_build_id(decode_record(entry, no_event, in.order()));
    if (file) info.build_ids.try_emplace(std::string(file->path), file->build_id);
  }
}

void write_build_ids(const RecordingInfo& info, ByteWriter& out) {
  const Event no_event;
  for (const auto& [path, id] : info.build_ids) {
    const bool is_kernel = (path.starts_with('[') && !path.starts_with("[vdso")) || path.ends_with(".ko") ||
                           path.find(".ko.") != std::string::npos;
    encode_record({.body = BuildIdRecord{path, id, is_kernel ? Mode::kernel : Mode::user}}, no_event, out);
  }
}

constexpr std::uint32_t kClockDataVersion = 1;

void read_clock_data(ByteReader& in, RecordingInfo& info) {
  if (in.u32() != kClockDataVersion) return;
  ClockReference clock{.clock_id = in.u32()};
  clock.date_ns = in.u64();
  clock.time_ns = in.u64();
  if (in.ok()) info.clock = clock;
}

void write_clock_data(const RecordingInfo& info, ByteWriter& out) {
  out.u32(kClockDataVersion);
  out.u32(info.clock->clock_id);
  out.u64(info.clock->date_ns);
  out.u64(info.clock->time_ns);
}

/// perf writes zeros where it has not looked.
void read_sample_times(ByteReader& in, RecordingInfo& info) {
  const std::pair times{in.u64(), in.u64()};
  if (in.ok() && times.second != 0 && times.first <= times.second) info.sample_times = times;
}

void write_sample_times(const RecordingInfo& info, ByteWriter& out) {
  out.u64(info.sample_times->first);
  out.u64(info.sample_times->second);
}

}  // namespace

FeatureSections encode_features(const RecordingInfo& info, std::endian order) {
  FeatureSections sections;
  const auto add = [&](std::uint32_t bit, bool is_known, auto write) {
    if (!is_known) return;
    ByteWriter out(sections[bit], order);
    write(info, out);
  };
  for (const TextFeature& entry : kTextFeatures) {
    const std::string& text = info.*entry.text;
    add(entry.bit, !text.empty(), [&](const RecordingInfo&, ByteWriter& out) { write_feature_text(text, out); });
  }
  add(feature::kCpuCount, info.cpu_count != 0, [&](const RecordingInfo&, ByteWriter& out) {
    out.u32(info.cpu_count);  // Present,
    out.u32(info.cpu_count);  // and online.
  });
  add(feature::kCommandLine, !info.command_line.empty(), write_command_line);
  add(feature::kEventDescriptions, true, write_event_descriptions);
  add(feature::kGroupDescriptions, !info.groups.empty(), write_groups);
  // The section is empty. Its bit makes `perf report` show branches.
  const auto has_branches = [](const Event& event) { return event.samples(PERF_SAMPLE_BRANCH_STACK); };
  if (std::ranges::any_of(info.events, has_branches)) sections[feature::kBranchStack] = {};
  add(feature::kClockData, info.clock.has_value(), write_clock_data);
  add(feature::kSampleTimes, info.sample_times.has_value(), write_sample_times);
  add(feature::kBuildId, !info.build_ids.empty(), write_build_ids);
  add(feature::kRegprof, info.regprof_format != 0, encode_private_section);
  ByteBuffer tracing_data = tracing_data_that_perf_accepts(info);
  if (!tracing_data.empty()) sections[feature::kTracingData] = std::move(tracing_data);
  return sections;
}

bool decode_feature(std::uint32_t bit, Bytes section, RecordingInfo& info) {
  // perf leaves a section empty when it has nothing to say.
  if (section.empty()) return true;
  ByteReader in(section, info.byte_order);
  for (const TextFeature& entry : kTextFeatures) {
    if (entry.bit == bit) info.*entry.text = read_feature_text(in);
  }
  switch (bit) {
    case feature::kBuildId: read_build_ids(in, info); break;
    case feature::kCpuCount: info.cpu_count = in.u32(); break;
    case feature::kCommandLine: read_command_line(in, info); break;
    case feature::kEventDescriptions: read_event_descriptions(in, info); break;
    case feature::kGroupDescriptions: read_groups(in, info); break;
    case feature::kClockData: read_clock_data(in, info); break;
    case feature::kSampleTimes: read_sample_times(in, info); break;
    case feature::kSimpleperfFiles: return decode_simpleperf_files(section, info);
    case feature::kSimpleperfFiles2: return decode_simpleperf_files2(section, info);
    case feature::kSimpleperfMetaInfo: return decode_simpleperf_meta_info(section, info);
    case feature::kRegprof: return decode_private_section(section, info);
    default: break;
  }
  return in.ok();
}

std::optional<BuildIdRecord> host_build_id(const Record& record) {
  BuildIdRecord file;
  if (const auto* stated = std::get_if<BuildIdRecord>(&record.body)) file = *stated;
  if (const auto* mmap = std::get_if<MmapRecord>(&record.body)) {
    // The kernel's mapping is named after the symbol at its start, as in "[kernel.kallsyms]_text".
    file = {mmap->path.starts_with(kKernelImageName) ? kKernelImageName : mmap->path, mmap->build_id, mmap->mode};
  }
  if (file.build_id == BuildId() || is_guest(file.mode)) return std::nullopt;
  return file;
}

}  // namespace regprof
