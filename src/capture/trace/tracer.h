#pragma once

#include <atomic>
#include <csignal>
#include <functional>
#include <future>
#include <map>
#include <thread>
#include <vector>

#include "capture/trace/stopped_thread.h"

namespace regprof {

/// A thread's place among its relatives.
struct ThreadIdentity {
  std::uint32_t tid = 0;
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;
  std::uint32_t tracer_tid = 0;

  /// None once it has exited.
  [[nodiscard]] static std::optional<ThreadIdentity> read(std::uint32_t tid);
};

/// Told what the traced threads do. The thread concerned stays stopped until the method returns.
class TraceListener {
 public:
  virtual ~TraceListener() = default;

  /// A new thread or process, before its first instruction. Or one that was there already, which is not stopped.
  virtual void on_thread(const ThreadIdentity& thread) = 0;
  /// Every thread that was there already has been reported.
  virtual void on_attached() = 0;
  /// Before the new program's first instruction. The process now has one thread, whose id is `pid`.
  virtual void on_exec(std::uint32_t pid) = 0;
  /// Any other stop, which a trap can have caused.
  virtual void on_stop(const StoppedThread& thread) = 0;
  /// With Tracer::Scope::exit. The thread is about to exit, and its process still has its memory.
  virtual void on_exiting() {}
  virtual void on_exit(std::uint32_t tid) = 0;
  /// Asked between events, and after a signal. True ends the tracing.
  [[nodiscard]] virtual bool is_done() const { return false; }
};

/// A trap's signal must be harmless, since it is delivered if regprof dies first. That rules out SIGTRAP and SIGSTOP.
enum class TrapSignal : std::uint8_t {
  /// A thread that blocks signals runs on. Servers give SIGWINCH a meaning, and next to nothing does SIGURG.
  quiet = SIGURG,
  /// Sending it stops every traced thread of the process, whether or not they block it.
  insistent = SIGCONT,
};

/// Has a perf event stop the traced thread `tid` when it fires. The signal never reaches the thread while it is traced.
[[nodiscard]] bool stop_thread_on_event(int event_fd, std::uint32_t tid, TrapSignal signal);

/// Follows threads and all that they start with ptrace, on a thread of its own. It changes no code and steps nothing,
/// so when that thread ends, even by SIGKILL, the kernel lets them all run on as if nothing had happened.
class Tracer {
 public:
  /// With `Scope::program` it follows new threads but no child process, and ends at an exec. `Scope::exit` is the same,
  /// but also stops threads as they exit.
  enum class Scope : std::uint8_t { descendants, program, exit };

  /// Interrupts our own thread's waitid. It is ignored by default, so one that comes late does no harm.
  static constexpr int kWakeSignal = SIGURG;

  explicit Tracer(TraceListener& listener, Scope scope = Scope::descendants) : listener_(listener), scope_(scope) {}
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer() { stop(); }

  /// Follows `pids` with all that they start, and `tids` alone. Returns once each thread has been reported. Those
  /// that cannot be traced are reported too, and the result is then the errno value.
  /// Until then `find_more`, if given, is asked for further processes, which untraced ones may have started.
  [[nodiscard]] int start(const std::vector<std::uint32_t>& pids, const std::vector<std::uint32_t>& tids,
                          const std::function<std::vector<std::uint32_t>()>& find_more = {});
  /// Gives what the listener threw, if anything did. Following ended at that point.
  std::exception_ptr stop();

 private:
  struct Traced {
    /// Its exit status is not ours to collect.
    bool is_our_child = false;
    unsigned restarted_waits = 0;
    /// The kernel's count when a wait was last cut short.
    std::uint64_t sleeps = 0;

    [[nodiscard]] bool may_restart_wait(std::uint64_t sleeps_now);
  };

  int seize_all(std::vector<std::uint32_t> pids, const std::vector<std::uint32_t>& tids,
                const std::function<std::vector<std::uint32_t>()>& find_more);
  int seize(std::uint32_t tid, bool with_offspring);
  void follow();
  void handle_stop(std::uint32_t tid, int status);

  TraceListener& listener_;
  Scope scope_;
  std::map<std::uint32_t, Traced> traced_;
  std::atomic<bool> is_stopping_ = false;
  std::shared_ptr<void> wake_handler_;
  std::future<void> finished_;
  std::thread thread_;
};

}  // namespace regprof
