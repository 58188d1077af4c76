#pragma once

#include <nlohmann/json.hpp>

#include "perfdata/write/recording_writer.h"
#include "support/subprocess.h"

namespace regprof::test {

inline constexpr std::uint64_t kMillisecond = 1'000'000;
inline constexpr std::uint64_t kSecond = 1'000'000'000;

/// A recording of cpu-clock whose samples a test dictates.
class MadeFile {
 public:
  MadeFile(const std::string& path, std::optional<ClockReference> clock)
      : info_{.events = {clock_event()}, .clock = clock},
        writer_(OutputFile(path, OutputFile::Kind::recording), info_) {}

  void name(std::uint32_t pid, std::string_view comm, std::string_view labels = {}) {
    writer_.write({.origin = {pid, pid, 0, time_ns_},
                   .body = CommRecord{.pid = pid, .tid = pid, .name = comm, .process_labels = labels}});
  }
  void sample(std::uint32_t pid, std::uint32_t cpu, std::uint64_t time_ns) {
    time_ns_ = time_ns;
    writer_.write({.body = RawSample{.misc = PERF_RECORD_MISC_USER,
                                     .ip = 0x1000,
                                     .pid = pid,
                                     .tid = pid,
                                     .time_ns = time_ns,
                                     .cpu = cpu,
                                     .period = kMillisecond}});
  }
  void flush() { writer_.flush(); }
  void finish() { writer_.finish(info_); }

 private:
  static Event clock_event() {
    Event event{.name = "cpu-clock"};
    event.attr.type = PERF_TYPE_SOFTWARE;
    event.attr.config = PERF_COUNT_SW_CPU_CLOCK;
    event.attr.sample_period = kMillisecond;
    event.attr.sample_id_all = 1;
    event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD;
    return event;
  }

  RecordingInfo info_;
  RecordingWriter writer_;
  std::uint64_t time_ns_ = 0;
};

/// By name, one field of the rows of `report --json`.
inline std::map<std::string, std::uint64_t> report_rows(Arguments arguments, const std::string& field) {
  arguments.insert(arguments.begin(), {"report", "--json"});
  const auto report = nlohmann::json::parse(regprof_output(arguments));
  std::map<std::string, std::uint64_t> rows;
  for (const auto& entry : report["events"].at(0)["entries"]) rows[entry["name"]] += entry[field].get<std::uint64_t>();
  return rows;
}

}  // namespace regprof::test
