#pragma once

// RecordingInfo::tracing_data: copies of the tracefs files that say how to read a tracepoint's raw bytes.

#include <optional>
#include <string_view>
#include <vector>

#include "base/bytes.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

struct TracepointFormat {
  std::string_view system;
  /// The tracepoint's `format` file.
  std::string_view text;

  [[nodiscard]] std::string_view name() const;
  /// Its events have this as their `config`.
  [[nodiscard]] std::optional<std::uint64_t> id() const;
};

/// The views point into the bytes that were decoded.
struct TracingData {
  std::endian byte_order = std::endian::native;
  std::uint8_t long_bytes = sizeof(long);
  std::uint32_t page_bytes = 0;
  std::string_view header_page;
  std::string_view header_event;
  std::vector<TracepointFormat> formats;
};

/// Of damaged data, the formats before the damage.
[[nodiscard]] TracingData decode_tracing_data(Bytes bytes);
[[nodiscard]] ByteBuffer encode_tracing_data(const TracingData& data);

/// perf refuses a whole file if one tracepoint lacks a format, and simpleperf stores none for those whose fields it
/// does not sample. This is the recording's tracing data with a format of no fields for each of them.
[[nodiscard]] ByteBuffer tracing_data_that_perf_accepts(const RecordingInfo& info);

}  // namespace regprof
