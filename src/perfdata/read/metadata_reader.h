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
  /// Returns the feature sections by bit. Those that a truncated file has lost are left out, with a warning.
  std::map<std::uint32_t, Bytes> read_features(const FileHeader& header, Bytes file);

  /// Takes a record that the recording tool wrote, as opposed to one from the kernel.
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
  /// In a pipe the EVENT_DESC feature can come before the ATTR records. It waits here until they have come.
  ByteBuffer early_descriptions_;
  /// The pieces so far of a feature section or a simpleperf record that is split over several records.
  ByteBuffer pieces_;
  /// The features that were read from a finished file's sections. Their copies among the records are older, and are
  /// ignored.
  std::bitset<feature::kCount> final_features_;
  SimpleperfSymbolRecords symbol_records_;
};

}  // namespace regprof
