#include "capture/trace/stopped_thread.h"

#include <elf.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

#include <algorithm>
#include <cerrno>

#include "abi/abi.h"
#include "base/bytes.h"

namespace regprof {
namespace {

/// System calls that a stop ends with EINTR, and that are safe to repeat: epoll_wait, epoll_pwait, epoll_pwait2,
/// rt_sigtimedwait, io_getevents, semaphore waits, and reads and accepts on a socket that has a timeout.
constexpr auto kX86_64Waits = std::to_array<std::uint64_t>({232, 281, 441, 128, 208, 65, 220, 0, 45, 47, 43, 288});
constexpr auto kX86_32Waits = std::to_array<std::uint64_t>({256, 319, 441, 177, 421, 247, 420, 3, 371, 372, 364});

/// For each of perf's slots, its word in x86-64's NT_PRSTATUS. On arm64 the two are the same.
constexpr auto kX86_64SlotWords =
    std::to_array<std::size_t>({10, 5, 11, 12, 13, 14, 4, 19, 16, 18, 17, 20, 23, 24, 25, 26, 9, 8, 7, 6, 3, 2, 1, 0});
constexpr std::size_t kX86_64FsBaseWord = 21;

/// ERESTARTNOHAND, which is private to the kernel and its tracers.
constexpr std::int64_t kRestartUnlessHandled = -514;
/// PSTATE.SS, arm64's software-step bit.
constexpr std::uint64_t kSoftwareStepBit = std::uint64_t{1} << 21;

}  // namespace

/// Word indices in NT_PRSTATUS. The kernel answers in the task's own layout, which its size identifies.
struct StoppedThread::Layout {
  std::size_t bytes;
  std::size_t word_bytes;
  std::size_t pc;
  std::size_t sp;
  std::size_t result;
  std::optional<std::size_t> link;
  std::optional<std::size_t> arm_status;
  std::size_t system_call = 0;
  std::span<const std::uint64_t> waits{};
};

std::optional<StoppedThread> StoppedThread::read(std::uint32_t tid) {
  static constexpr std::array<Layout, 4> kLayouts{{
      {.bytes = 216, .word_bytes = 8, .pc = 16, .sp = 19, .result = 10, .system_call = 15, .waits = kX86_64Waits},
      {.bytes = 68, .word_bytes = 4, .pc = 12, .sp = 15, .result = 6, .system_call = 11, .waits = kX86_32Waits},
      {.bytes = 272, .word_bytes = 8, .pc = 32, .sp = 31, .result = 0, .link = 30, .arm_status = 33},
      {.bytes = 72, .word_bytes = 4, .pc = 15, .sp = 13, .result = 0, .link = 14, .arm_status = 16},
  }};
  StoppedThread thread;
  iovec buffer{thread.bytes_.data(), thread.bytes_.size()};
  if (ptrace(PTRACE_GETREGSET, tid, std::uintptr_t{NT_PRSTATUS}, &buffer) != 0) return std::nullopt;
  thread.tid_ = tid;
  thread.layout_ = std::ranges::find(kLayouts, buffer.iov_len, &Layout::bytes);
  return thread.layout_ == kLayouts.end() ? std::nullopt : std::optional(thread);
}

std::uint64_t StoppedThread::word(std::size_t index) const {
  const std::byte* at = &bytes_.at(index * layout_->word_bytes);
  return layout_->word_bytes == 8 ? load<std::uint64_t>(at) : load<std::uint32_t>(at);
}

Address StoppedThread::pc() const { return {word(layout_->pc)}; }
Address StoppedThread::sp() const { return {word(layout_->sp)}; }
std::uint64_t StoppedThread::result() const { return word(layout_->result); }

std::optional<std::uint64_t> StoppedThread::link_register() const {
  return layout_->link ? std::optional(word(*layout_->link)) : std::nullopt;
}

std::optional<ThreadRegisters> StoppedThread::registers() const {
  if (layout_->word_bytes != 8) return std::nullopt;
  ThreadRegisters result;
  if (!layout_->arm_status) {
    for (std::size_t slot = 0; slot < kX86_64SlotWords.size(); ++slot)
      result.slots.at(slot) = word(kX86_64SlotWords.at(slot));
    result.thread_pointer = word(kX86_64FsBaseWord);
    return result;
  }
  for (std::size_t slot = 0; slot < result.slots.size(); ++slot) result.slots.at(slot) = word(slot);
  iovec buffer{&result.thread_pointer, sizeof result.thread_pointer};
  ptrace(PTRACE_GETREGSET, tid_, std::uintptr_t{NT_ARM_TLS}, &buffer);
  return result;
}

bool StoppedThread::is_stepping_over_breakpoint() const {
  return layout_->arm_status && (word(*layout_->arm_status) & kSoftwareStepBit) != 0 &&
         running_kernel_abi() == Abi::arm64;
}

bool StoppedThread::is_in_system_call() const {
  return layout_->system_call != 0 && static_cast<std::int32_t>(word(layout_->system_call)) >= 0;
}

bool StoppedThread::was_waiting() const {
  return static_cast<std::int32_t>(result()) == -EINTR &&
         std::ranges::find(layout_->waits, word(layout_->system_call)) != layout_->waits.end();
}

void StoppedThread::restart_wait() {
  std::memcpy(&bytes_.at(layout_->result * layout_->word_bytes), &kRestartUnlessHandled, layout_->word_bytes);
  iovec buffer{bytes_.data(), layout_->bytes};
  ptrace(PTRACE_SETREGSET, tid_, std::uintptr_t{NT_PRSTATUS}, &buffer);
}

}  // namespace regprof
