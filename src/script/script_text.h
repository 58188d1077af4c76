#pragma once

#include "base/diagnostics.h"
#include "base/os/sink.h"
#include "model/sample.h"
#include "script/script_fields.h"
#include "script/tracepoint_decoder.h"

namespace regprof {

struct TextScriptOptions {
  FieldChoice fields;
  bool nanoseconds = false;
  /// One line for each sample, with its leaf alone.
  bool hide_stacks = false;
  /// Times count from the first sample.
  bool relative_times = false;
  /// Counted from the leaf, without inlined calls.
  std::uint64_t most_frames = UINT64_MAX;
  /// The columns of a frame's line, to which its function's name is shortened. Zero for no limit.
  std::uint64_t width = 0;
};

/// Prints each sample of one stream as `perf script` 6.1 does, with the same spacing, since importers match on that.
class TextScript {
 public:
  TextScript(const TextScriptOptions& options, const RecordingInfo& info, Sink& out, Diagnostics& diagnostics)
      : options_(options), info_(info), out_(out), diagnostics_(diagnostics), tracepoints_(info_, diagnostics) {}

  void write(const Sample& sample);

 private:
  struct LocationText {
    std::string module;
    /// One for each of the location's chain.
    std::vector<std::string> functions;
  };

  void learn_events();
  const LocationText& text_of(const Location& location);
  void write_header(const Sample& sample, bool shows_stack);
  void write_trace(const Sample& sample);
  void write_memory_fields(const Sample& sample);
  void write_function(const Frame& frame, const Location& location, std::size_t depth, bool with_offset);
  void write_place(const Frame& frame, const Location& location, std::size_t depth);
  void write_stack(const Sample& sample);
  void write_leaf(const Sample& sample);
  void write_branches(const Sample& sample);
  void write_label_comments(const Sample& sample);
  void write_trailing_fields(const Sample& sample);
  [[nodiscard]] bool shows(ScriptField field) const { return fields_.has(field); }

  const TextScriptOptions& options_;
  const RecordingInfo& info_;
  Sink& out_;
  Diagnostics& diagnostics_;
  TracepointDecoder tracepoints_;
  /// By Event::index, once the event has had a sample.
  std::vector<std::optional<ScriptFields>> fields_by_event_;
  /// The current sample's.
  ScriptFields fields_;
  std::size_t event_name_width_ = 0;
  std::optional<std::uint64_t> first_time_ns_;
  /// By Location::id.
  std::vector<LocationText> locations_;
};

/// The comment lines of `perf script --header` that the recording has the facts for.
void write_script_header(const RecordingInfo& info, Sink& out);

}  // namespace regprof
