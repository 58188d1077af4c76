// Reading a mapped page that lies past the end of its file raises SIGBUS, which happens if the file is truncated while
// it is mapped. So every mapping is listed here, and a SIGBUS handler maps zeros over the lost pages of a listed one.
// The read is then retried, and succeeds.

#include "base/os/mapped_file.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <csignal>
#include <mutex>

namespace regprof {
namespace {

/// A node of the list that the SIGBUS handler reads. The handler cannot take a lock, so nodes are reused and never
/// freed.
struct GuardedMapping {
  std::atomic<std::uintptr_t> start = 0;
  std::atomic<std::size_t> size = 0;
  GuardedMapping* next = nullptr;
};

std::atomic<GuardedMapping*> guarded_mappings = nullptr;
std::mutex guarded_mappings_mutex;
struct sigaction previous_sigbus_action;
std::uintptr_t guarded_page_size = 0;

bool map_zeros_over_lost_pages(std::uintptr_t fault) {
  for (const GuardedMapping* slot = guarded_mappings; slot != nullptr; slot = slot->next) {
    const std::uintptr_t start = slot->start;
    const std::size_t size = slot->size;
    if (start == 0 || fault - start >= size || start != slot->start) continue;
    // The pages after the fault are lost too. Replacing them all now avoids a signal and a mapping for each.
    const std::uintptr_t page = fault - fault % guarded_page_size;
    return mmap(reinterpret_cast<void*>(page), start + size - page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_sigbus(int signal, siginfo_t* info, void* context) {
  const int saved_errno = errno;
  const bool is_handled =
      info->si_code == BUS_ADRERR && map_zeros_over_lost_pages(reinterpret_cast<std::uintptr_t>(info->si_addr));
  errno = saved_errno;
  if (is_handled) return;
  if ((previous_sigbus_action.sa_flags & SA_SIGINFO) != 0)
    return previous_sigbus_action.sa_sigaction(signal, info, context);
  sigaction(SIGBUS, &previous_sigbus_action, nullptr);
  raise(SIGBUS);
}

/// Sets the node whose start is `old_start` to the new range. A start of zero marks a free node, so this both adds and
/// removes.
void update_guard(std::uintptr_t old_start, std::uintptr_t start, std::size_t size) {
  const std::lock_guard lock(guarded_mappings_mutex);
  if (guarded_page_size == 0) {
    guarded_page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    struct sigaction action{};
    action.sa_sigaction = on_sigbus;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGBUS, &action, &previous_sigbus_action);
  }
  GuardedMapping* slot = guarded_mappings;
  while (slot != nullptr && slot->start != old_start) slot = slot->next;
  if (slot == nullptr) guarded_mappings = slot = new GuardedMapping{.next = guarded_mappings};
  slot->size = size;
  slot->start = start;
}

}  // namespace

std::optional<MappedFile> MappedFile::map(int fd) {
  struct stat status{};
  if (fstat(fd, &status) != 0) return std::nullopt;
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return MappedFile(Bytes{});
  const void* start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, fd, 0);
  if (start == MAP_FAILED) return std::nullopt;
  update_guard(0, reinterpret_cast<std::uintptr_t>(start), size);
  return MappedFile(Bytes(static_cast<const std::byte*>(start), size));
}

MappedFile::~MappedFile() {
  if (bytes_.empty()) return;
  update_guard(reinterpret_cast<std::uintptr_t>(bytes_.data()), 0, 0);
  munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

}  // namespace regprof
