#include "capture/trace/tracer.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <mutex>
#include <ranges>
#include <set>
#include <utility>

#include "base/os/file.h"
#include "base/text/text.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

/// A repeated wait starts its timeout afresh, so under a steady stream of signals it must fail now and then.
constexpr unsigned kMostRestartsInARow = 16;

/// The handler stays for as long as any tracer holds it.
std::shared_ptr<void> hold_wake_handler() {
  static std::mutex mutex;
  static std::size_t holders = 0;
  static struct sigaction previous{};
  const std::lock_guard lock(mutex);
  struct sigaction wake{};
  wake.sa_handler = [](int) {};
  if (holders++ == 0) sigaction(Tracer::kWakeSignal, &wake, &previous);
  return {nullptr, [](void*) {
            const std::lock_guard last_lock(mutex);
            if (--holders == 0) sigaction(Tracer::kWakeSignal, &previous, nullptr);
          }};
}

bool is_trap_signal(std::uint32_t tid, int signal) {
  siginfo_t info{};
  return (signal == static_cast<int>(TrapSignal::quiet) || signal == static_cast<int>(TrapSignal::insistent)) &&
         ptrace(PTRACE_GETSIGINFO, tid, nullptr, &info) == 0 && info.si_code == POLL_IN;
}

/// How often the thread has gone to sleep or stopped.
std::uint64_t sleeps_of(std::uint32_t tid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", tid)).value_or("");
  for (std::string_view line : lines_of(status)) {
    if (take_word(line) == "voluntary_ctxt_switches:") return parse_unsigned(line).value_or(0);
  }
  return 0;
}

void block_all_signals_but_wake() {
  sigset_t blocked;
  sigfillset(&blocked);
  // SIGBUS is how a truncated binary is noticed.
  for (const int signal : {Tracer::kWakeSignal, SIGBUS, SIGSEGV}) sigdelset(&blocked, signal);
  pthread_sigmask(SIG_SETMASK, &blocked, nullptr);
}

}  // namespace

std::optional<ThreadIdentity> ThreadIdentity::read(std::uint32_t tid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", tid)).value_or("");
  ThreadIdentity identity{.tid = tid};
  for (std::string_view line : lines_of(status)) {
    const std::string_view key = take_word(line);
    const auto number = static_cast<std::uint32_t>(parse_unsigned(line).value_or(0));
    if (key == "State:" && (line.starts_with('Z') || line.starts_with('X'))) return std::nullopt;
    if (key == "Tgid:") identity.pid = number;
    if (key == "PPid:") identity.parent_pid = number;
    if (key == "TracerPid:") identity.tracer_tid = number;
  }
  return identity.pid != 0 ? std::optional(identity) : std::nullopt;
}

bool stop_thread_on_event(int event_fd, std::uint32_t tid, TrapSignal signal) {
  const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(tid)};
  return fcntl(event_fd, F_SETSIG, static_cast<int>(signal)) == 0 && fcntl(event_fd, F_SETOWN_EX, &owner) == 0 &&
         fcntl(event_fd, F_SETFL, O_ASYNC) == 0;
}

bool Tracer::Traced::may_restart_wait(std::uint64_t sleeps_now) {
  // A wait that was repeated and cut short again has slept once and stopped once. More than that, and it had ended.
  if (sleeps_now - std::exchange(sleeps, sleeps_now) > 2) restarted_waits = 0;
  return ++restarted_waits % kMostRestartsInARow != 0;
}

int Tracer::start(const std::vector<std::uint32_t>& pids, const std::vector<std::uint32_t>& tids,
                  const std::function<std::vector<std::uint32_t>()>& find_more) {
  wake_handler_ = hold_wake_handler();
  std::promise<int> seized;
  std::future<int> result = seized.get_future();
  std::packaged_task<void()> task([&, seized = std::move(seized)]() mutable {
    block_all_signals_but_wake();
    try {
      seized.set_value(seize_all(pids, tids, find_more));
    } catch (...) {
      return seized.set_exception(std::current_exception());
    }
    follow();
  });
  finished_ = task.get_future();
  thread_ = std::thread(std::move(task));
  return result.get();
}

std::exception_ptr Tracer::stop() {
  if (!thread_.joinable()) return nullptr;
  is_stopping_ = true;
  // The signal can come just before the thread begins to wait.
  do {
    pthread_kill(thread_.native_handle(), kWakeSignal);
  } while (finished_.wait_for(std::chrono::milliseconds(5)) != std::future_status::ready);
  thread_.join();
  wake_handler_.reset();
  try {
    finished_.get();
  } catch (...) {
    return std::current_exception();
  }
  return nullptr;
}

int Tracer::seize_all(std::vector<std::uint32_t> pids, const std::vector<std::uint32_t>& tids,
                      const std::function<std::vector<std::uint32_t>()>& find_more) {
  int first_error = 0;
  std::set<std::uint32_t> tried;
  const auto try_once = [&](std::uint32_t tid, bool with_offspring) {
    const int error = tried.insert(tid).second ? seize(tid, with_offspring) : 0;
    if (first_error == 0) first_error = error;
  };
  // A thread that is not yet traced can start another.
  for (bool is_growing = true; is_growing;) {
    const std::size_t before = traced_.size() + pids.size();
    for (const std::uint32_t pid : std::views::reverse(pids)) {
      for (const std::uint32_t tid : threads_of(pid)) try_once(tid, true);
    }
    if (find_more) std::ranges::copy(find_more(), std::back_inserter(pids));
    is_growing = traced_.size() + pids.size() != before;
  }
  for (const std::uint32_t tid : tids) try_once(tid, false);
  listener_.on_attached();
  return first_error;
}

int Tracer::seize(std::uint32_t tid, bool with_offspring) {
  std::uintptr_t options = PTRACE_O_TRACEEXEC;
  if (scope_ == Scope::exit) options |= PTRACE_O_TRACEEXIT;
  if (with_offspring) options |= PTRACE_O_TRACECLONE;
  if (with_offspring && scope_ == Scope::descendants) options |= PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK;
  const int error = ptrace(PTRACE_SEIZE, tid, nullptr, options) == 0 ? 0 : errno;
  const auto identity = ThreadIdentity::read(tid);
  // One that a traced thread has just started is ours already, and will report its first stop.
  if (!identity || (error != 0 && identity->tracer_tid == static_cast<std::uint32_t>(gettid()))) return 0;
  if (error == 0)
    traced_[tid].is_our_child = identity->pid == tid && identity->parent_pid == static_cast<std::uint32_t>(getpid());
  listener_.on_thread(*identity);
  return error;
}

void Tracer::follow() {
  constexpr int kOwnTracees = WEXITED | __WALL | __WNOTHREAD;
  while (!is_stopping_ && !listener_.is_done()) {
    // WNOWAIT leaves the stop pending, so its signal is still delivered if we die before we pass it on.
    siginfo_t change{};
    if (waitid(P_ALL, 0, &change, kOwnTracees | WNOWAIT) != 0) {
      if (errno == EINTR) continue;
      return;
    }
    const auto tid = static_cast<std::uint32_t>(change.si_pid);
    if (change.si_code == CLD_TRAPPED) {
      handle_stop(tid, change.si_status);
      continue;
    }
    // The command has ended, and with it the recording.
    if (traced_[tid].is_our_child) return;
    waitid(P_PID, tid, &change, kOwnTracees | WNOHANG);
    traced_.erase(tid);
    listener_.on_exit(tid);
  }
}

void Tracer::handle_stop(std::uint32_t tid, int status) {
  const int event = status >> 8;
  const int signal = status & 0xff;
  const auto [traced, is_new] = traced_.try_emplace(tid);
  if (const auto identity = is_new ? ThreadIdentity::read(tid) : std::nullopt) listener_.on_thread(*identity);

  // After an exec has changed a thread's id, the kernel refuses every request until that stop is collected.
  siginfo_t collected{};
  if (event == PTRACE_EVENT_EXEC) waitid(P_PID, tid, &collected, WSTOPPED | WNOHANG | __WALL | __WNOTHREAD);

  auto thread = StoppedThread::read(tid);
  if (event == PTRACE_EVENT_EXEC) {
    // A thread that is not the leader takes the leader's id, and its own vanishes without an exit.
    unsigned long former_tid = tid;
    ptrace(PTRACE_GETEVENTMSG, tid, nullptr, &former_tid);
    if (former_tid != tid) traced_.erase(static_cast<std::uint32_t>(former_tid));
    listener_.on_exec(tid);
    if (scope_ != Scope::descendants) is_stopping_ = true;
  } else if (event == PTRACE_EVENT_EXIT) {
    listener_.on_exiting();
  } else if (thread) {
    listener_.on_stop(*thread);
  }

  if (event == PTRACE_EVENT_STOP && signal != SIGTRAP) {
    // Job control has stopped it, and it stays so until SIGCONT.
    ptrace(PTRACE_LISTEN, tid, nullptr, nullptr);
    return;
  }
  // The kernel wakes a traced thread even for a signal that it ignores.
  if (thread && thread->was_waiting() && traced->second.may_restart_wait(sleeps_of(tid))) thread->restart_wait();
  const int passed_on = event == 0 && !is_trap_signal(tid, signal) ? signal : 0;
  ptrace(thread && thread->is_stepping_over_breakpoint() ? PTRACE_SINGLESTEP : PTRACE_CONT, tid, nullptr,
         static_cast<std::uintptr_t>(passed_on));
}

}  // namespace regprof
