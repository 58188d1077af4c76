#include "capture/heap/patch/held_process.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <set>
#include <thread>

#include "base/text/quantity.h"
#include "capture/target/procfs.h"
#include "capture/trace/stopped_thread.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::uint64_t kLongestStopWaitNs = 10'000'000'000;
constexpr int kSystemCallStop = SIGTRAP | 0x80;

// The C libraries differ in the type of a request.
template <class Request>
bool ask_ptrace(Request request, std::uint32_t tid, std::uint64_t address = 0, const void* data = nullptr) {
  return ptrace(request, static_cast<pid_t>(tid), address, data) == 0;
}

void resume_with_signal(std::uint32_t tid, int signal) {
  ask_ptrace(PTRACE_CONT, tid, 0, reinterpret_cast<void*>(static_cast<std::uintptr_t>(signal)));
}

Error process_has_ended() { return Error("it has ended"); }

user_regs_struct held_registers(std::uint32_t tid) {
  user_regs_struct registers{};
  const iovec place{&registers, sizeof registers};
  if (!ask_ptrace(PTRACE_GETREGSET, tid, NT_PRSTATUS, &place)) throw process_has_ended();
  return registers;
}

void set_held_registers(std::uint32_t tid, user_regs_struct registers) {
  const iovec place{&registers, sizeof registers};
  if (!ask_ptrace(PTRACE_SETREGSET, tid, NT_PRSTATUS, &place)) throw process_has_ended();
}

#if defined(__x86_64__)
bool waits_in_kernel(const user_regs_struct& registers) { return static_cast<std::int64_t>(registers.orig_rax) >= 0; }

std::int64_t system_call_result(const user_regs_struct& registers) { return static_cast<std::int64_t>(registers.rax); }

void prepare_system_call(Address instruction, std::int64_t number, const std::array<std::uint64_t, 6>& arguments,
                         user_regs_struct& registers) {
  registers.rip = instruction.value;
  registers.rax = static_cast<std::uint64_t>(number);
  // Otherwise the kernel would restart the call that the thread was in.
  registers.orig_rax = UINT64_MAX;
  std::tie(registers.rdi, registers.rsi, registers.rdx, registers.r10, registers.r8, registers.r9) =
      std::tuple_cat(arguments);
}
#else
// Only x86-64 code is patched.
bool waits_in_kernel(const user_regs_struct& /*registers*/) { return false; }
std::int64_t system_call_result(const user_regs_struct& /*registers*/) { return -ENOSYS; }
void prepare_system_call(Address /*instruction*/, std::int64_t /*number*/,
                         const std::array<std::uint64_t, 6>& /*arguments*/, user_regs_struct& /*registers*/) {
  throw Error("only x86-64 code can be patched");
}
#endif

}  // namespace

HeldProcess::~HeldProcess() {
  try {
    return_thread();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): it was killed meanwhile.
  }
  for (const std::uint32_t tid : threads_) ask_ptrace(PTRACE_DETACH, tid);
}

/// False if the thread has ended.
bool HeldProcess::seize(std::uint32_t tid, std::uint64_t options) {
  if (ask_ptrace(PTRACE_SEIZE, tid, 0, reinterpret_cast<void*>(options | PTRACE_O_TRACESYSGOOD))) {
    threads_.push_back(tid);
    return true;
  }
  const int error = errno;
  if (error == ESRCH || is_exiting(tid)) return false;
  throw Error("ptrace says: " + errno_text(error), "Detach any debugger, or run regprof with sudo.");
}

std::optional<int> HeldProcess::next_stop(std::uint32_t tid) const {
  const std::uint64_t start_ns = monotonic_ns();
  // A blocking wait would never end for a first thread that has exited before the others.
  for (std::uint64_t waited_ns = 0; waited_ns < kLongestStopWaitNs; waited_ns = monotonic_ns() - start_ns) {
    siginfo_t event{};
    // The exit status of our own command is left for whoever waits for that.
    if (waitid(P_PID, tid, &event, WSTOPPED | WNOHANG | __WALL | (tid != pid_ ? WEXITED : 0)) != 0) return std::nullopt;
    if (event.si_pid != 0) return event.si_code == CLD_TRAPPED ? std::optional(event.si_status) : std::nullopt;
    if (tid == pid_ && waited_ns > 1'000'000 && status_field(std::to_string(tid), "State").starts_with('Z'))
      return std::nullopt;
    std::this_thread::sleep_for(std::chrono::nanoseconds(std::min<std::uint64_t>(waited_ns / 4 + 1, 1'000'000)));
  }
  throw Error("one of its threads does not stop", "Try again once it has left its uninterruptible wait.");
}

/// Only from this kind of stop does the kernel go on to restart an interrupted system call.
bool HeldProcess::wait_for_interrupt(std::uint32_t tid) const {
  while (const std::optional<int> status = next_stop(tid)) {
    if (*status >> 8 == PTRACE_EVENT_STOP) return true;
    // Any other stop has used up the request.
    ask_ptrace(PTRACE_INTERRUPT, tid);
    resume_with_signal(tid, *status >> 8 == 0 ? *status : 0);
  }
  return false;
}

void HeldProcess::stop() {
  std::set<std::uint32_t> seen;
  // A thread that still runs can start another.
  for (std::size_t count = SIZE_MAX; count != seen.size();) {
    count = seen.size();
    std::vector<std::uint32_t> asked;
    for (const std::uint32_t tid : threads_of(pid_)) {
      if (seen.insert(tid).second && seize(tid, 0) && ask_ptrace(PTRACE_INTERRUPT, tid)) asked.push_back(tid);
    }
    for (const std::uint32_t tid : asked) {
      std::optional<StoppedThread> thread = wait_for_interrupt(tid) ? StoppedThread::read(tid) : std::nullopt;
      if (!thread) std::erase(threads_, tid);
      if (thread && thread->was_waiting()) thread->restart_wait();
    }
  }
  open_memory();
}

void HeldProcess::await_exec() {
  if (!seize(pid_, PTRACE_O_TRACEEXEC)) throw process_has_ended();
}

void HeldProcess::stop_after_exec() {
  std::optional<int> status;
  while ((status = next_stop(pid_)) && *status >> 8 != PTRACE_EVENT_EXEC)
    resume_with_signal(pid_, *status >> 8 == 0 ? *status : 0);
  ask_ptrace(PTRACE_INTERRUPT, pid_);
  resume_with_signal(pid_, 0);
  if (!status || !wait_for_interrupt(pid_)) throw process_has_ended();
  open_memory();
}

void HeldProcess::open_memory() {
  if (threads_.empty()) throw process_has_ended();
  memory_ = FileDescriptor(open(fmt::format("/proc/{}/mem", task()).c_str(), O_RDWR | O_CLOEXEC));
  if (!memory_) throw Error("its memory cannot be opened: " + errno_text(errno), "Run regprof with sudo.");
}

ByteBuffer HeldProcess::read(Address address, std::size_t size) const {
  ByteBuffer bytes(size);
  const ssize_t count = pread(memory_.get(), bytes.data(), size, static_cast<off_t>(address.value));
  bytes.resize(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  return bytes;
}

void HeldProcess::write(Address address, Bytes bytes) const {
  if (pwrite(memory_.get(), bytes.data(), bytes.size(), static_cast<off_t>(address.value)) != std::ssize(bytes))
    throw Error("its code cannot be written: " + errno_text(errno), "Check that no security module forbids that.");
}

void HeldProcess::borrow_thread() {
  // One that was running might be in a restartable sequence, which the kernel would then fail to abort.
  const auto waiting =
      std::ranges::find_if(threads_, [](std::uint32_t tid) { return waits_in_kernel(held_registers(tid)); });
  Borrowed thread{waiting != threads_.end() ? *waiting : task()};
  thread.registers = held_registers(thread.tid);
  const std::uint64_t all_signals = UINT64_MAX;
  if (!ask_ptrace(PTRACE_GETSIGMASK, thread.tid, sizeof thread.signal_mask, &thread.signal_mask) ||
      !ask_ptrace(PTRACE_SETSIGMASK, thread.tid, sizeof all_signals, &all_signals)) {
    throw process_has_ended();
  }
  borrowed_ = thread;
}

std::int64_t HeldProcess::call(std::int64_t number, const std::array<std::uint64_t, 6>& arguments) {
  if (!borrowed_) borrow_thread();
  const std::uint32_t tid = borrowed_->tid;
  user_regs_struct registers = borrowed_->registers;
  prepare_system_call(system_call_, number, arguments, registers);
  set_held_registers(tid, registers);
  // It stops as it enters the kernel, and as it leaves.
  for (int stops = 0; stops < 2;) {
    ask_ptrace(PTRACE_SYSCALL, tid);
    const std::optional<int> status = next_stop(tid);
    if (!status) throw process_has_ended();
    if (*status == kSystemCallStop) {
      ++stops;
    } else if (*status == SIGSTOP) {
      borrowed_->has_missed_stop_signal = true;
    } else if (*status >> 8 == 0) {
      throw Error("it may not make the system calls that this needs", "Start it under regprof instead.");
    }
  }
  return system_call_result(held_registers(tid));
}

void HeldProcess::return_thread() {
  if (!borrowed_) return;
  const Borrowed thread = *std::exchange(borrowed_, std::nullopt);
  set_held_registers(thread.tid, thread.registers);
  ask_ptrace(PTRACE_INTERRUPT, thread.tid);
  resume_with_signal(thread.tid, 0);
  if (!wait_for_interrupt(thread.tid)) throw process_has_ended();
  ask_ptrace(PTRACE_SETSIGMASK, thread.tid, sizeof thread.signal_mask, &thread.signal_mask);
  if (thread.has_missed_stop_signal) kill(static_cast<pid_t>(pid_), SIGSTOP);
}

void HeldProcess::edit_registers(const std::function<void(user_regs_struct&)>& edit) {
  return_thread();
  for (const std::uint32_t tid : threads_) {
    user_regs_struct registers = held_registers(tid);
    edit(registers);
    set_held_registers(tid, registers);
  }
}

}  // namespace regprof
