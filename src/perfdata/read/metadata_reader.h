#pragma once

#include <map>
#include <string>

#include "base/byte_reader.h"
#include "base/diagnostics.h"
#include "perfdata/header/file_header.h"
#include "perfdata/header/simpleperf.h"
#include "perfdata/read/event_table.h"
#include "perfdata/read/input/record_framer.h"
#include "perfdata/read/recording_reader.h"

namespace regprof {

/// Gathers what a recording says about itself: from the sections of a file, and from the records that stand in for
/// them in a pipe. Errors name the cause, but not the file.
class MetadataReader {
 public:
  /// `name` is the file's, for warnings.
  MetadataReader(std::string name, RecordingInfo& info, EventTable& events, ContainerFacts& facts,
                 Diagnostics& diagnostics)
      : name_(std::move(name)), info_(info), events_(events), facts_(facts), diagnostics_(diagnostics) {}

  void read_events(const FileHeader& header, Bytes file);
  /// Returns the sections. Those that a cut has taken are left out, with a warning.
  std::map<std::uint32_t, Bytes> read_features(const FileHeader& header, Bytes file);

  /// Any record that a recorder wrote, as opposed to the kernel.
  void read_record(const StoredRecord& record);

 private:
  void add_event(Bytes attr, Words ids);
  void warn_of_unknown_bits(const Event& event);
  void read_attr_record(const StoredRecord& record);
  void read_feature(std::uint32_t bit, Bytes section);
  void read_feature_piece(Bytes record);
  void read_tracing_data(Bytes data);
  void read_event_type(ByteReader& entry);
  void read_event_update(ByteReader& body);
  void read_simpleperf_record(std::uint32_t type, ByteReader& body);
  void append_piece(Bytes piece);
  void name_tracepoint(Event& event) const;

  std::string name_;
  RecordingInfo& info_;
  EventTable& events_;
  ContainerFacts& facts_;
  Diagnostics& diagnostics_;

  std::map<std::uint64_t, std::string> tracepoint_names_;
  /// A pipe can describe its events before it declares them.
  ByteBuffer early_descriptions_;
  /// What has come of a feature section or of a simpleperf record that is split over several records.
  ByteBuffer pieces_;
  /// In a finished file the copies of the sections among the records are out of date.
  std::bitset<feature::kCount> final_features_;
  SimpleperfSymbolRecords symbol_records_;
};

}  // namespace regprof
