#include "capture/events/event_set.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <unordered_set>

#include "capture/events/event_choice.h"
#include "capture/events/opening.h"
#include "capture/waits/wakeups.h"

namespace regprof {
namespace {

/// Each round is over the threads that the last one missed, so they shrink fast. Those born later still inherit.
constexpr int kMostAttachRounds = 16;

}  // namespace

EventSet::EventSet(const LayoutRules& rules, const LiveTarget& target, std::vector<CpuRings>& rings, BpfCapture* bpf,
                   RecordingInfo& delivered, Diagnostics& diagnostics)
    : rules_(rules),
      target_(target),
      bpf_(bpf),
      delivered_(delivered),
      diagnostics_(diagnostics),
      exit_channel_{{.attr = rules.exit_attr(), .name = "returns", .ids = {0}, .role = EventRole::call}},
      threads_(target.whole_processes(), [this](std::uint32_t tid, bool is_born) { follow_thread(tid, is_born); }),
      first_added_cpu_(rings.size()),
      rings_(rings) {
  exit_channel_.delivered = &exit_channel_.written;
  if (bpf_ == nullptr) return;
  for (const auto& [cpu, output] : bpf_->outputs()) sources_[event_id(output)] = {};
}

EventSet::~EventSet() { own_.clear(); }

const Event& EventSet::declare(std::string name, EventRole role, const perf_event_attr& attr) {
  const std::size_t index = delivered_.events.size();
  const Event asked{.attr = attr, .name = std::move(name), .ids = {index + 1}, .role = role, .index = index};
  Event& delivered = delivered_.events.emplace_back(asked);
  delivered_.event_index_by_id[asked.ids.front()] = index;
  delivered.attr = rules_.delivered_attr(asked);
  Channel& channel = channels_.emplace_back(Channel{asked, &delivered, rules_.takes_stack_by_bpf(asked)});
  channel.written.attr = rules_.kernel_attr(asked);
  return delivered;
}

void EventSet::declare_wakeups() {
  const Event asked = wakeup_event();
  Channel& channel = channels_.at(declare(asked.name, asked.role, asked.attr).index);
  channel.written.attr = bpf_message_layout();
  wakeups_ = {.channel = &channel};
}

KernelGroup EventSet::kernel_group(const EventGroup& group) const {
  std::vector<perf_event_attr> attrs;
  if (group.auxiliary_leader) {
    attrs.push_back(rules_.kernel_attr({.attr = with_modes_of(group.events.front().attr, *group.auxiliary_leader)}));
  }
  for (const Event& event : group.events) attrs.push_back(rules_.kernel_attr(event));
  return KernelGroup(std::move(attrs), group.core_pmu);
}

bool EventSet::can_inherit(const EventGroup& group) const {
  return !group.reads_counters || rules_.kernel.inherits_counter_reads;
}

const Event& EventSet::add(const EventGroup& group) {
  const std::size_t first = delivered_.events.size();
  std::vector<const Channel*> members(group.auxiliary_leader ? 1 : 0);
  for (Event event : group.events) {
    event.attr.inherit = can_inherit(group);
    members.push_back(&channels_.at(declare(event.name, event.role, event.attr).index));
  }
  for (std::size_t index = first; index < delivered_.events.size() && group.reads_counters; ++index) {
    Event& delivered = delivered_.events[index];
    const perf_event_attr& sampler = delivered_.events[first + group.sampler].attr;
    if (only_counts(delivered)) delivered.attr = counting_member_attr(sampler, delivered.attr);
    for (const Channel* member : members) {
      channels_[index].read_events.push_back(member != nullptr ? member->delivered : nullptr);
    }
  }
  if (const auto size = static_cast<std::uint32_t>(group.events.size()); size > 1) {
    delivered_.groups.push_back({group.name, static_cast<std::uint32_t>(first), size});
  }
  std::unique_ptr<Opening> opening = open_on_command_cgroup(group, members);
  if (!opening) {
    opening = open_everywhere(std::make_unique<Opening>(*this, members, kernel_group(group), can_inherit(group)));
  }
  own_.push_back(std::move(opening));
  return delivered_.events[first];
}

std::unique_ptr<EventSet::Opening> EventSet::open_on_command_cgroup(const EventGroup& group,
                                                                    const std::vector<const Channel*>& members) {
  const auto is_timer = [](const Event& event) { return is_cpu_clock(event.attr) || is_hardware_event(event.attr); };
  const CommandCgroup* cgroup = target_.command_cgroup();
  if (cgroup == nullptr || group.reads_counters || std::ranges::none_of(group.events, is_timer)) return nullptr;
  auto opening = std::make_unique<Opening>(*this, members, kernel_group(group), false);
  opening->scope = {.cgroup_fd = cgroup->fd()};
  try {
    return open_everywhere(std::move(opening));
  } catch (const OpenRefused&) {
    return nullptr;
  }
}

int EventSet::try_open(const EventGroup& group) const {
  const KernelGroup attrs = kernel_group(group);
  // Whether we may watch the target is another question, which opening the event there answers.
  const Subject subject{.id = is_cpu_wide() ? target_.cgroup_fd() : 0, .is_cgroup = target_.cgroup_fd() >= 0};
  int error = ENOENT;
  for (const CpuRings& rings : rings_) {
    if (!samples_on(rings.cpu, EventRole::counter)) continue;
    const KernelGroup::Opened opened = attrs.open(subject, rings.cpu, !is_cpu_wide() && can_inherit(group));
    error = opened.error;
    if (!opened.is_for_other_cpus) break;
  }
  return error;
}

std::unique_ptr<OpenEvent> EventSet::open(const Event& event, const perf_event_attr& source,
                                          const std::optional<EventScope>& scope, ProbeTag probe) {
  const Channel& channel = probe.is_exit() ? exit_channel_ : channels_.at(event.index);
  auto opening = std::make_unique<Opening>(*this, std::vector{&channel},
                                           KernelGroup({with_sample_fields_of(channel.written.attr, source)}),
                                           source.inherit != 0);
  opening->scope = scope;
  opening->probe = probe;
  return open_everywhere(std::move(opening));
}

std::unique_ptr<EventSet::Opening> EventSet::open_everywhere(std::unique_ptr<Opening> opening) {
  const std::lock_guard cpus_lock(cpus_mutex_);
  const bool starts_with_command =
      target_.is_launched() && (rules_.options.delay.count() == 0 || opening->is_tracking());
  opening->group.set_enable_on_exec(starts_with_command && !opening->scope);
  open_on_subjects(*opening, rings_);
  opening->group.set_enable_on_exec(false);

  const std::lock_guard lock(mutex_);
  openings_.insert(opening.get());
  // A command runs as soon as it is released, which is a moment before sampling starts for the others.
  const bool is_early = opening->scope && starts_with_command && !has_stopped_;
  if (is_sampling_ || is_early) opening->control(PERF_EVENT_IOC_ENABLE);
  opening->is_enabled = is_sampling_ || starts_with_command;
  return opening;
}

void EventSet::open_on_subjects(Opening& opening, Cpus cpus) {
  const std::optional<EventScope>& scope = opening.scope;
  if (scope ? scope->cgroup_fd >= 0 : is_cpu_wide()) {
    const int cgroup_fd = scope ? scope->cgroup_fd : target_.cgroup_fd();
    return open_on(opening, {.id = cgroup_fd, .is_cgroup = cgroup_fd >= 0}, false, cpus);
  }
  if (scope) {
    for (const std::uint32_t tid : scope->tids) open_on(opening, {.id = static_cast<int>(tid)}, opening.inherits, cpus);
    return;
  }
  if (!opening.is_tracking()) {
    for (const std::uint32_t tid : target_.lone_threads()) open_on(opening, {.id = static_cast<int>(tid)}, false, cpus);
  }
  open_on_processes(opening, cpus);
}

void EventSet::open_on_processes(Opening& opening, Cpus cpus) {
  std::vector<std::uint32_t> pids = threads_.processes();
  // Any thread of a process can map the code that a recorded one runs.
  const std::vector<std::uint32_t>& more = target_.lone_threads_processes();
  if (opening.is_tracking()) pids.insert(pids.end(), more.begin(), more.end());
  open_on_threads_of(opening, pids, cpus);
}

void EventSet::open_on_threads_of(Opening& opening, std::span<const std::uint32_t> pids, Cpus cpus) {
  // A thread that is born meanwhile may or may not have inherited the event, so it gets its own in any case.
  std::unordered_set<std::uint32_t> opened;
  for (int round = 0; round < kMostAttachRounds; ++round) {
    const std::size_t count = opened.size();
    for (const std::uint32_t pid : pids) {
      std::vector<std::uint32_t> tids = threads_.present_threads_of(pid);
      // The youngest is the likeliest to start another before it has the event.
      std::ranges::reverse(tids);
      for (const std::uint32_t tid : tids) {
        if (opened.insert(tid).second) open_on(opening, {.id = static_cast<int>(tid)}, opening.inherits, cpus);
      }
    }
    if (opened.size() == count) break;
    if (round > 0) may_overlap_ = true;
  }
}

bool EventSet::samples_on(int cpu, EventRole role) const {
  // A mapping can be made, and a wait can end, on any CPU.
  const std::vector<int>& cpus = rules_.options.cpus;
  return cpus.empty() || role == EventRole::tracking || role == EventRole::off_cpu ||
         std::ranges::find(cpus, cpu) != cpus.end();
}

void EventSet::open_on(Opening& opening, Subject subject, bool inherits, Cpus cpus) {
  KernelGroup::Opened opened;
  // A CPU that comes online later need not be one on which the event counts.
  bool is_open_somewhere = cpus.size() < rings_.size();
  for (const CpuRings& rings : cpus) {
    const Opening::Place place{subject.id, rings.cpu};
    is_open_somewhere |= opening.descriptors.contains(place);
    if (!samples_on(rings.cpu, opening.role()) || opening.descriptors.contains(place)) continue;
    opened = opening.group.open(subject, rings.cpu, inherits);
    if (opened.error == ESRCH) return;
    if (opened.is_for_other_cpus) continue;
    if (opened.error != 0) break;
    is_open_somewhere = true;
    const std::lock_guard lock(mutex_);
    const std::vector<FileDescriptor>& members = opening.descriptors[place] = std::move(opened.descriptors);
    for (std::size_t member = 0; member < members.size(); ++member) connect(opening, member, members[member], rings);
    if (opening.is_enabled) ioctl(members.front().get(), PERF_EVENT_IOC_ENABLE, 0);
  }
  if (opened.error == 0 || (opened.is_for_other_cpus && is_open_somewhere)) return;
  const Channel* refused = opening.channels[opened.refused];
  const std::string& name = (refused != nullptr ? refused : opening.channels.back())->written.name;
  throw OpenRefused(
      explain_refusal(opened.error, opening.is_tracking() ? "" : name, opening.group.attrs()[opened.refused], subject),
      opened.error);
}

void EventSet::connect(Opening& opening, std::size_t member, const FileDescriptor& descriptor, const CpuRings& rings) {
  const Channel* channel = opening.channels[member];
  if (channel == nullptr || only_counts(channel->written)) return;
  (opening.is_tracking() ? rings.tracking : rings.samples)->connect(descriptor);
  if (channel->takes_stack_by_bpf) attach_bpf(opening, opening.group.attrs()[member], descriptor);
  const std::uint64_t id = event_id(descriptor);
  sources_[id] = {channel, opening.first_number + static_cast<std::uint32_t>(member), id,
                  opening.is_on_command_cgroup(), opening.probe};
}

void EventSet::attach_bpf(Opening& opening, const perf_event_attr& attr, const FileDescriptor& descriptor) {
  if (attr.type != PERF_TYPE_TRACEPOINT) return bpf_->attach(descriptor, false);
  std::weak_ptr<FileDescriptor>& holder = program_holders_[attr.config];
  opening.program_holder = holder.lock();
  if (opening.program_holder) return;
  bpf_->attach(descriptor, true);
  holder = opening.program_holder = std::make_shared<FileDescriptor>(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 0));
}

bool EventSet::uses_command_cgroup() const { return std::ranges::any_of(own_, &Opening::is_on_command_cgroup); }

bool EventSet::uses_bpf() const { return std::ranges::any_of(channels_, &Channel::takes_stack_by_bpf); }

void EventSet::start_tracking() {
  const std::lock_guard lock(mutex_);
  for (Opening* opening : openings_) {
    if (!opening->is_tracking()) continue;
    opening->is_enabled = true;
    opening->control(PERF_EVENT_IOC_ENABLE);
  }
}

void EventSet::start_sampling() {
  const std::lock_guard lock(mutex_);
  is_sampling_ = true;
  // The exits come first here and last at the stop, so that no call's end is missed whose entry is seen.
  for (const bool is_exit : {true, false}) {
    for (Opening* opening : openings_) {
      if (opening->is_tracking() || opening->probe.is_exit() != is_exit) continue;
      opening->is_enabled = true;
      opening->control(PERF_EVENT_IOC_ENABLE);
    }
  }
}

void EventSet::stop() {
  const std::lock_guard lock(mutex_);
  is_sampling_ = false;
  has_stopped_ = true;
  for (const int turn : {0, 1, 2}) {
    for (Opening* opening : openings_) {
      if ((opening->is_tracking() ? 2 : opening->probe.is_exit() ? 1 : 0) != turn) continue;
      opening->is_enabled = false;
      opening->control(PERF_EVENT_IOC_DISABLE);
    }
  }
}

LossCounts EventSet::losses() const {
  const std::lock_guard lock(mutex_);
  LossCounts losses = closed_losses_;
  for (const Opening* opening : openings_) {
    for (const auto& [place, members] : opening->descriptors) opening->add_losses(members, losses);
  }
  if (bpf_ != nullptr) {
    for (const auto& [cpu, output] : bpf_->outputs())
      losses.samples += lost_records(output, bpf_->output_read_format());
  }
  return losses;
}

void EventSet::with_sources(const std::function<void()>& read) {
  const std::lock_guard lock(mutex_);
  read();
}

const Source* EventSet::find(std::uint64_t id) const {
  const auto found = sources_.find(id);
  return found != sources_.end() ? &found->second : nullptr;
}

void EventSet::forget_closed_before(std::uint64_t time_ns) {
  const std::lock_guard lock(mutex_);
  for (; !closed_.empty() && closed_.front().first < time_ns; closed_.pop_front()) {
    sources_.erase(closed_.front().second);
  }
}

}  // namespace regprof
