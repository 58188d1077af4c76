#include "capture/scripts/interpreter_watch.h"

#include <fmt/format.h>

#include "capture/heap/heap_events.h"
#include "capture/scripts/program_key.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

constexpr std::uint64_t kRetryNs = 100'000'000;
/// Most children of an interpreter call exec at once, and a set-user-ID program that starts traced has no privilege.
constexpr std::uint64_t kForkGraceNs = 20'000'000;

}  // namespace

InterpreterWatch::InterpreterWatch(const CaptureOptions& options, const std::deque<Event>& events,
                                   const BpfCapture* bpf, Diagnostics& diagnostics)
    : options_(options),
      bpf_(bpf),
      diagnostics_(diagnostics),
      files_(diagnostics),
      stopped_(options, events, diagnostics),
      vms_(options.target, bpf, diagnostics) {}

void InterpreterWatch::observe(Record& record) {
  if (options_.call_graph != CallGraph::dwarf) return;
  if (record.event != nullptr && record.event->role == EventRole::release) return;
  if (auto* sample = std::get_if<RawSample>(&record.body)) return on_sample(*sample);
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) on_mapping(*mapping);
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) on_task(*task, time_ns);
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    forget(comm->pid);
    stopped_.forget(comm->tid);
  }
  for (const std::uint32_t pid : exits_.take_gone(time_ns)) forget(pid);
}

const interpreter* InterpreterWatch::interpreter_of(std::uint32_t pid) const {
  const auto process = processes_.find(pid);
  return process != processes_.end() ? &process->second.interpreter->description : nullptr;
}

void InterpreterWatch::stop() {
  is_stopped_ = true;
  processes_.clear();
  vms_.stop();
}

void InterpreterWatch::forget(std::uint32_t pid) {
  processes_.erase(pid);
  vms_.forget(pid);
}

void InterpreterWatch::on_mapping(const MmapRecord& mapping) {
  if (!mapping.executable || mapping.mode != Mode::user) return;
  InterpreterFiles::Loaded found = files_.find(mapping);
  if (found.vm) vms_.add(mapping.pid, *found.vm);
  auto process = processes_.find(mapping.pid);
  if (process == processes_.end()) {
    if (!found.interpreter) return;
    process =
        processes_.emplace(mapping.pid, Process{std::make_shared<Interpreter>(std::move(*found.interpreter))}).first;
  }
  // A program is mapped inside exec, which may not have ended yet. Its libraries give more chances.
  if (process->second.next_attempt_ns == 0) ask_for_frames(mapping.pid, process->second);
}

void InterpreterWatch::on_task(const TaskRecord& task, std::uint64_t time_ns) {
  if (task.is_exit) {
    stopped_.forget(task.tid);
    if (processes_.contains(task.pid) || vms_.has(task.pid)) exits_.add(task, time_ns);
  } else if (task.pid == task.tid && !task.is_synthesized) {
    // A VM does not survive a fork, since its other threads are gone.
    forget(task.pid);
    const auto parent = processes_.find(task.parent_pid);
    if (parent != processes_.end()) processes_[task.pid] = {parent->second.interpreter, time_ns + kForkGraceNs};
  }
}

void InterpreterWatch::on_sample(RawSample& sample) {
  const auto found = processes_.find(sample.pid);
  const Bytes vm = vms_.record_for(sample);
  if (found == processes_.end() && vm.empty()) return;
  regions_.assign(sample.memory.begin(), sample.memory.end());
  if (!vm.empty()) regions_.push_back({{}, vm, VmRecord::kTag});
  if (found != processes_.end()) {
    Process& process = found->second;
    const bool lacks_frames = std::ranges::count(sample.memory, FRAMES_TAG, &MemoryRegion::record_tag) == 0;
    if (lacks_frames && sample.time_ns >= process.next_attempt_ns) ask_for_frames(sample.pid, process);
    regions_.push_back({{}, std::as_bytes(std::span(&process.interpreter->description, 1)), INTERPRETER_TAG});
  }
  sample.memory = regions_;
}

void InterpreterWatch::ask_for_frames(std::uint32_t pid, Process& process) {
  // The heap library walks the frames itself.
  if (records_only_heap(options_)) return;
  const std::optional<program_key> program = is_stopped_ ? std::nullopt : program_of(pid);
  if (!program) return;
  const Interpreter& found = *process.interpreter;
  process.next_attempt_ns = kernel_time_ns() + kRetryNs;
  if (bpf_ != nullptr) return bpf_->add_interpreter(*program, found.description);

  process.next_attempt_ns = UINT64_MAX;
  vms_.release(pid);
  try {
    process.sampler =
        std::make_unique<StoppingSampler>(pid, found.description, Address{program->start_stack}, stopped_);
    diagnostics_.notice(fmt::format("without BPF, each thread of {} is stopped briefly for its frames{}", found.name,
                                    stopped_.describe_rate()));
  } catch (const Error& error) {
    if (is_exiting(pid)) return;
    diagnostics_.warn(
        fmt::format("{} gets native stacks without script frames: {}. {}", found.name, error.what(), error.remedy()));
  }
}

}  // namespace regprof
