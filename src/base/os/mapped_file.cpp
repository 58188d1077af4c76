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

/// A mapping that the SIGBUS handler may mend. The handler can take no lock, so slots are reused and never freed.
struct GuardedMapping {
  std::atomic<std::uintptr_t> start = 0;
  std::atomic<std::size_t> size = 0;
  GuardedMapping* next = nullptr;
};

std::atomic<GuardedMapping*> guarded_mappings = nullptr;
std::mutex guarded_mappings_writer;
struct sigaction earlier_bus_action;
std::uintptr_t guarded_page_size = 0;

bool mend_truncated_mapping(std::uintptr_t fault) {
  for (const GuardedMapping* slot = guarded_mappings; slot != nullptr; slot = slot->next) {
    const std::uintptr_t start = slot->start;
    const std::size_t size = slot->size;
    if (start == 0 || fault - start >= size || start != slot->start) continue;
    // All that follows is gone too. Replacing it at once takes one fault and one new mapping, however large it is.
    const std::uintptr_t page = fault - fault % guarded_page_size;
    return mmap(reinterpret_cast<void*>(page), start + size - page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED,
                -1, 0) != MAP_FAILED;
  }
  return false;
}

void on_bus_error(int signal, siginfo_t* info, void* context) {
  const int pending_error = errno;
  const bool is_mended =
      info->si_code == BUS_ADRERR && mend_truncated_mapping(reinterpret_cast<std::uintptr_t>(info->si_addr));
  errno = pending_error;
  if (is_mended) return;
  if ((earlier_bus_action.sa_flags & SA_SIGINFO) != 0) return earlier_bus_action.sa_sigaction(signal, info, context);
  sigaction(SIGBUS, &earlier_bus_action, nullptr);
  raise(SIGBUS);
}

/// Puts `size` bytes at `start` in the slot that holds `old_start`, where zero means a free slot.
void update_guard(std::uintptr_t old_start, std::uintptr_t start, std::size_t size) {
  const std::lock_guard lock(guarded_mappings_writer);
  if (guarded_page_size == 0) {
    guarded_page_size = static_cast<std::uintptr_t>(sysconf(_SC_PAGESIZE));
    struct sigaction action{};
    action.sa_sigaction = on_bus_error;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK;
    sigaction(SIGBUS, &action, &earlier_bus_action);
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
