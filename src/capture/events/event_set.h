#pragma once

#include <atomic>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <unordered_map>

#include "capture/bpf/bpf_capture.h"
#include "capture/events/channel.h"
#include "capture/events/event_group.h"
#include "capture/events/event_layout.h"
#include "capture/events/event_opener.h"
#include "capture/events/kernel_group.h"
#include "capture/target/live_target.h"
#include "capture/target/target_threads.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

/// Records that the kernel could not write.
struct LossCounts {
  std::uint64_t samples = 0;
  std::uint64_t tracking = 0;
};

/// A session's events and their descriptors: one for each CPU, and for each thread that was there at the start. The
/// kernel copies them to the threads that are born later, and where it cannot, the set opens theirs too. If the command
/// has a cgroup of its own, the timers and hardware counters are opened on that instead.
class EventSet final : public EventOpener {
 public:
  /// Declared events and their groups are added to `delivered`. `bpf` may be null. All of them outlive the set.
  EventSet(const LayoutRules& rules, const LiveTarget& target, std::vector<CpuRings>& rings, BpfCapture* bpf,
           RecordingInfo& delivered, Diagnostics& diagnostics);
  ~EventSet() override;

  const Event& declare(std::string name, EventRole role, const perf_event_attr& attr) override;
  [[nodiscard]] std::unique_ptr<OpenEvent> open(const Event& event, const perf_event_attr& source,
                                                const std::optional<EventScope>& scope, ProbeTag probe) override;
  /// Declares a group's events and keeps them open on the whole target. Returns the first.
  const Event& add(const EventGroup& group);
  /// Declares the event whose samples are the BPF program's wakeup_messages.
  void declare_wakeups();
  /// Null until then.
  [[nodiscard]] const Source* wakeup_source() const { return wakeups_ ? &*wakeups_ : nullptr; }
  /// Zero if `group` would open, else the errno value.
  [[nodiscard]] int try_open(const EventGroup& group) const;

  void start_tracking();
  /// Opens all events on processes that were born while they were being opened, and may have inherited only some.
  void add_processes(std::span<const std::uint32_t> pids);
  void start_sampling();
  /// A child that is forked while the kernel enables an inherited event can get a copy that stays disabled.
  void enable_again();
  void stop();

  // Once the drain thread runs, it alone calls these.

  /// Learns of the target's threads from its tracking records, which come in time order.
  void observe(const Record& record);
  /// Learns of them from /proc, after a time without such records.
  void reread_threads();
  /// The target's processes, as far as those two have told. Before the drain thread runs, any thread may ask.
  [[nodiscard]] std::vector<std::uint32_t> processes() const { return threads_.processes(); }
  /// If one of these processes has left the command's cgroup, moves the events from there to all tasks. True if it did.
  bool follow_out_of_cgroup(std::span<const std::uint32_t> pids);
  /// Opens what a CPU lacks that has come online. `new_rings` are for one that had none, and join the set's.
  void open_on_online_cpu(int cpu, std::optional<CpuRings> new_rings);

  /// By the kernel's own count, which needs Linux 6.0.
  [[nodiscard]] LossCounts losses() const;

  /// Whether any event is open on the command's cgroup.
  [[nodiscard]] bool uses_command_cgroup() const;
  /// Whether any event takes its stacks that way.
  [[nodiscard]] bool uses_bpf() const;
  [[nodiscard]] bool is_cpu_wide() const { return target_.is_cpu_wide(); }

  /// Whether a thread can have both inherited an event and been given its own, and so write each record twice.
  [[nodiscard]] bool may_overlap() const { return may_overlap_; }

  /// Calls `read`, which may use `find`, while no id is added.
  void with_sources(const std::function<void()>& read);
  [[nodiscard]] const Source* find(std::uint64_t id) const;
  /// Lets go of the ids of closed events. The rings have been emptied of all that was written before `time_ns`.
  void forget_closed_before(std::uint64_t time_ns);

 private:
  class Opening;
  using Cpus = std::span<const CpuRings>;

  [[nodiscard]] KernelGroup kernel_group(const EventGroup& group) const;
  [[nodiscard]] bool can_inherit(const EventGroup& group) const;
  /// Null if the group is not to be opened there, or cannot be.
  [[nodiscard]] std::unique_ptr<Opening> open_on_command_cgroup(const EventGroup& group,
                                                                const std::vector<const Channel*>& members);
  /// Opens it on every CPU, and starts it if the session samples.
  [[nodiscard]] std::unique_ptr<Opening> open_everywhere(std::unique_ptr<Opening> opening);
  void open_on_subjects(Opening& opening, Cpus cpus);
  void open_on_processes(Opening& opening, Cpus cpus);
  void open_on_threads_of(Opening& opening, std::span<const std::uint32_t> pids, Cpus cpus);
  void open_on(Opening& opening, Subject subject, bool inherits, Cpus cpus);
  void connect(Opening& opening, std::size_t member, const FileDescriptor& descriptor, const CpuRings& rings);
  void attach_bpf(Opening& opening, const perf_event_attr& attr, const FileDescriptor& descriptor);
  void open_on_new_thread(Opening& opening, std::uint32_t tid, Cpus cpus);
  void follow_thread(std::uint32_t tid, bool is_born);
  void catch_up_with_added_cpus(const TaskRecord& fork, std::uint64_t time_ns);
  void reconnect_bpf(const CpuRings& rings);
  [[nodiscard]] bool samples_on(int cpu, EventRole role) const;

  LayoutRules rules_;
  const LiveTarget& target_;
  BpfCapture* bpf_;
  RecordingInfo& delivered_;
  Diagnostics& diagnostics_;
  std::deque<Channel> channels_;
  std::optional<Source> wakeups_;
  /// For the exits of timed calls, which are no event of the recording.
  Channel exit_channel_;
  std::atomic<bool> may_overlap_ = false;
  TargetThreads threads_;
  /// Where the added CPUs begin in `rings_`, and when the last of them had been opened on the threads that we knew.
  std::size_t first_added_cpu_;
  std::uint64_t cpu_added_ns_ = 0;
  /// The threads that we learnt of too late for that, and when they got those CPUs' events.
  std::map<std::uint32_t, std::uint64_t> caught_up_ns_;

  /// Keeps a CPU from being added while another thread opens or closes an event. It is taken before `mutex_`.
  std::mutex cpus_mutex_;
  std::vector<CpuRings>& rings_;

  /// Guards the rest.
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, Source> sources_;
  std::set<Opening*> openings_;
  std::uint32_t opening_count_ = 0;
  /// By tracepoint: the descriptor that its BPF program hangs on, which must stay open while any other is.
  std::map<std::uint64_t, std::weak_ptr<FileDescriptor>> program_holders_;
  /// When each event was closed, and its id.
  std::deque<std::pair<std::uint64_t, std::uint64_t>> closed_;
  LossCounts closed_losses_;
  bool is_sampling_ = false;
  bool has_stopped_ = false;
  std::vector<std::unique_ptr<Opening>> own_;
};

}  // namespace regprof
