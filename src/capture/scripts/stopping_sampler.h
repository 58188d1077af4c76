#pragma once

// An interpreter's frames change all the time, and a chain that is read while its thread runs is torn. Without BPF, the
// only way to read them at the moment of a sample is to stop the thread then. So each thread gets an event of its own,
// whose overflow sends it a signal. The thread is traced, and so it stops before its next user instruction. Its
// registers, stack and frames are then all of one moment.
//
// The event counts user code only. A signal that came during a system call could cut a long write short.

#include <map>
#include <memory>

#include "capture/rings/perf_ring.h"
#include "capture/scripts/stopped_samples.h"
#include "capture/trace/tracer.h"

namespace regprof {

/// Samples the threads of one process by stopping them, until it is destroyed or the process calls exec.
class StoppingSampler final : TraceListener {
 public:
  /// `first_sp` is where the first thread's stack ends. Throws Error if the threads cannot be stopped.
  StoppingSampler(std::uint32_t pid, const interpreter& description, Address first_sp, StoppedSamples& samples);
  ~StoppingSampler() override;

 private:
  /// One for each stopping event. It is null if the event could not be opened for the thread.
  using Rings = std::vector<std::unique_ptr<PerfRing>>;

  void on_thread(const ThreadIdentity& thread) override;
  void on_attached() override {}
  void on_exec(std::uint32_t pid) override;
  void on_stop(const StoppedThread& thread) override;
  void on_exit(std::uint32_t tid) override;

  void add_user_state(const StoppedThread& thread, const ThreadRegisters& registers, RawSample& sample);
  [[nodiscard]] std::size_t live_stack_bytes(Address sp, Address thread_pointer) const;

  std::uint32_t pid_;
  interpreter description_;
  Address first_sp_;
  StoppedSamples& samples_;
  /// The tracer's thread holds it in each of the listener's methods.
  std::mutex mutex_;
  std::map<std::uint32_t, Rings> threads_;
  bool is_ending_ = false;
  ThreadWalker walker_;
  ByteBuffer stack_;
  std::array<MemoryRegion, 2> regions_;
  Tracer tracer_{*this, Tracer::Scope::program};
};

}  // namespace regprof
