#include "runtimes/jit/growing_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/bounds.h"

namespace regprof {
namespace {

/// Also the bound on one jitdump record.
constexpr std::uint64_t kNewsBytes = std::uint64_t{16} << 20;

}  // namespace

GrowingFile::News GrowingFile::read() {
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) return {};
  const std::uint64_t size = std::min(static_cast<std::uint64_t>(status.st_size), limits::kSymbolFileBytes);
  const auto read_at = [&](std::uint64_t offset, std::uint64_t count) {
    std::string bytes(count, '\0');
    const ssize_t got = pread(file_.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset));
    bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(got, 0)));
    return bytes;
  };
  if (size < consumed_ || read_at(consumed_ - witness_.size(), witness_.size()) != witness_) {
    consumed_ = 0;
    witness_.clear();
  }
  return {.bytes = read_at(consumed_, std::min(size - consumed_, kNewsBytes)),
          .reaches_end = size - consumed_ <= kNewsBytes,
          .is_from_start = consumed_ == 0,
          .modified_s = status.st_mtim.tv_sec,
          .modified_ns = status.st_mtim.tv_nsec};
}

void GrowingFile::consume(std::string_view bytes) {
  constexpr std::size_t kWitnessBytes = 128;
  if (bytes.empty()) return;
  consumed_ += bytes.size();
  witness_ = bytes.substr(bytes.size() - std::min(bytes.size(), kWitnessBytes));
}

bool GrowingFile::is_unlinked() const {
  struct stat status{};
  return fstat(file_.get(), &status) == 0 && status.st_nlink == 0;
}

}  // namespace regprof
