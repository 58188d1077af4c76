#include "base/os/target_memory.h"

#include <sys/uio.h>

#include <algorithm>

namespace regprof {

ByteBuffer TargetMemory::copy(Address address, std::size_t size) const {
  ByteBuffer bytes(size);
  if (!read(address, bytes)) bytes.clear();
  return bytes;
}

std::optional<std::string> TargetMemory::c_string(Address address, std::size_t most_bytes) const {
  std::string text(most_bytes, '\0');
  text.resize(read_some(address, std::as_writable_bytes(std::span(text))));
  const std::size_t end = text.find('\0');
  return end != std::string::npos ? std::optional(text.substr(0, end)) : std::nullopt;
}

std::size_t ProcessMemory::read_some(Address address, std::span<std::byte> into) const {
  const iovec local{into.data(), into.size()};
  const iovec remote{reinterpret_cast<void*>(address.value), into.size()};  // NOLINT(performance-no-int-to-ptr)
  return static_cast<std::size_t>(
      std::max<ssize_t>(process_vm_readv(static_cast<pid_t>(task_), &local, 1, &remote, 1, 0), 0));
}

}  // namespace regprof
