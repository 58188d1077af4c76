#pragma once

// What regprof adds to perf's container. docs/file-format.md has the layouts.

#include <optional>
#include <vector>

#include "base/byte_writer.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// Feature 200.
void encode_private_section(const RecordingInfo& info, ByteWriter& out);
/// Only the entries that change during a recording. A reader takes them in the same way.
void encode_private_update(const RecordingInfo& info, ByteWriter& out);
/// Into `info`, which has its events. False if it is damaged. Throws Error if a newer regprof wrote it.
bool decode_private_section(Bytes section, RecordingInfo& info);

/// A piece of a feature section that travels among the records, so that it is there before the file is finished. It
/// is the body of a FINISHED_ROUND record, which is the one place where every version of perf ignores what it finds.
struct FeaturePiece {
  std::uint32_t feature = 0;
  bool is_last = true;
  Bytes bytes;
};

/// As many records as `section` needs.
void encode_feature_pieces(std::uint32_t feature, Bytes section, ByteWriter& out);
/// None for a plain FINISHED_ROUND record.
[[nodiscard]] std::optional<FeaturePiece> decode_feature_piece(Bytes record, std::endian order);

}  // namespace regprof
