#pragma once

// Private to EventSet.

#include <sys/ioctl.h>

#include "capture/events/event_set.h"
#include "capture/target/procfs.h"

namespace regprof {

/// One group of events, open for some subjects and CPUs. The set's `mutex_` guards what is open.
class EventSet::Opening final : public OpenEvent {
 public:
  /// A Subject's id, and a CPU.
  using Place = std::pair<int, int>;
  using Descriptors = std::map<Place, std::vector<FileDescriptor>>;

  Opening(EventSet& events, std::vector<const Channel*> members, KernelGroup attrs, bool is_inherited)
      : set(events), channels(std::move(members)), group(std::move(attrs)), inherits(is_inherited) {
    const std::lock_guard lock(set.mutex_);
    take_new_numbers();
  }

  ~Opening() override {
    // Closing a probe's last descriptor is slow, so that happens after the locks are released.
    Descriptors closed;
    const std::scoped_lock lock(set.cpus_mutex_, set.mutex_);
    set.openings_.erase(this);
    closed = retire(descriptors.begin(), descriptors.end());
  }

  [[nodiscard]] EventRole role() const { return channels.back()->written.role; }
  [[nodiscard]] bool is_tracking() const { return role() == EventRole::tracking; }
  [[nodiscard]] bool is_on_command_cgroup() const { return scope && scope->cgroup_fd >= 0; }

  void take_new_numbers() {
    first_number = set.opening_count_;
    set.opening_count_ += static_cast<std::uint32_t>(channels.size());
  }

  /// A group follows its leader. The request reaches the copies that tasks have inherited, too.
  void control(unsigned long request) const {
    for (const auto& [place, members] : descriptors) ioctl(members.front().get(), request, 0);
  }

  void add_losses(const std::vector<FileDescriptor>& members, LossCounts& losses) const {
    for (std::size_t member = 0; member < members.size(); ++member) {
      (is_tracking() ? losses.tracking : losses.samples) +=
          lost_records(members[member], group.attrs()[member].read_format);
    }
  }

  /// Stops the events at some places, and hands their descriptors over to be closed.
  Descriptors retire(Descriptors::iterator first, Descriptors::iterator last) {
    Descriptors retired;
    while (first != last) {
      ioctl(first->second.front().get(), PERF_EVENT_IOC_DISABLE, 0);
      add_losses(first->second, set.closed_losses_);
      for (const FileDescriptor& member : first->second) set.closed_.emplace_back(kernel_time_ns(), event_id(member));
      retired.insert(descriptors.extract(first++));
    }
    return retired;
  }

  EventSet& set;
  /// In the group's order. An auxiliary leader's is null.
  std::vector<const Channel*> channels;
  KernelGroup group;
  bool inherits;
  std::optional<EventScope> scope;
  ProbeTag probe;
  /// Each member's Source::opening is this plus its index.
  std::uint32_t first_number = 0;
  /// Whether what is opened from now on is started at once.
  bool is_enabled = false;
  Descriptors descriptors;
  std::shared_ptr<FileDescriptor> program_holder;
};

}  // namespace regprof
