#include "capture/session/live_session.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "capture/calls/call_probes.h"
#include "capture/events/event_choice.h"
#include "capture/events/spec/event_spec.h"
#include "capture/heap/heap_capture.h"
#include "capture/labels/process_labeller.h"
#include "capture/rings/drain_thread.h"
#include "capture/session/capture_description.h"
#include "capture/session/descriptor_limit.h"
#include "capture/session/record_stream.h"
#include "capture/session/session_checks.h"
#include "capture/target/procfs.h"
#include "capture/target/snapshot.h"
#include "capture/waits/sleepers.h"
#include "model/process_labels.h"

namespace regprof {
namespace {

/// A signal to the whole process group reaches the command too, so we wait this long before we pass it on.
constexpr int kSignalGraceMs = 200;
/// Only a chain of processes that each fork at once can outrun the attach for this long.
constexpr std::uint64_t kLongestCatchUpNs = 5'000'000'000;

}  // namespace

/// The members are in the order in which they must be made. The command is forked first, so that it has none of our
/// signal handlers, limits and threads.
struct LiveSession::State {
  State(const CaptureOptions& asked, Diagnostics& listener)
      : options(checked_options(asked)),
        diagnostics(listener),
        kernel(probe_kernel()),
        heap(options.heap_bytes ? std::make_unique<HeapCapture>(options, diagnostics) : nullptr),
        target(options.target, options.user, diagnostics, heap ? heap->environment() : std::vector<std::string>{}) {
    if (target.is_launched() && options.makes_cgroup) target.begin_command_cgroup();
    CpuGenerations cpus = online_cpu_generations();
    set_up_rings();
    const LayoutRules rules{options, kernel, bpf.has_value(), typical_ring_bytes(rings, options)};
    events.emplace(rules, target, rings, bpf ? &*bpf : nullptr, info, diagnostics);
    hotplug.emplace(std::move(cpus), rings, *events, diagnostics);
    const TimerSharing cgroup = target.finish_command_cgroup();
    meter.emplace(target, options.cpus);
    open_events();
    if (bpf) bpf->set_budget(copy_budget_for(info.events, interrupt_limit_ns()));
    interpreters.emplace(options, info.events, events->uses_bpf() ? &*bpf : nullptr, diagnostics);
    stream.emplace(queue, info, *interpreters, variables ? &*variables : nullptr, options.data_addresses,
                   target.is_cpu_wide());
    if (!options.calls.empty()) stream->follow_calls(options, calls->holds());
    if (heap) stream->add_heap(*heap);
    note_capture_facts(options, stream->sampled_time(), was_denied_kernel, info);
    info.capture.bpf = bpf_use();
    info.capture.timers = timer_sharing(cgroup);
    set_up_labels();
  }
  /// The heap's thread uses `stop`.
  ~State() {
    if (heap) heap->finish();
  }

  [[nodiscard]] BpfUse bpf_use() const {
    if (events->uses_bpf()) return BpfUse::used;
    if (!info.capture.is_root && !BpfCapture::is_permitted()) return BpfUse::not_permitted;
    return options.kind == CaptureKind::perf || options.call_graph != CallGraph::dwarf ? BpfUse::declined
                                                                                       : BpfUse::unavailable;
  }

  /// `cgroup` says whether the command has one of its own, or why not.
  [[nodiscard]] TimerSharing timer_sharing(TimerSharing cgroup) const {
    if (target.is_cpu_wide() || events->uses_command_cgroup()) return TimerSharing::shared;
    if (!target.is_launched()) return TimerSharing::attached;
    if (cgroup != TimerSharing::shared) return cgroup;
    const Event* cpu_event = stream->sampled_time().event();
    const bool reads_counters = cpu_event != nullptr && cpu_event->samples(PERF_SAMPLE_READ);
    return reads_counters ? TimerSharing::reads_counters : TimerSharing::no_cgroup;
  }

  void set_up_labels() {
    if (options.labels_hosts()) info.labels[std::string(process_label::kHost)] = info.hostname;
    const FactChoice choice{.command_line = options.labels_command_lines(), .cgroup = options.labels_hosts()};
    if (!choice.any() || !proc_shows_our_pids()) return;
    labeller.emplace(execs.emplace(choice), choice);
  }

  const Record* next() {
    if (held_record != nullptr) return std::exchange(held_record, nullptr);
    const Record* record = stream->next();
    const Record* labels = record != nullptr && labeller ? labeller->observe(*record) : nullptr;
    if (labels == nullptr) return record;
    held_record = record;
    return labels;
  }

  void set_up_rings() {
    try {
      if (options.kind != CaptureKind::perf && options.call_graph == CallGraph::dwarf) bpf.emplace(options);
    } catch (const Error& error) {
      fall_back_from_bpf(error);
    }
    rings = map_rings(options, bpf.has_value(), diagnostics);
    try {
      if (bpf) bpf->connect(rings);
    } catch (const Error& error) {
      fall_back_from_bpf(error);
    }
  }

  void fall_back_from_bpf(const Error& error) {
    if (options.kind == CaptureKind::bpf) throw Error(error);
    bpf.reset();
    diagnostics.notice(fmt::format("stacks come from perf's dumps, which end at 64 KiB ({})", error.what()));
  }

  void open_events() {
    const auto support =
        EventSupport::of_this_machine(kernel, [this](const EventGroup& group) { return events->try_open(group); });
    for (const EventGroup& group : choose_events(options, support, diagnostics)) {
      events->add(group);
      was_denied_kernel |= group.was_denied_kernel;
      if (!group.reads_counters || kernel.inherits_counter_reads || target.is_cpu_wide()) continue;
      diagnostics.notice(
          "before Linux 6.12 a thread cannot inherit the counters that :S reads, so a new one is sampled only from a "
          "moment after its start");
    }
    info.tracing_data = tracing_data_for(info.events);
    if (options.off_cpu) off_cpu = &events->add({.events = {off_cpu_event(kernel.samples_kernel_code)}});
    if (options.off_cpu && !kernel.samples_kernel_code) {
      diagnostics.notice(
          "waiting time has no stacks, for a thread blocks inside the kernel; they need sudo, or "
          "`sudo sysctl kernel.perf_event_paranoid=1`");
    }
    if (options.off_cpu && options.wakers && kernel.samples_kernel_code) watch_wakeups();
    if (options.reads_variables()) variables.emplace(options, target, bpf ? &*bpf : nullptr, diagnostics);
    for (const VariableSpec& variable : parse_variables(options.variables))
      info.variables.push_back(variable.recorded());
    if (!options.calls.empty() || (variables && variables->wants_entries())) {
      calls.emplace(options, *events, variables ? &*variables : nullptr, diagnostics);
    } else {
      remove_stale_probes();
    }
    events->add({.events = {tracking_event()}});
    if (heap) heap->declare_events(info);
  }

  void watch_wakeups() {
    if (bpf && bpf->watch_wakeups(target.processes())) return events->declare_wakeups();
    diagnostics.notice("waits lack the threads that woke them, which only the BPF capture can tell");
  }

  void start() {
    // Not earlier: opening a FIFO blocks until it has a reader, and a signal must be able to end that wait.
    if (options.handle_signals) stop.catch_signals();
    if (calls) calls->attach(target);
    // A burst of calls can be over before the first of them is unwound.
    const QueueLimits queue_limits{options.queue_bytes * (options.calls.empty() ? 1 : 2), !options.calls.empty()};
    drain.emplace(rings, *events, *hotplug, bpf ? &*bpf : nullptr, *meter, execs ? &*execs : nullptr, queue,
                  queue_limits);
    // What the kernel reports from now on comes after the snapshots, and so corrects them.
    const std::uint64_t snapshot_ns = kernel_time_ns();
    if (!target.is_launched()) events->start_tracking();
    if (target.has_subprocesses()) catch_up_with_subprocesses();
    target.report_subprocesses();
    events->reread_threads();
    thread.emplace(DrainThread::Parts{options, target, rings, *events, *drain, *meter, queue, stop,
                                      [this] { stop_calls(); },
                                      [this] { return interpreters->vms().reading_delay_ns(); }});
    take_snapshots(snapshot_ns);

    // A launched command's events start by themselves at its exec.
    if (target.is_launched() && options.delay.count() == 0) meter->start(target.whole_processes());
    if (heap) {
      heap->start(
          target, [this] { stop.nudge(); }, [this](std::uint32_t pid) { return interpreters->interpreter_of(pid); });
    } else if (target.is_launched()) {
      target.command()->release();
    }
    const std::uint64_t start_ns = kernel_time_ns() + static_cast<std::uint64_t>(options.delay.count());
    thread->begin();
    if (target.has_subprocesses()) events->enable_again();
    if (variables && target.is_launched()) variables->meet_command(target.whole_processes().front());
    if (target.command() != nullptr && !target.is_launched()) target.command()->release();
    if (off_cpu != nullptr) track_waits(start_ns);
  }

  /// A process that forked before it had all its events has a child that lacks some. Such children get their own, and
  /// then the same goes for them. All that is born later inherits.
  void catch_up_with_subprocesses() {
    const std::uint64_t end_ns = monotonic_ns() + kLongestCatchUpNs;
    for (std::vector<std::uint32_t> latest = target.whole_processes(); !latest.empty();) {
      if (monotonic_ns() > end_ns) {
        return diagnostics.warn(
            "the subprocesses fork faster than regprof can attach, so some may be missed. Record their cgroup with "
            "-G.");
      }
      wait_for_forks_of(latest);
      latest = target.adopt_new_subprocesses(latest);
      events->add_processes(latest);
    }
  }

  void take_snapshots(std::uint64_t time_ns) {
    // If its addresses are hidden, the symbolizer says so at the first kernel frame.
    if (samples_kernel_code()) snapshot_kernel(time_ns, stream->outbox());
    for (const std::uint32_t pid : target.processes()) {
      if (!target.is_launched()) snapshot_process(pid, options.data_addresses, time_ns, stream->outbox());
      stream->recovery().trust(pid);
    }
  }

  void track_waits(std::uint64_t start_ns) {
    const bool has_sleepers = !target.is_launched() || options.delay.count() > 0;
    stream->track_waits(*off_cpu, start_ns, [this, start_ns, has_sleepers](WaitTracker& waits) {
      if (has_sleepers) add_sleepers(target, *off_cpu, bpf.has_value(), *interpreters, start_ns, waits);
    });
  }

  void stop_calls() {
    if (calls) calls->stop();
  }

  int wait() {
    if (!thread) return 0;
    thread->join();
    interpreters->stop();
    stop_calls();
    const int status = wait_for_command();
    if (calls) calls->check_complete();
    if (variables) variables->check_complete();
    return status;
  }

  int wait_for_command() {
    Launcher* command = target.command();
    if (command == nullptr) return 0;
    const TaskWatch& watch = target.command_watch();
    const bool is_cut_short = !watch.has_ended() && !stop.came_by_signal();
    if (is_cut_short) {
      if (target.is_launched()) diagnostics.notice("the recording is over, so the command is sent SIGTERM");
      command->send(SIGTERM);
    }
    while (!watch.has_ended()) {
      const int signal = stop.take_sent_signal();
      pollfd end{.fd = watch.fd(), .events = POLLIN};
      if (poll(&end, 1, kSignalGraceMs) <= 0 && signal != 0) command->send(signal);
    }
    const int status = command->wait();
    return is_cut_short && status == 128 + SIGTERM ? 0 : status;
  }

  [[nodiscard]] bool samples_kernel_code() const {
    return std::ranges::any_of(info.events, [](const Event& event) { return !event.attr.exclude_kernel; });
  }

  CaptureOptions options;
  Diagnostics& diagnostics;
  KernelAbilities kernel;
  std::unique_ptr<HeapCapture> heap;
  LiveTarget target;
  StopRequest stop;
  RaisedDescriptorLimit descriptor_limit;
  RecordingInfo info = describe_machine();
  std::optional<BpfCapture> bpf;
  std::vector<CpuRings> rings;
  std::optional<EventSet> events;
  std::optional<CpuHotplug> hotplug;
  std::optional<VariableWatch> variables;
  std::optional<CallProbes> calls;
  const Event* off_cpu = nullptr;
  bool was_denied_kernel = false;
  BatchQueue queue;
  std::optional<UsageMeter> meter;
  std::optional<InterpreterWatch> interpreters;
  std::optional<RecordStream> stream;
  std::optional<ExecWatch> execs;
  std::optional<ProcessLabeller> labeller;
  /// The sample that waits while its process's labels are delivered.
  const Record* held_record = nullptr;
  std::optional<RingDrain> drain;
  std::optional<DrainThread> thread;
};

LiveSession::LiveSession(const CaptureOptions& options, Diagnostics& diagnostics)
    : state_(std::make_unique<State>(options, diagnostics)) {}

LiveSession::~LiveSession() = default;

void LiveSession::start() {
  try {
    state_->start();
  } catch (const Error&) {
    stop();
    throw;
  }
}

const Record* LiveSession::next() { return state_->thread ? state_->next() : nullptr; }

bool LiveSession::has_backlog() const { return state_->queue.has_backlog(); }

const RecordingInfo& LiveSession::info() const { return state_->info; }

void LiveSession::stop() { state_->stop.raise(); }

bool LiveSession::was_signalled() const { return state_->stop.came_by_signal(); }

unsigned LiveSession::signal_count() const { return state_->stop.signal_count(); }

int LiveSession::wait() { return state_->wait(); }

std::string LiveSession::description() const {
  std::string text;
  std::uint32_t dump_bytes = 0;
  for (const Event& event : state_->info.events) {
    // The heap's first event stands for them all.
    if (!event.has_measure() || (role_info(event.role).unit == Unit::bytes && event.name != "allocated")) continue;
    text += (text.empty() ? "" : " and ") + describe_sampling(event);
    if (event.role != EventRole::allocation) dump_bytes = std::max(dump_bytes, event.attr.sample_stack_user);
  }
  if (!state_->options.calls.empty()) text += fmt::format(" by {}", state_->calls->mechanism());
  if (records_only_heap(state_->options)) return text;
  text += state_->samples_kernel_code() ? ", with kernel code" : ", user code only";
  if (state_->options.call_graph == CallGraph::none) return text + ", no stacks";
  if (dump_bytes == 0) return text + ", stacks by frame pointer";
  if (state_->events->uses_bpf()) return text + ", stacks by BPF";
  return fmt::format("{}, stacks from dumps of {}", text, format_size(dump_bytes));
}

}  // namespace regprof
