#pragma once

#include "base/text/json_writer.h"
#include "model/sample.h"
#include "script/tracepoint_decoder.h"

namespace regprof {

/// Prints each sample of one stream as a line of JSON.
class JsonlScript {
 public:
  JsonlScript(const RecordingInfo& info, Sink& out, Diagnostics& diagnostics)
      : info_(info), json_(out), tracepoints_(info, diagnostics) {}

  void write(const Sample& sample);

 private:
  /// The members that are the same wherever one function of a location occurs, encoded once.
  struct EncodedPlace {
    std::string function_and_module;
    std::string build_id_and_source;
  };

  /// One for each function of the location's chain.
  const std::vector<EncodedPlace>& encoded_places(const Location& location);
  void write_place(const Frame& frame, const Location& location, std::size_t depth);
  void write_frames(std::span<const Frame> frames, std::span<const Location* const> locations);
  void write_wait(const Sample& sample);
  void write_branches(const Sample& sample);
  void write_counters(const Sample& sample);
  void write_tracepoint(const Sample& sample);

  const RecordingInfo& info_;
  JsonWriter json_;
  TracepointDecoder tracepoints_;
  /// By Location::id.
  std::vector<std::vector<EncodedPlace>> locations_;
};

}  // namespace regprof
