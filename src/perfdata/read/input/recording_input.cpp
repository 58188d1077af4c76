#include "perfdata/read/input/recording_input.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>

#include "base/text/escape.h"
#include "regprof/error.h"

namespace regprof {
namespace {

[[noreturn]] void refuse_to_open(int error) {
  const char* remedy = "";
  if (error == ENOENT) remedy = "Make a recording with `regprof record`, or name one with -i.";
  if (error == EACCES) remedy = "A recording is private to the user who made it. Read it as that user.";
  throw Error(errno_text(error), remedy);
}

}  // namespace

RecordingInput::RecordingInput(const std::string& path, Diagnostics& diagnostics)
    : path_(path), name_(path == "-" ? "standard input" : printable(path)), diagnostics_(diagnostics) {
  FileDescriptor file(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3)
                                  : open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) refuse_to_open(errno);
  if (S_ISDIR(status.st_mode)) {
    path_ += "/data";
    file = open_regular_file(path_);
    if (!file && errno == EACCES) refuse_to_open(errno);
    if (!file) throw Error("it is a folder, and not one from `perf record --threads`", "Name the recording inside it.");
    open_bytes(map(file.get()));
  } else if (isatty(file.get()) != 0) {
    throw Error("it is a terminal", "Pipe a recording in, or name one with -i.");
  } else if (S_ISREG(status.st_mode) && status.st_size != 0 && lseek(file.get(), 0, SEEK_CUR) == 0) {
    open_bytes(map(file.get()));
  } else {
    open_stream(stream_of(std::move(file)));
  }
}

RecordingInput::RecordingInput(Bytes bytes, std::string name, Diagnostics& diagnostics)
    : name_(std::move(name)), diagnostics_(diagnostics) {
  open_bytes(bytes);
}

void RecordingInput::open_bytes(Bytes bytes) {
  if (is_compressed_file(bytes)) return open_stream(stream_of(bytes));
  bytes_ = bytes;
  header_ = decode_file_header(bytes);
}

void RecordingInput::open_stream(std::unique_ptr<ByteStream> stream) {
  const auto read_start = [&]() -> Bytes {
    ByteBuffer& start = starts_.emplace_back(FileHeader::kPipeBytes);
    std::size_t size = 0;
    while (size < start.size()) {
      const std::size_t count = stream->read(std::span(start).subspan(size));
      if (count == 0) break;
      size += count;
    }
    return Bytes(start).first(size);
  };
  Bytes start = read_start();
  if (is_compressed_file(start)) {
    stream = decompressed(start, stream_of(start, std::move(stream)));
    start = read_start();
  }
  header_ = identify_recording(start);
  if (header_.is_pipe_mode) {
    stream_ = std::move(stream);
  } else {
    spool(*stream_of(start, std::move(stream)));
  }
}

void RecordingInput::spool(ByteStream& stream) {
  const FileDescriptor scratch = open_scratch_file();
  ByteBuffer block(std::size_t{1} << 20);
  while (true) {
    std::size_t count = 0;
    try {
      count = stream.read(block);
    } catch (const Error& error) {
      diagnostics_.warn(fmt::format("{} is read only in part: {}", name_, error.what()));
    }
    if (count == 0) break;
    if (!write_all(scratch.get(), Bytes(block).first(count))) {
      throw Error(fmt::format("no room for the copy that reading it needs: {}", errno_text(errno)),
                  "Set TMPDIR to a folder with more space, or save it as a plain file first.");
    }
  }
  bytes_ = map(scratch.get());
  header_ = decode_file_header(bytes_);
}

Bytes RecordingInput::map(int fd) {
  std::optional<MappedFile> mapping = MappedFile::map(fd);
  if (!mapping) throw Error(errno_text(errno), "Pipe it in instead: cat FILE | regprof COMMAND -i -");
  return mappings_.emplace_back(std::move(*mapping)).bytes();
}

std::optional<Bytes> RecordingInput::map_thread_file(std::size_t number) {
  if (path_.empty() || path_ == "-") return std::nullopt;
  const std::size_t slash = path_.rfind('/');
  const FileDescriptor file = open_regular_file(fmt::format("{}data.{}", path_.substr(0, slash + 1), number));
  if (!file && errno != ENOENT) throw Error(fmt::format("its part data.{}: {}", number, errno_text(errno)));
  if (!file) return std::nullopt;
  return map(file.get());
}

void RecordingInput::release_before(std::uint64_t offset) {
  // A multiple of every page size, huge ones included, so that none is split.
  constexpr std::uint64_t kStep = std::uint64_t{8} << 20;
  offset = std::min<std::uint64_t>(offset, bytes_.size()) / kStep * kStep;
  // Only our own mappings may be released, and not memory that the caller passed in.
  if (mappings_.empty() || offset == released_) return;
  // A new pass has begun.
  if (offset < released_) released_ = 0;
  madvise(const_cast<std::byte*>(bytes_.data()) + released_, offset - released_, MADV_DONTNEED);
  released_ = offset;
}

}  // namespace regprof
