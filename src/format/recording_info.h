#pragma once

#include <bit>
#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/build_id.h"
#include "format/event.h"

namespace regprof {

/// What a recording says about itself. A text is empty where the recording is silent.
struct RecordingInfo {
  /// A pipe can add events at any time, and those already here never move.
  std::deque<Event> events;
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
  /// By path, for the host's files and kernel.
  std::map<std::string, BuildId, std::less<>> build_ids;
  /// The formats of the tracepoint events, as perf stores them.
  ByteBuffer tracing_data;

  /// Zero for another tool's file, else the version of what regprof adds to perf's format.
  std::uint32_t regprof_format = 0;
  /// From `record --label`.
  std::map<std::string, std::string> labels;
  /// The names of the addresses that were hit. symbols/ writes and reads these bytes.
  ByteBuffer stored_names;
};

}  // namespace regprof
