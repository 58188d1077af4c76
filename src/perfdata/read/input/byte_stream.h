#pragma once

#include <memory>
#include <string>

#include "base/os/file.h"

namespace regprof {

namespace limits {
/// Compressed input may grow by this factor, once it is past the allowance. Stack dumps reach a few hundred.
inline constexpr std::uint64_t kExpansionRatio = 4096;
inline constexpr std::uint64_t kExpansionAllowanceBytes = std::uint64_t{64} << 20;
}  // namespace limits

/// Bytes that can be read only once. Errors name the cause, but not the file.
class ByteStream {
 public:
  virtual ~ByteStream() = default;

  /// Fills the start of `room`, which is not empty. Zero means that nothing is left.
  virtual std::size_t read(std::span<std::byte> room) = 0;
};

[[nodiscard]] std::unique_ptr<ByteStream> stream_of(FileDescriptor file);
/// `first`, which is borrowed, and then `rest` if there is one.
[[nodiscard]] std::unique_ptr<ByteStream> stream_of(Bytes first, std::unique_ptr<ByteStream> rest = nullptr);

/// Whether a file that starts with `start` is gzip or zstd.
[[nodiscard]] bool is_compressed_file(Bytes start);
/// The contents of such a file, all of which `file` gives.
[[nodiscard]] std::unique_ptr<ByteStream> decompressed(Bytes start, std::unique_ptr<ByteStream> file);

/// Decodes input that comes in pieces, and runs dry at the end of each.
class Decompressor : public ByteStream {
 public:
  /// `input` stays valid until `read` has returned zero.
  void feed(Bytes input) { input_ = input; }
  std::size_t read(std::span<std::byte> room) final;

 private:
  /// Drops what it uses from `input`, and returns the bytes that it made.
  virtual std::size_t step(Bytes& input, std::span<std::byte> room) = 0;

  Bytes input_;
  std::uint64_t consumed_ = 0;
  std::uint64_t produced_ = 0;
};

[[nodiscard]] std::unique_ptr<Decompressor> make_zstd_decompressor();

/// A file without a name in the temporary folder, or else in memory.
[[nodiscard]] FileDescriptor open_scratch_file();

}  // namespace regprof
