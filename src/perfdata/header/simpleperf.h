#pragma once

// What Android's simpleperf adds to perf's container.

#include <string_view>
#include <vector>

#include "perfdata/header/recording_info.h"

namespace regprof {

/// The `file` and `file2` features. False if the section is damaged.
bool decode_simpleperf_files(Bytes section, RecordingInfo& info);
bool decode_simpleperf_files2(Bytes section, RecordingInfo& info);

/// The `meta_info` feature: the version, and the names of the events.
bool decode_simpleperf_meta_info(Bytes section, RecordingInfo& info);

/// Before those features existed, a DSO record named each file and SYMBOL records referred to it.
class SimpleperfSymbolRecords {
 public:
  void add_file(Bytes body, RecordingInfo& info);
  void add_symbol(Bytes body, std::endian order);

 private:
  std::map<std::uint64_t, EmbeddedSymbols*> files_;
};

}  // namespace regprof
