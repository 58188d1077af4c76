#pragma once

#include <condition_variable>
#include <mutex>

#include "capture/trace/suspension.h"
#include "capture/trace/tracer.h"

namespace regprof {

/// Keeps the memory of an exiting process until the recorder has read what its last samples need. It traces the first
/// thread alone, which the kernel then stops on its way out, before it gives up the memory that all threads share.
class ExitHold final : TraceListener {
 public:
  /// A process that cannot be traced exits as usual.
  explicit ExitHold(std::uint32_t pid);
  ~ExitHold() override { note_progress(UINT64_MAX); }

  /// Every sample up to this time has been dealt with.
  void note_progress(std::uint64_t time_ns);

 private:
  void on_thread(const ThreadIdentity& /*thread*/) override {}
  void on_attached() override { suspension_.emplace(); }
  void on_exec(std::uint32_t /*pid*/) override {}
  void on_stop(const StoppedThread& /*thread*/) override {}
  void on_exiting() override;
  void on_exit(std::uint32_t /*tid*/) override {}
  [[nodiscard]] bool is_done() const override { return suspension_ && suspension_->must_let_go(); }

  std::mutex mutex_;
  std::condition_variable progressed_;
  std::uint64_t progress_ns_ = 0;
  std::optional<SuspensionGuard> suspension_;
  /// Last, since its thread uses the others.
  Tracer tracer_{*this, Tracer::Scope::exit};
};

}  // namespace regprof
