#include "capture/heap/shared_ring.h"

#include <fmt/format.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <future>
#include <random>

#include "base/os/file.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Has the kernel mark a futex if this process dies while the calling thread holds it. A robust pthread mutex would do
/// the same, but keeps pointers beside the futex, where the target could change them.
class DeathNotice {
 public:
  explicit DeathNotice(std::uint32_t& futex) : futex_(futex) {
    syscall(SYS_get_robust_list, 0, &replaced_, &replaced_size_);
    head_.list.next = &entry_;
    entry_.next = &head_.list;
    head_.futex_offset =
        static_cast<long>(reinterpret_cast<std::uintptr_t>(&futex) - reinterpret_cast<std::uintptr_t>(&entry_));
    syscall(SYS_set_robust_list, &head_, sizeof head_);
    futex_ = static_cast<std::uint32_t>(gettid());
  }
  DeathNotice(const DeathNotice&) = delete;
  DeathNotice& operator=(const DeathNotice&) = delete;
  ~DeathNotice() {
    futex_ = 0;
    syscall(SYS_set_robust_list, replaced_, replaced_size_);
  }

 private:
  std::atomic_ref<std::uint32_t> futex_;
  robust_list_head head_{};
  robust_list entry_{};
  robust_list_head* replaced_ = nullptr;
  std::size_t replaced_size_ = 0;
};

}  // namespace

SharedRing::SharedRing() : id_(shmget(IPC_PRIVATE, sizeof(heap_ring), IPC_CREAT | SHM_NORESERVE | 0600)) {
  void* address = id_ >= 0 ? shmat(id_, nullptr, 0) : MAP_FAILED;
  const int error = errno;
  // Linux lets a removed segment be attached for as long as some process has it.
  if (id_ >= 0) shmctl(id_, IPC_RMID, nullptr);
  if (address == MAP_FAILED) {
    throw Error(
        "--heap cannot make its shared memory: " + errno_text(error),
        fmt::format("It needs a System V segment of {} MiB. `ipcs -l` shows the limits.", sizeof(heap_ring) >> 20));
  }
  memory_ = static_cast<heap_ring*>(address);
  std::random_device random;
  memory_->token = token_ = std::uint64_t{random()} << 32 | random();
}

SharedRing::~SharedRing() {
  close();
  shmdt(memory_);
}

std::string SharedRing::variable() const { return fmt::format(HEAP_VARIABLE "={}:{}", id_, token_); }

void SharedRing::share_with(uid_t user) const {
  shmid_ds status{};
  if (shmctl(id_, IPC_STAT, &status) != 0) return;
  status.shm_perm.uid = user;
  shmctl(id_, IPC_SET, &status);
}

void SharedRing::open(std::function<void()> on_doorbell) {
  std::promise<void> ready;
  std::future<void> is_ready = ready.get_future();
  thread_ = std::thread([this, ready = std::move(ready), on_doorbell = std::move(on_doorbell)]() mutable {
    pthread_setname_np(pthread_self(), "regprof-heap");
    const DeathNotice notice(memory_->recorder);
    ready.set_value();
    answer_doorbell(on_doorbell);
  });
  is_ready.wait();
}

void SharedRing::close() {
  if (!thread_.joinable()) return;
  is_closing_ = true;
  std::atomic_ref(memory_->doorbell) = 1;
  syscall(SYS_futex, &memory_->doorbell, FUTEX_WAKE, INT32_MAX);
  thread_.join();
  // A process that runs on keeps the segment attached.
  const auto page_bytes = static_cast<std::uintptr_t>(getpagesize());
  const std::uintptr_t skipped = -reinterpret_cast<std::uintptr_t>(memory_->bytes) % page_bytes;
  madvise(&memory_->bytes[0][skipped], sizeof memory_->bytes - skipped, MADV_REMOVE);
}

void SharedRing::answer_doorbell(const std::function<void()>& on_doorbell) {
  const timespec longest_sleep{.tv_sec = 0, .tv_nsec = 100'000'000};
  while (!is_closing_) {
    syscall(SYS_futex, &memory_->doorbell, FUTEX_WAIT, 0, &longest_sleep);
    free_lanes_of_dead_writers();
    if (std::atomic_ref(memory_->doorbell) == 0 || is_closing_) continue;
    on_doorbell();
    // While the bell stays raised, writers that wait for room do not ring it again.
    std::this_thread::sleep_for(std::chrono::microseconds(250));
    std::atomic_ref(memory_->doorbell) = 0;
  }
}

void SharedRing::free_lanes_of_dead_writers() {
  for (heap_lane& lane : memory_->lanes) {
    const std::atomic_ref writer(lane.writer);
    std::uint32_t tid = writer;
    if (tid != 0 && getpgid(static_cast<pid_t>(tid)) < 0 && errno == ESRCH) writer.compare_exchange_strong(tid, 0);
  }
}

}  // namespace regprof
