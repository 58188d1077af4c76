#include "capture/events/event_set.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <unordered_set>

#include "capture/events/event_choice.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

/// Each round is over the threads that the last one missed, so they shrink fast. Those born later still inherit.
constexpr int kMostAttachRounds = 16;
/// Left for the output and for the target's binaries.
constexpr rlim_t kSpareDescriptors = 32;

std::uint64_t event_id(const FileDescriptor& descriptor) {
  std::uint64_t id = 0;
  ioctl(descriptor.get(), PERF_EVENT_IOC_ID, &id);
  return id;
}

/// The count of losses is the last word, whatever else the event reads.
std::uint64_t lost_records(const FileDescriptor& descriptor) {
  std::array<std::uint64_t, 8> words{};
  const ssize_t size = read(descriptor.get(), words.data(), sizeof words);
  return size >= 16 ? words.at(static_cast<std::size_t>(size) / 8 - 1) : 0;
}

FileDescriptor open_with_spare_descriptors(const perf_event_attr& attr, Subject subject, int cpu) {
  FileDescriptor descriptor = open_perf_event(attr, subject, cpu);
  rlimit limit{};
  if (!descriptor || getrlimit(RLIMIT_NOFILE, &limit) != 0) return descriptor;
  if (static_cast<rlim_t>(descriptor.get()) + kSpareDescriptors < limit.rlim_cur) return descriptor;
  errno = EMFILE;
  return {};
}

/// On a hybrid CPU, an event exists on one kind of core only.
bool is_for_other_cpus(int error, const perf_event_attr& attr) {
  return is_hardware_event(attr) && (error == ENOENT || error == ENODEV);
}

perf_event_attr counting(perf_event_attr attr, const perf_event_attr& source) {
  attr.type = source.type;
  attr.config = source.config;
  attr.config1 = source.config1;
  attr.config2 = source.config2;
  attr.bp_type = source.bp_type;
  attr.inherit = source.inherit;
  attr.exclude_user = source.exclude_user;
  attr.exclude_kernel = source.exclude_kernel;
  attr.exclude_hv = source.exclude_hv;
  return attr;
}

}  // namespace

class EventSet::Opening final : public OpenEvent {
 public:
  Opening(EventSet& events, const Channel& of, const perf_event_attr& source)
      : set(events), channel(of), attr(counting(of.written.attr, source)) {
    const std::lock_guard lock(set.mutex_);
    number = set.opening_count_++;
  }

  ~Opening() override {
    const std::lock_guard lock(set.mutex_);
    control(PERF_EVENT_IOC_DISABLE);
    if (set.openings_.erase(this) != 0) add_losses(set.closed_losses_);
    const std::uint64_t now_ns = kernel_time_ns();
    for (const FileDescriptor& descriptor : descriptors) set.closed_.emplace_back(now_ns, event_id(descriptor));
  }

  [[nodiscard]] bool is_tracking() const { return channel.written.role == EventRole::tracking; }

  /// It reaches the copies that tasks have inherited, too.
  void control(unsigned long request) const {
    for (const FileDescriptor& descriptor : descriptors) ioctl(descriptor.get(), request, 0);
  }

  void add_losses(LossCounts& losses) const {
    if ((attr.read_format & PERF_FORMAT_LOST) == 0) return;
    for (const FileDescriptor& descriptor : descriptors) {
      (is_tracking() ? losses.tracking : losses.samples) += lost_records(descriptor);
    }
  }

  EventSet& set;
  const Channel& channel;
  perf_event_attr attr;
  std::uint32_t number = 0;
  std::vector<FileDescriptor> descriptors;
  std::shared_ptr<FileDescriptor> program_holder;
};

EventSet::EventSet(const LayoutRules& rules, const LiveTarget& target, const std::vector<CpuRings>& rings,
                   BpfCapture* bpf, std::deque<Event>& delivered)
    : rules_(rules), target_(target), rings_(rings), bpf_(bpf), delivered_(delivered) {
  if (bpf_ == nullptr) return;
  for (const FileDescriptor& output : bpf_->outputs()) sources_[event_id(output)] = {};
}

EventSet::~EventSet() { own_.clear(); }

const Event& EventSet::declare(std::string name, EventRole role, const perf_event_attr& attr) {
  const std::size_t index = delivered_.size();
  const Event asked{.attr = attr, .name = std::move(name), .ids = {index + 1}, .role = role, .index = index};
  Event& delivered = delivered_.emplace_back(asked);
  delivered.attr = rules_.delivered_attr(asked);
  Channel& channel = channels_.emplace_back(Channel{asked, &delivered, rules_.takes_stack_by_bpf(asked)});
  channel.written.attr = rules_.kernel_attr(asked);
  if (channel.takes_stack_by_bpf && is_hardware_event(attr)) bpf_->slow_down_for_hardware();
  return delivered;
}

const Event& EventSet::add(const Event& event) {
  perf_event_attr attr = event.attr;
  attr.inherit = 1;
  const Event& declared = declare(event.name, event.role, attr);
  own_.push_back(open(declared, attr, std::nullopt));
  return declared;
}

int EventSet::try_open(const Event& event) const {
  perf_event_attr attr = rules_.kernel_attr(event);
  attr.inherit = !target_.is_cpu_wide();
  // Whether we may watch the target is another question, which opening the event there answers.
  const Subject subject{.id = target_.is_cpu_wide() ? target_.cgroup_fd() : 0, .is_cgroup = target_.cgroup_fd() >= 0};
  int error = 0;
  for (const CpuRings& ring : rings_) {
    if (open_perf_event(attr, subject, ring.cpu)) return 0;
    error = errno;
    if (!is_for_other_cpus(error, attr)) break;
  }
  return error;
}

std::unique_ptr<OpenEvent> EventSet::open(const Event& event, const perf_event_attr& source,
                                          const std::optional<EventScope>& scope) {
  auto opening = std::make_unique<Opening>(*this, channels_.at(event.index), source);
  if (!scope) {
    open_on_target(*opening);
  } else if (scope->cgroup_fd >= 0) {
    open_on(*opening, {.id = scope->cgroup_fd, .is_cgroup = true}, false);
  } else {
    for (const std::uint32_t tid : scope->tids) open_on(*opening, {.id = static_cast<int>(tid)}, source.inherit);
  }
  const std::lock_guard lock(mutex_);
  openings_.insert(opening.get());
  // A command runs as soon as it is released, which is a moment before sampling starts for the others.
  const bool is_early = scope && target_.is_launched() && rules_.options.delay.count() == 0 && !has_stopped_;
  if (is_sampling_ || is_early) opening->control(PERF_EVENT_IOC_ENABLE);
  return opening;
}

void EventSet::open_on_target(Opening& opening) {
  if (target_.is_cpu_wide()) {
    return open_on(opening, {.id = target_.cgroup_fd(), .is_cgroup = target_.cgroup_fd() >= 0}, false);
  }
  const bool is_delayed = rules_.options.delay.count() > 0 && !opening.is_tracking();
  opening.attr.enable_on_exec = target_.is_launched() && !is_delayed;
  if (!opening.is_tracking()) {
    for (const std::uint32_t tid : target_.lone_threads()) open_on(opening, {.id = static_cast<int>(tid)}, false);
  }
  // Any thread of a process can map the code that a recorded one runs.
  const std::vector<std::uint32_t> pids = opening.is_tracking() ? target_.processes() : target_.whole_processes();

  // A thread that is born meanwhile may or may not have inherited the event, so it gets its own in any case.
  std::unordered_set<std::uint32_t> opened;
  for (int round = 0; round < kMostAttachRounds; ++round) {
    const std::size_t count = opened.size();
    for (const std::uint32_t pid : pids) {
      const bool has_one_thread = target_.is_launched() && !proc_shows_our_pids();
      std::vector<std::uint32_t> tids = has_one_thread ? std::vector{pid} : threads_of(pid);
      // The youngest is the likeliest to start another before it has the event.
      std::ranges::reverse(tids);
      for (const std::uint32_t tid : tids) {
        if (opened.insert(tid).second) open_on(opening, {.id = static_cast<int>(tid)}, opening.attr.inherit);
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

void EventSet::open_on(Opening& opening, Subject subject, bool inherits) {
  perf_event_attr attr = opening.attr;
  attr.inherit = inherits;
  const Event& event = opening.channel.written;
  const std::size_t first = opening.descriptors.size();
  int error = 0;
  for (const CpuRings& ring : rings_) {
    if (!samples_on(ring.cpu, event.role)) continue;
    FileDescriptor descriptor = open_with_spare_descriptors(attr, subject, ring.cpu);
    error = descriptor ? 0 : errno;
    if (error == ESRCH) return;
    if (is_for_other_cpus(error, attr)) continue;
    if (error != 0) break;
    (opening.is_tracking() ? ring.tracking : ring.samples)->connect(descriptor);
    const std::uint64_t id = event_id(descriptor);
    const std::lock_guard lock(mutex_);
    if (opening.channel.takes_stack_by_bpf) attach_bpf(opening, descriptor);
    sources_[id] = {&opening.channel, opening.number, id};
    opening.descriptors.push_back(std::move(descriptor));
  }
  if (error == 0 || (is_for_other_cpus(error, attr) && opening.descriptors.size() > first)) return;
  throw OpenRefused(explain_refusal(error, opening.is_tracking() ? "" : event.name, attr, subject), error);
}

void EventSet::attach_bpf(Opening& opening, const FileDescriptor& descriptor) {
  if (opening.attr.type != PERF_TYPE_TRACEPOINT) return bpf_->attach(descriptor, false);
  std::weak_ptr<FileDescriptor>& holder = program_holders_[opening.attr.config];
  opening.program_holder = holder.lock();
  if (opening.program_holder) return;
  bpf_->attach(descriptor, true);
  holder = opening.program_holder = std::make_shared<FileDescriptor>(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 0));
}

bool EventSet::uses_bpf() const { return std::ranges::any_of(channels_, &Channel::takes_stack_by_bpf); }

void EventSet::start_tracking() {
  const std::lock_guard lock(mutex_);
  for (const Opening* opening : openings_) {
    if (opening->is_tracking()) opening->control(PERF_EVENT_IOC_ENABLE);
  }
}

void EventSet::start_sampling() {
  const std::lock_guard lock(mutex_);
  is_sampling_ = true;
  for (const Opening* opening : openings_) {
    if (!opening->is_tracking()) opening->control(PERF_EVENT_IOC_ENABLE);
  }
}

void EventSet::stop() {
  const std::lock_guard lock(mutex_);
  is_sampling_ = false;
  has_stopped_ = true;
  for (const bool is_tracking : {false, true}) {
    for (const Opening* opening : openings_) {
      if (opening->is_tracking() == is_tracking) opening->control(PERF_EVENT_IOC_DISABLE);
    }
  }
}

LossCounts EventSet::losses() const {
  const std::lock_guard lock(mutex_);
  LossCounts losses = closed_losses_;
  for (const Opening* opening : openings_) opening->add_losses(losses);
  if (bpf_ != nullptr) {
    for (const FileDescriptor& output : bpf_->outputs()) losses.samples += lost_records(output);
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
