#pragma once

#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/build_id.h"
#include "model/capture_facts.h"
#include "model/event.h"
#include "model/label.h"
#include "model/time_account.h"
#include "perfdata/header/label_index.h"

namespace regprof {

/// The symbols of one file, as simpleperf embeds them in its recordings.
struct EmbeddedSymbols {
  enum class Kind : std::uint8_t { kernel, kernel_module, elf, dex, symbol_map, unknown };
  struct Symbol {
    /// For an ELF file, file offset = address - text_address + text_offset. For the other kinds it is the run-time
    /// address (kernel, symbol_map), the file offset (dex) or an address within the module (kernel_module).
    std::uint64_t address = 0;
    std::uint64_t size = 0;
    /// Possibly mangled.
    std::string name;
  };

  Kind kind = Kind::unknown;
  /// The lowest executable address of an ELF file.
  std::uint64_t text_address = 0;
  /// Where that is in the file. Old recordings lack it: there `text_address` is at the start of the mapping.
  std::optional<std::uint64_t> text_offset;
  /// In address order.
  std::vector<Symbol> symbols;
};

/// Events that the kernel scheduled together, as `-e {a,b}` asks.
struct RecordedGroup {
  /// Empty unless it was written as `name{a,b}`.
  std::string name;
  /// The index of its first event. The others follow it.
  std::uint32_t leader = 0;
  std::uint32_t size = 0;
};

/// One moment on the samples' clock and on the wall clock: perf's CLOCK_DATA.
struct ClockReference {
  /// Such as CLOCK_MONOTONIC.
  std::uint32_t clock_id = 0;
  std::uint64_t time_ns = 0;
  /// Since 1970.
  std::uint64_t date_ns = 0;

  [[nodiscard]] std::uint64_t date_of(std::uint64_t sample_time_ns) const {
    if (sample_time_ns < time_ns) return date_ns - std::min(date_ns, time_ns - sample_time_ns);
    return date_ns + std::min(~date_ns, sample_time_ns - time_ns);
  }
};

/// What a recording says about itself. A text is empty where the recording is silent.
struct RecordingInfo {
  /// A pipe can add events at any time, and those already here never move.
  std::deque<Event> events;
  /// In the order of their events.
  std::vector<RecordedGroup> groups;
  std::endian byte_order = std::endian::native;
  /// `uname -m`
  std::string machine;
  std::string hostname;
  std::string kernel_release;
  /// Such as "6.1.170" from perf, or "regprof 0.1.0".
  std::string recorder_version;
  std::vector<std::string> command_line;
  std::string cpu_description;
  std::uint32_t cpu_count = 0;
  /// None in perf's files unless they were made with -k, and in regprof's from before it wrote one.
  std::optional<ClockReference> clock;
  /// Of the first and the last sample. Only a finished file has them.
  std::optional<std::pair<std::uint64_t, std::uint64_t>> sample_times;
  /// By path, for the host's files and kernel.
  std::map<std::string, BuildId, std::less<>> build_ids;
  /// The formats of the tracepoint events, as perf stores them.
  ByteBuffer tracing_data;
  /// From simpleperf: symbols by path, and the text of /proc/kallsyms.
  std::map<std::string, EmbeddedSymbols, std::less<>> embedded_symbols;
  std::string embedded_kallsyms;

  /// Zero for another tool's file, else the version of what regprof adds to perf's format.
  std::uint32_t regprof_format = 0;
  /// From `record --label`.
  std::map<std::string, std::string> labels;
  /// Only a finished file has one.
  std::optional<LabelIndex> label_index;
  std::vector<RecordedVariable> variables;
  /// The names of the addresses that were hit. symbols/ writes and reads these bytes.
  ByteBuffer stored_names;
  CaptureFacts capture;
  /// None for another tool's file, and for a target whose time the kernel does not sum. It grows during a live session,
  /// and is not final before a pipe's or an unfinished file's last record.
  std::optional<TimeAccount> time;

  /// For each of the events' ids, its event's place in `events`. A reader fills it; a live session reads no counters,
  /// and leaves it empty.
  std::unordered_map<std::uint64_t, std::size_t> event_index_by_id;

  /// Null if the id is that of none of the events.
  [[nodiscard]] const Event* event_with_id(std::uint64_t id) const {
    const auto found = event_index_by_id.find(id);
    return found != event_index_by_id.end() ? &events[found->second] : nullptr;
  }
};

}  // namespace regprof
