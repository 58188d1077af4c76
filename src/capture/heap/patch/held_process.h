#pragma once

#include <sys/user.h>

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "base/address.h"
#include "base/os/file.h"

namespace regprof {

/// A process with all its threads stopped by ptrace, for as long as this object lasts. Only the thread that made it may
/// use it, and that thread must end afterwards, which lets go of any that never stopped. Its methods throw Error.
class HeldProcess {
 public:
  explicit HeldProcess(std::uint32_t pid) : pid_(pid) {}
  HeldProcess(const HeldProcess&) = delete;
  HeldProcess& operator=(const HeldProcess&) = delete;
  ~HeldProcess();

  void stop();
  /// For a process of one thread. `stop_after_exec` then stops its next program before the first instruction.
  void await_exec();
  void stop_after_exec();

  /// One of its threads.
  [[nodiscard]] std::uint32_t task() const { return threads_.at(0); }
  [[nodiscard]] ByteBuffer read(Address address, std::size_t size) const;
  /// It can write code too.
  void write(Address address, Bytes bytes) const;

  /// Where the process has a `syscall` instruction, which `call` needs.
  void use_system_call_at(Address address) { system_call_ = address; }
  /// Has the process make a system call. A failure gives the negative errno value.
  std::int64_t call(std::int64_t number, const std::array<std::uint64_t, 6>& arguments);
  /// Lets `edit` change each thread's registers.
  void edit_registers(const std::function<void(user_regs_struct&)>& edit);

 private:
  struct Borrowed {
    std::uint32_t tid = 0;
    user_regs_struct registers{};
    std::uint64_t signal_mask = 0;
    bool has_missed_stop_signal = false;
  };

  [[nodiscard]] bool seize(std::uint32_t tid, std::uint64_t options);
  /// The status of its next stop. None if it has ended.
  [[nodiscard]] std::optional<int> next_stop(std::uint32_t tid) const;
  [[nodiscard]] bool wait_for_interrupt(std::uint32_t tid) const;
  void open_memory();
  void borrow_thread();
  void return_thread();

  std::uint32_t pid_;
  std::vector<std::uint32_t> threads_;
  FileDescriptor memory_;
  Address system_call_;
  /// The thread that makes the system calls.
  std::optional<Borrowed> borrowed_;
};

}  // namespace regprof
