#include "base/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>

namespace regprof {

std::optional<MappedFile> MappedFile::map(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return MappedFile(Bytes{});
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) return std::nullopt;
  return MappedFile(Bytes(static_cast<const std::byte*>(start), size));
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

}  // namespace regprof
