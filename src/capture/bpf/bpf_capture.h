#pragma once

#include <map>
#include <memory>
#include <span>
#include <vector>

#include "capture/bpf/copy_budget.h"
#include "capture/events/event_layout.h"
#include "capture/events/kernel_access.h"
#include "capture/rings/ring_set.h"

struct bpf_object;
struct interpreter;
struct vm_layout;
struct program_key;
struct plan_key;
struct read_plan;
struct stack_flow;

namespace regprof {

/// The deepest stack that the BPF program copies.
inline constexpr std::uint64_t kMostBpfStackBytes = std::uint64_t{2} << 20;

/// The program in bpf/, loaded. Nothing of it outlives this object and the events that it is attached to.
class BpfCapture {
 public:
  [[nodiscard]] static bool is_permitted();

  /// Throws Error, with the reason, if it is not permitted or does not load.
  explicit BpfCapture(const CaptureOptions& options);
  BpfCapture(const BpfCapture&) = delete;
  BpfCapture& operator=(const BpfCapture&) = delete;
  ~BpfCapture();

  /// Makes it write to these rings, for any task's samples or for those of `writer` alone.
  void connect(const std::vector<CpuRings>& rings, Subject writer = {});
  /// The same for one CPU. Returns the output event that it had until now, which died if the CPU went offline.
  FileDescriptor connect(const CpuRings& rings, Subject writer = {});
  void set_budget(const CopyBudget& budget);

  /// Makes the program run before each of the event's samples. `is_probe` tells a uprobe from an event that counts.
  void attach(const FileDescriptor& event, bool is_probe) const;

  /// Has the program walk that interpreter's frames in the processes that run that program. Any thread may call it.
  void add_interpreter(const program_key& program, const interpreter& description) const;
  /// The same for a virtual machine.
  void add_vm(const program_key& program, const vm_layout& layout) const;

  /// Has it read variables by that plan.
  void set_plan(const plan_key& key, const read_plan& plan) const;
  /// Makes it keep the parameters of each call that passes the event's uprobe.
  void attach_entry(const FileDescriptor& event) const;

  /// Has it report the wake-ups of these processes' threads, and of any process that it samples. False if the kernel
  /// refuses.
  [[nodiscard]] bool watch_wakeups(std::span<const std::uint32_t> pids);

  /// Tells the program how many stack bytes have left a CPU's ring since the start.
  void acknowledge(int cpu, std::uint64_t total_bytes);

  /// By CPU, the events through which it writes. The kernel counts its refused writes on them.
  [[nodiscard]] const std::map<int, FileDescriptor>& outputs() const { return outputs_; }
  [[nodiscard]] std::uint64_t output_read_format() const { return output_attr_.read_format; }

 private:
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  std::span<stack_flow> flows_;
  int sampling_program_ = -1;
  int probe_program_ = -1;
  perf_event_attr output_attr_ = bpf_message_layout();
  std::map<int, FileDescriptor> outputs_;
  FileDescriptor wakeup_link_;
};

}  // namespace regprof
