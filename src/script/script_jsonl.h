#pragma once

#include "base/os/sink.h"
#include "model/sample.h"
#include "script/tracepoint_decoder.h"

namespace regprof {

/// Prints each sample of one stream as a line of JSON.
class JsonlScript {
 public:
  JsonlScript(const RecordingInfo& info, Sink& out, Diagnostics& diagnostics)
      : info_(info), out_(out), tracepoints_(info, diagnostics) {}

  void write(const Sample& sample);

 private:
  /// The members that are the same wherever a location occurs, escaped once.
  struct LocationText {
    std::string module;
    std::string build_id;
    struct Source {
      std::string function;
      std::string file_and_line;
    };
    std::vector<Source> chain;
  };

  const LocationText& text_of(const Location& location);
  void write_place(const Frame& frame, const Location& location, std::size_t depth);
  void write_frames(const Sample& sample);
  void write_branches(const Sample& sample);
  void write_counters(const Sample& sample);
  void write_tracepoint(const Sample& sample);

  const RecordingInfo& info_;
  Sink& out_;
  TracepointDecoder tracepoints_;
  /// By Location::id.
  std::vector<LocationText> locations_;
};

}  // namespace regprof
