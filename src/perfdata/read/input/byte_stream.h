#pragma once

#include <memory>
#include <string>

#include "base/os/file.h"

namespace regprof {

namespace limits {
/// Guards against decompression bombs: the output is at most the allowance plus this many times the input. Real stack
/// dumps expand a few hundred times.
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
/// A stream of the bytes `first`, which must outlive it, followed by `rest` if that is not null.
[[nodiscard]] std::unique_ptr<ByteStream> stream_of(Bytes first, std::unique_ptr<ByteStream> rest = nullptr);

/// Whether a file that starts with `start` is gzip or zstd.
[[nodiscard]] bool is_compressed_file(Bytes start);
/// Decompresses `file`, a gzip or zstd file. `start` is a copy of its first bytes, which tell the format.
[[nodiscard]] std::unique_ptr<ByteStream> decompressed(Bytes start, std::unique_ptr<ByteStream> file);

/// Decompresses input that is fed in pieces. `read` returns zero when it needs the next piece.
class Decompressor : public ByteStream {
 public:
  /// `input` stays valid until `read` has returned zero.
  void feed(Bytes input) { input_ = input; }
  std::size_t read(std::span<std::byte> room) final;

 private:
  /// Advances `input` past what it consumes, and returns the number of bytes written to `room`.
  virtual std::size_t step(Bytes& input, std::span<std::byte> room) = 0;

  Bytes input_;
  std::uint64_t consumed_ = 0;
  std::uint64_t produced_ = 0;
};

[[nodiscard]] std::unique_ptr<Decompressor> make_zstd_decompressor();

/// A file without a name in the temporary folder, or else in memory.
[[nodiscard]] FileDescriptor open_scratch_file();

}  // namespace regprof
