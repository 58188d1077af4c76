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
#include "capture/events/event_layout.h"
#include "capture/events/event_opener.h"
#include "capture/target/live_target.h"

namespace regprof {

/// Records that the kernel could not write.
struct LossCounts {
  std::uint64_t samples = 0;
  std::uint64_t tracking = 0;
};

/// A session's events and their descriptors: one for each CPU, and for each thread that was there at the start.
class EventSet final : public EventOpener {
 public:
  /// Declared events are added to `delivered`. `bpf` may be null. All of them outlive the set.
  EventSet(const LayoutRules& rules, const LiveTarget& target, const std::vector<CpuRings>& rings, BpfCapture* bpf,
           std::deque<Event>& delivered);
  ~EventSet() override;

  const Event& declare(std::string name, EventRole role, const perf_event_attr& attr) override;
  [[nodiscard]] std::unique_ptr<OpenEvent> open(const Event& event, const perf_event_attr& source,
                                                const std::optional<EventScope>& scope) override;
  /// Declares an event and keeps it open on the whole target.
  const Event& add(const Event& event);
  /// Zero if `event` would open, else the errno value.
  [[nodiscard]] int try_open(const Event& event) const;

  void start_tracking();
  void start_sampling();
  void stop();

  /// By the kernel's own count, which needs Linux 6.0.
  [[nodiscard]] LossCounts losses() const;

  /// Whether any event takes its stacks that way.
  [[nodiscard]] bool uses_bpf() const;

  /// Whether a thread can have both inherited an event and been given its own, and so write each record twice.
  [[nodiscard]] bool may_overlap() const { return may_overlap_; }

  /// Calls `read`, which may use `find`, while no id is added.
  void with_sources(const std::function<void()>& read);
  [[nodiscard]] const Source* find(std::uint64_t id) const;
  /// Lets go of the ids of closed events. The rings have been emptied of all that was written before `time_ns`.
  void forget_closed_before(std::uint64_t time_ns);

 private:
  class Opening;

  void open_on_target(Opening& opening);
  void open_on(Opening& opening, Subject subject, bool inherits);
  void attach_bpf(Opening& opening, const FileDescriptor& descriptor);
  [[nodiscard]] bool samples_on(int cpu, EventRole role) const;

  LayoutRules rules_;
  const LiveTarget& target_;
  const std::vector<CpuRings>& rings_;
  BpfCapture* bpf_;
  std::deque<Event>& delivered_;
  std::deque<Channel> channels_;
  std::atomic<bool> may_overlap_ = false;

  /// Guards the rest.
  mutable std::mutex mutex_;
  std::unordered_map<std::uint64_t, Source> sources_;
  std::set<Opening*> openings_;
  std::uint32_t opening_count_ = 0;
  /// By tracepoint: the descriptor that its BPF program hangs on, which must stay open while any other is.
  std::map<std::uint64_t, std::weak_ptr<FileDescriptor>> program_holders_;
  /// When, and the id.
  std::deque<std::pair<std::uint64_t, std::uint64_t>> closed_;
  LossCounts closed_losses_;
  bool is_sampling_ = false;
  bool has_stopped_ = false;
  std::vector<std::unique_ptr<OpenEvent>> own_;
};

}  // namespace regprof
