#include "perfdata/read/recording_header.h"

#include "perfdata/read/input/recording_input.h"
#include "perfdata/read/metadata_reader.h"
#include "regprof/error.h"

namespace regprof {
namespace {

std::optional<RecordingInfo> read_finished_sections(const std::string& path, Diagnostics& diagnostics) {
  try {
    const RecordingInput input(path, diagnostics);
    const FileHeader& header = input.header();
    if (header.is_pipe_mode || header.features.none() || !header.data.in(input.bytes())) return std::nullopt;
    RecordingInfo info{.byte_order = header.order};
    EventTable events(info);
    ContainerFacts facts;
    MetadataReader metadata(input.name(), info, events, facts, diagnostics);
    metadata.read_events(header, input.bytes());
    metadata.read_features(header, input.bytes());
    return facts.is_complete ? std::optional(std::move(info)) : std::nullopt;
  } catch (const Error&) {
    // `open_recording` finds the same fault, and names the file.
    return std::nullopt;
  }
}

}  // namespace

RecordingInfo read_recording_header(const std::string& path) {
  Diagnostics silent;
  if (std::optional<RecordingInfo> info = read_finished_sections(path, silent)) return std::move(*info);
  return open_recording(path, silent)->info();
}

}  // namespace regprof
