#pragma once

#include <deque>
#include <memory>
#include <string>

#include "base/diagnostics.h"
#include "base/os/mapped_file.h"
#include "perfdata/header/file_header.h"
#include "perfdata/read/input/byte_stream.h"

namespace regprof {

/// A recording's bytes, after any gzip or zstd wrapper is removed: either mapped whole, or as a stream in pipe mode. A
/// stream in file mode is first copied to a scratch file, because the feature sections at its end are needed to read
/// its records. Errors do not name the file.
class RecordingInput {
 public:
  /// A file, a FIFO, a folder with a file called "data", or "-".
  RecordingInput(const std::string& path, Diagnostics& diagnostics);
  RecordingInput(Bytes bytes, std::string name, Diagnostics& diagnostics);

  /// Escaped for use in a message.
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const FileHeader& header() const { return header_; }
  /// The whole file, unless there is a stream.
  [[nodiscard]] Bytes bytes() const { return bytes_; }
  /// What follows the header, or null.
  [[nodiscard]] ByteStream* stream() const { return stream_.get(); }

  /// The records that thread `number` of `perf record --threads` wrote beside the file. None past the last.
  [[nodiscard]] std::optional<Bytes> map_thread_file(std::size_t number);

  /// Lets the kernel reclaim the pages of `bytes()` before `offset`. They can still be read afterwards.
  void release_before(std::uint64_t offset);

 private:
  void open_bytes(Bytes bytes);
  void open_stream(std::unique_ptr<ByteStream> stream);
  void spool(ByteStream& stream);
  Bytes map(int fd);

  std::string path_;
  std::string name_;
  Diagnostics& diagnostics_;
  std::deque<MappedFile> mappings_;
  /// The first bytes of each stream, which were read to identify its format and are replayed to its reader.
  std::deque<ByteBuffer> starts_;
  std::unique_ptr<ByteStream> stream_;
  Bytes bytes_;
  FileHeader header_;
  std::uint64_t released_ = 0;
};

}  // namespace regprof
