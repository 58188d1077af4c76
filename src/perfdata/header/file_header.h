#pragma once

#include <bitset>
#include <optional>

#include "base/byte_writer.h"
#include "perfdata/records/perf_abi.h"

namespace regprof {

struct FileSection {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;

  /// None unless all of it lies in `file`.
  [[nodiscard]] std::optional<Bytes> in(Bytes file) const {
    if (offset > file.size() || size > file.size() - offset) return std::nullopt;
    return file.subspan(offset, size);
  }
};

/// The start of a perf.data file. In pipe mode only `order` is set, and records follow at once.
struct FileHeader {
  static constexpr std::size_t kPipeBytes = 16;
  static constexpr std::size_t kFileBytes = 104;

  std::endian order = std::endian::native;
  bool is_pipe_mode = false;
  /// The size of one entry of `attrs`: an attr, and the FileSection of its ids.
  std::uint64_t attr_entry_bytes = 0;
  FileSection attrs;
  /// Its size stays zero until the recorder finishes.
  FileSection data;
  /// The names of events, in files from before 2013.
  FileSection event_types;
  /// A table of one section for each set bit follows the data.
  std::bitset<feature::kCount> features;
};

/// Reads only the byte order and the mode, from a file's first kPipeBytes. If it is no recording, the Error says what
/// kind of file it is.
[[nodiscard]] FileHeader identify_recording(Bytes start);
/// Throws Error.
[[nodiscard]] FileHeader decode_file_header(Bytes file);
void encode_file_header(const FileHeader& header, ByteWriter& out);

}  // namespace regprof
