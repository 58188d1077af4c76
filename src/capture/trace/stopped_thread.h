#pragma once

#include <array>
#include <optional>

#include "base/address.h"
#include "regprof/terms.h"
#include "runtimes/interpreters/thread_walker.h"

namespace regprof {

/// The registers of a thread that the calling thread traces, while it is stopped.
class StoppedThread {
 public:
  /// None if the thread has been killed since it stopped.
  [[nodiscard]] static std::optional<StoppedThread> read(std::uint32_t tid);

  [[nodiscard]] std::uint32_t tid() const { return tid_; }
  [[nodiscard]] Address pc() const;
  [[nodiscard]] Address sp() const;
  /// None on x86, where a return address is at sp.
  [[nodiscard]] std::optional<std::uint64_t> link_register() const;
  /// What a function or a system call has just returned.
  [[nodiscard]] std::uint64_t result() const;

  /// None for a 32-bit thread.
  [[nodiscard]] std::optional<ThreadRegisters> registers() const;

  /// arm64 passes a hardware breakpoint by turning all of them off for one single step. PTRACE_CONT would cancel that
  /// step and leave them off for good.
  [[nodiscard]] bool is_stepping_over_breakpoint() const;

  /// Whether it stopped on its way out of one. Only x86 shows that.
  [[nodiscard]] bool is_in_system_call() const;
  /// Whether the stop made a call such as epoll_wait fail with EINTR. Only x86 shows which call it was.
  [[nodiscard]] bool was_waiting() const;
  /// Has the kernel repeat that call, unless a signal handler runs first.
  void restart_wait();

 private:
  struct Layout;

  [[nodiscard]] std::uint64_t word(std::size_t index) const;

  std::uint32_t tid_ = 0;
  const Layout* layout_ = nullptr;
  std::array<std::byte, 512> bytes_{};
};

}  // namespace regprof
