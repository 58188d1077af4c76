#pragma once

#include <optional>
#include <utility>

#include "base/bytes.h"

namespace regprof {

/// A whole file, mapped for reading. The descriptor may be closed afterwards. If the file is cut short meanwhile, what
/// it lost reads as zeros; for that, the first mapping installs a SIGBUS handler, which passes other faults on.
class MappedFile {
 public:
  /// On failure errno says why.
  [[nodiscard]] static std::optional<MappedFile> map(int fd);

  MappedFile(MappedFile&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  MappedFile& operator=(MappedFile other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~MappedFile();

  [[nodiscard]] Bytes bytes() const { return bytes_; }

 private:
  explicit MappedFile(Bytes bytes) : bytes_(bytes) {}

  Bytes bytes_;
};

}  // namespace regprof
