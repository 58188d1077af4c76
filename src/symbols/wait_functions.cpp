#include "symbols/wait_functions.h"

#include <algorithm>

#include "base/text/text.h"
#include "model/module.h"

namespace regprof {
namespace {

struct ClueRule {
  /// Any part of a name, so that it fits the prefixes and suffixes that versions and compilers add.
  std::string_view part;
  WaitClue clue;
  bool is_whole_name = false;
};

using enum WaitReason;

constexpr WaitClue kKernelLock{lock, "[kernel lock]"};
constexpr WaitClue kFileLock{lock, "[file lock]"};

constexpr auto kKernelClues = std::to_array<ClueRule>({
    {"futex_", {futex}},
    {"nanosleep", {sleep}},
    {"sys_pause", {sleep}},
    {"sigsuspend", {sleep}},
    {"ep_poll", {poll}},
    {"epoll_", {poll}},
    {"poll_schedule_timeout", {poll}},
    {"do_select", {poll}},
    {"sys_poll", {poll}},
    {"io_cqring_wait", {poll}},
    {"io_getevents", {poll}},
    {"rwsem_down", kKernelLock},
    {"__mutex_lock", kKernelLock},
    {"locks_lock_inode_wait", kFileLock},
    {"flock_lock_inode_wait", kFileLock},
    {"fcntl_setlk", kFileLock},
    {"sys_flock", kFileLock},
    {.part = "do_wait", .clue = {condition}, .is_whole_name = true},
    {"kernel_wait", {condition}},
    {"kernel_clone", {condition}},
    {"sigtimedwait", {condition}},
    {"semtimedop", {condition}},
    {"do_signal_stop", {other}},
    {"ptrace_stop", {other}},
    {"io_schedule", {io}},
    {"pipe_", {io}},
    {"wait_for_partner", {io}},
    {"sock_", {io}},
    {"sk_wait_", {io}},
    {"sk_stream_wait_", {io}},
    {"skb_wait_", {io}},
    {"unix_stream_", {io}},
    {"inet_csk_accept", {io}},
    {"_connect", {io}},
    {"tty_", {io}},
    {"vfs_", {io}},
    {"ksys_read", {io}},
    {"ksys_write", {io}},
    {"fsync", {io}},
    {"filemap_", {io}},
    {"msgrcv", {io}},
    {"mq_timed", {io}},
    {"preempt_schedule", {preempted}},
    {"cond_resched", {preempted}},
    {"sched_yield", {preempted}},
    {"exit_to_user_mode", {preempted}},
    {"do_notify_resume", {preempted}},
});

constexpr WaitClue kGil{lock, "[GIL]"};
constexpr WaitClue kJavaLock{lock, "[Java lock]"};

constexpr auto kFutexClues = std::to_array<ClueRule>({
    // How pthread_cond_wait takes its mutex again.
    {"pthread_mutex_cond_lock", {.reason = lock, .is_final = true}},
    {"pthread_mutex_lock", {lock}},
    {"pthread_mutex_timedlock", {lock}},
    {"pthread_mutex_clocklock", {lock}},
    {"pthread_rwlock_", {lock}},
    {"lll_lock_wait", {lock}},
    {"::lock_contended", {lock}},
    {"::read_contended", {lock}},
    {"::write_contended", {lock}},
    {"parking_lot::raw_", {lock, "[parking_lot lock]"}},
    {"Mutex::LockSlow", {lock, "[Abseil mutex]"}},
    {"runtime.lock2", {lock, "[Go runtime lock]"}},
    {"ObjectMonitor::enter", {lock, "[Java monitor]"}},
    {"java.util.concurrent.locks.Reentrant", kJavaLock},
    {"java.util.concurrent.locks.StampedLock", kJavaLock},
    {"[waiting for the GIL]", kGil},
    {"take_gil", kGil},
    {"PyEval_RestoreThread", kGil},
    {"PyEval_AcquireThread", kGil},
    {"PyThread_acquire_lock", {lock}},
    {"PyMutex_Lock", {lock, "[Python lock]"}},
    {"pthread_cond_", {condition}},
    {"pthread_join", {condition}},
    {"pthread_clockjoin", {condition}},
    {"pthread_timedjoin", {condition}},
    {"pthread_barrier_wait", {condition}},
    {"sem_wait", {condition}},
    {"sem_timedwait", {condition}},
    {"sem_clockwait", {condition}},
    {"std::__atomic_futex", {condition}},
    {"std::__atomic_wait", {condition}},
    {"::condvar::", {condition}},
    {"::thread_parking::", {condition}},
    {"::thread_parker::", {condition}},
    {"Parker::park", {condition}},
    {"std::thread::park", {condition}},
    {"CondVar::Wait", {condition}},
    {"runtime.notesleep", {condition}},
    {"runtime.notetsleep", {condition}},
    {"Condition.wait", {condition}},
    {"Thread.join", {condition}},
    {"Thread._wait_for_tstate_lock", {condition}},
    {"SimpleQueue_get", {condition}},
    {"java.lang.Thread.sleep", {sleep}},
});

/// How the names of the wrappers around a lock begin.
constexpr auto kLockingPrefixes = std::to_array<std::string_view>({"pthread_",
                                                                   "__pthread_",
                                                                   "___pthread_",
                                                                   "__lll_",
                                                                   "lll_",
                                                                   "__GI_",
                                                                   "__futex_",
                                                                   "futex_",
                                                                   "__gthread_",
                                                                   "__glibcxx_",
                                                                   "__libcpp_",
                                                                   "std::",
                                                                   "<std::",
                                                                   "core::",
                                                                   "<core::",
                                                                   "parking_lot",
                                                                   "<parking_lot",
                                                                   "lock_api::",
                                                                   "<lock_api::",
                                                                   "absl::",
                                                                   "runtime.",
                                                                   "java.util.concurrent.locks.",
                                                                   "jdk.internal.misc.",
                                                                   "[waiting for the GIL]"});

const WaitClue* find_clue(std::span<const ClueRule> rules, std::string_view function) {
  const auto rule = std::ranges::find_if(rules, [&](const ClueRule& each) {
    return each.is_whole_name ? function == each.part : function.find(each.part) != function.npos;
  });
  return rule != rules.end() ? &rule->clue : nullptr;
}

bool is_locking_function(std::string_view function) {
  // A C++ template's name starts with its return type.
  if (function.starts_with("void ")) function.remove_prefix(5);
  return std::ranges::any_of(kLockingPrefixes, [&](std::string_view prefix) { return function.starts_with(prefix); });
}

}  // namespace

const WaitClue* kernel_wait_clue(std::string_view function) { return find_clue(kKernelClues, function); }

const WaitClue* futex_wait_clue(std::string_view function) { return find_clue(kFutexClues, function); }

bool is_c_library(const Module* module) {
  if (module == nullptr) return false;
  const std::string_view name = base_name(module->path());
  return name.starts_with("libc.so") || name.starts_with("libc-2.") || name.starts_with("libpthread") ||
         name.starts_with("ld-musl");
}

std::string_view lock_user(std::span<const Frame> frames, std::span<const Location* const> locations) {
  std::string_view native;
  for (std::size_t index = 0; index < locations.size(); ++index) {
    const Location& location = *locations[index];
    const bool is_script = !location.runtime.empty();
    const bool is_vdso = location.module != nullptr && location.module->kind() == ModuleKind::vdso;
    if (!is_script && (!native.empty() || frames[index].mode != Mode::user || is_vdso || is_c_library(location.module)))
      continue;
    for (const SourceFrame& source : location.chain) {
      if (is_locking_function(source.function)) continue;
      if (is_script) return source.function;
      native = source.function.empty() ? location.label : source.function;
      break;
    }
  }
  return native;
}

}  // namespace regprof
