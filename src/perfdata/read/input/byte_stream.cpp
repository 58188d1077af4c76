#include "perfdata/read/input/byte_stream.h"

#define ZLIB_CONST
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>
#undef ZLIB_CONST

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::string_view kGzipMagic = "\x1f\x8b";
constexpr std::string_view kZstdMagic = "\x28\xb5\x2f\xfd";
/// pzstd starts with a skippable frame.
constexpr std::string_view kZstdSkippableMagic = "\x50\x2a\x4d\x18";

class DescriptorStream : public ByteStream {
 public:
  explicit DescriptorStream(FileDescriptor file) : file_(std::move(file)) {
    // A larger pipe takes fewer switches between the writer and us. Failing is harmless.
    fcntl(file_.get(), F_SETPIPE_SZ, 1 << 20);
  }

  std::size_t read(std::span<std::byte> room) override {
    while (true) {
      const ssize_t count = ::read(file_.get(), room.data(), room.size());
      if (count >= 0) return static_cast<std::size_t>(count);
      if (errno != EINTR && errno != EAGAIN) throw Error(errno_text(errno));
      pollfd readable{.fd = file_.get(), .events = POLLIN};
      poll(&readable, 1, -1);
    }
  }

 private:
  FileDescriptor file_;
};

class PrefixedStream : public ByteStream {
 public:
  PrefixedStream(Bytes first, std::unique_ptr<ByteStream> rest) : first_(first), rest_(std::move(rest)) {}

  std::size_t read(std::span<std::byte> room) override {
    if (first_.empty()) return rest_ ? rest_->read(room) : 0;
    const std::size_t count = std::min(room.size(), first_.size());
    std::memcpy(room.data(), first_.data(), count);
    first_ = first_.subspan(count);
    return count;
  }

 private:
  Bytes first_;
  std::unique_ptr<ByteStream> rest_;
};

[[noreturn]] void refuse_compressed_data(std::string_view method, const char* reason) {
  throw Error(fmt::format("its {} data is corrupt ({})", method, reason != nullptr ? reason : "unknown cause"),
              "Copy it again from where it was recorded.");
}

class ZstdDecompressor : public Decompressor {
  std::size_t step(Bytes& input, std::span<std::byte> room) override {
    if (!context_) throw std::bad_alloc();
    ZSTD_inBuffer in{input.data(), input.size(), 0};
    ZSTD_outBuffer out{room.data(), room.size(), 0};
    // zstd returns an error after too many calls that make no progress.
    if (input.empty() && !may_hold_output_) return 0;
    const std::size_t status = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_getErrorCode(status) == ZSTD_error_frameParameter_windowTooLarge) {
      throw Error("its zstd data needs a window of more than 128 MiB", "Unpack it first, with `zstd -d --long=31`.");
    }
    if (ZSTD_isError(status) != 0) refuse_compressed_data("zstd", ZSTD_getErrorName(status));
    input = input.subspan(in.pos);
    may_hold_output_ = out.pos == out.size;
    return out.pos;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  bool may_hold_output_ = false;
};

class GzipDecompressor : public Decompressor {
 public:
  GzipDecompressor() {
    constexpr int kWithGzipHeader = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kWithGzipHeader) != Z_OK) throw std::bad_alloc();
  }
  GzipDecompressor(const GzipDecompressor&) = delete;
  GzipDecompressor& operator=(const GzipDecompressor&) = delete;
  ~GzipDecompressor() override { inflateEnd(&stream_); }

 private:
  std::size_t step(Bytes& input, std::span<std::byte> room) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream_.avail_in = static_cast<uInt>(input.size());
    stream_.next_out = reinterpret_cast<Bytef*>(room.data());
    stream_.avail_out = static_cast<uInt>(room.size());
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) refuse_compressed_data("gzip", stream_.msg);
    input = input.last(stream_.avail_in);
    const std::size_t produced = room.size() - stream_.avail_out;
    // A gzip file can be several concatenated members.
    if (status == Z_STREAM_END) inflateReset(&stream_);
    return produced;
  }

  z_stream stream_{};
};

class CompressedFileStream : public ByteStream {
 public:
  CompressedFileStream(std::unique_ptr<Decompressor> decompressor, std::unique_ptr<ByteStream> file)
      : decompressor_(std::move(decompressor)), file_(std::move(file)) {}

  std::size_t read(std::span<std::byte> room) override {
    while (true) {
      if (const std::size_t produced = decompressor_->read(room); produced != 0) return produced;
      const std::size_t count = file_->read(input_);
      if (count == 0) return 0;
      decompressor_->feed(Bytes(input_).first(count));
    }
  }

 private:
  std::unique_ptr<Decompressor> decompressor_;
  std::unique_ptr<ByteStream> file_;
  ByteBuffer input_ = ByteBuffer(std::size_t{128} << 10);
};

}  // namespace

std::unique_ptr<ByteStream> stream_of(FileDescriptor file) {
  return std::make_unique<DescriptorStream>(std::move(file));
}

std::unique_ptr<ByteStream> stream_of(Bytes first, std::unique_ptr<ByteStream> rest) {
  return std::make_unique<PrefixedStream>(first, std::move(rest));
}

bool is_compressed_file(Bytes start) {
  const std::string_view text = text_of(start);
  return text.starts_with(kGzipMagic) || text.starts_with(kZstdMagic) || text.starts_with(kZstdSkippableMagic);
}

std::unique_ptr<ByteStream> decompressed(Bytes start, std::unique_ptr<ByteStream> file) {
  std::unique_ptr<Decompressor> decompressor =
      text_of(start).starts_with(kGzipMagic) ? std::make_unique<GzipDecompressor>() : make_zstd_decompressor();
  return std::make_unique<CompressedFileStream>(std::move(decompressor), std::move(file));
}

std::size_t Decompressor::read(std::span<std::byte> room) {
  while (true) {
    const std::size_t before = input_.size();
    const std::size_t produced = step(input_, room);
    consumed_ += before - input_.size();
    produced_ += produced;
    if (produced_ > limits::kExpansionAllowanceBytes + limits::kExpansionRatio * consumed_) {
      throw Error(fmt::format("its compressed data grows more than {} times", limits::kExpansionRatio),
                  "No recording does. If you trust the file, decompress it yourself.");
    }
    if (produced != 0 || input_.size() == before) return produced;
  }
}

std::unique_ptr<Decompressor> make_zstd_decompressor() { return std::make_unique<ZstdDecompressor>(); }

FileDescriptor open_scratch_file() {
  // /var/tmp is more often a disk than /tmp is.
  for (const char* folder : {static_cast<const char*>(std::getenv("TMPDIR")), "/var/tmp", "/tmp"}) {
    if (folder == nullptr) continue;
    if (FileDescriptor file(open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600)); file) return file;
  }
  return FileDescriptor(memfd_create("regprof-scratch", MFD_CLOEXEC));
}

}  // namespace regprof
