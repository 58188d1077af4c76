#pragma once

// The feature sections that say something about the machine and the files, read and written.

#include <map>

#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"

namespace regprof {

/// By feature bit.
using FeatureSections = std::map<std::uint32_t, ByteBuffer>;

/// A section for each thing that `info` knows.
[[nodiscard]] FeatureSections encode_features(const RecordingInfo& info, std::endian order);

/// Decodes a section into `info`, which can rename its events. False if the section is damaged, and true for one that
/// regprof ignores.
bool decode_feature(std::uint32_t bit, Bytes section, RecordingInfo& info);

/// The build id that a record gives for one of the host's files, if it gives one.
[[nodiscard]] std::optional<BuildIdRecord> host_build_id(const Record& record);

}  // namespace regprof
