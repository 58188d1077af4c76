#include "capture/variables/variable_watch.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "abi/perf_slots.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "binary/find/proc_maps.h"
#include "capture/calls/functions/process_image.h"
#include "capture/scripts/program_key.h"
#include "capture/target/procfs.h"
#include "capture/variables/command_files.h"
#include "variables/published/otel_context.h"

namespace regprof {
namespace {

constexpr std::uint64_t kOtelKeysRetryNs = 100'000'000;
constexpr std::size_t kMostUnusedModules = 256;
constexpr std::string_view kBpfRemedy = "Run regprof with sudo, and without `--capture perf` or `--call-graph`.";

std::vector<std::string> otel_keys_of(std::uint32_t pid) {
  const std::string maps = read_file(fmt::format("/proc/{}/maps", pid)).value_or("");
  for (const std::string_view line : lines_of(maps)) {
    const auto mapping = line.find(":OTEL_CTX") != std::string_view::npos ? parse_maps_line(line) : std::nullopt;
    if (mapping) return read_otel_keys(ProcessMemory(pid), mapping->range.start);
  }
  return {};
}

}  // namespace

VariableWatch::VariableWatch(const CaptureOptions& options, const LiveTarget& target, const BpfCapture* bpf,
                             Diagnostics& diagnostics)
    : bpf_(bpf),
      diagnostics_(diagnostics),
      planner_(parse_variables(options.variables), options.calls, options.program_labels, diagnostics) {
  if (options.program_labels && bpf == nullptr)
    throw Error("--program-labels needs BPF, to read them at the moment of each sample", std::string(kBpfRemedy));
  std::vector<PlacedModules> processes;
  bool can_load_more = true;
  if (target.is_launched()) {
    const CommandFiles files = find_command_files(options.target.command.front(), options.user.empty(), store_);
    can_load_more = files.can_load_more;
    processes.emplace_back();
    for (const Module* module : files.modules) data_.add(processes.back(), *module, 0);
  } else {
    for (const std::uint32_t pid : target.processes()) processes.push_back(modules_of(pid));
    can_load_more = target.is_cpu_wide();
  }
  std::erase_if(processes, std::mem_fn(&PlacedModules::empty));
  check_start(processes, can_load_more);
  // This throws if they do not fit together.
  if (!processes.empty()) std::ignore = planner_.plan(processes.front(), {});
  // A probe on a whole machine's calls would slow processes that nobody asked about.
  wants_entries_ = wants_entries_ && bpf != nullptr && !target.is_cpu_wide();
  if (target.is_launched()) return;
  for (const std::uint32_t pid : target.processes()) replan(pid);
}

void VariableWatch::find_variable(std::size_t index, const PlacedModules& modules, bool suggests) {
  const VariableSpec& variable = planner_.variables()[index];
  const VariablePlanner::Needs needs = planner_.needs_of(variable, modules, suggests);
  wants_entries_ = wants_entries_ || needs.can_use_entry;
  const std::string text = printable(variable.syntax.text());
  if (bpf_ == nullptr && !(variable.function && needs.reads_frame)) {
    throw Error(
        fmt::format("'{}' needs BPF: a global or a pointer's target would have changed before it was read", text),
        fmt::format("{} Without BPF, `in FUNCTION` reads that function's own variables.", kBpfRemedy));
  }
  if (bpf_ == nullptr) {
    diagnostics_.notice(
        fmt::format("without BPF, '{}' is known only while it is not optimised out{}", text,
                    needs.follows_pointer ? ", and only if it lies on the stack or is a constant" : ""));
  }
  if (!needs.clashing_name.empty())
    diagnostics_.warn(
        fmt::format("'{0}' is the register. For the function's variable, write var.{0}", needs.clashing_name));
  missing_.erase(index);
}

void VariableWatch::check_start(std::span<const PlacedModules> processes, bool can_load_more) {
  for (std::size_t index = 0; index < planner_.variables().size(); ++index) {
    const VariableSpec& variable = planner_.variables()[index];
    if (bpf_ == nullptr && !variable.function && processes.empty())
      throw Error(fmt::format("'{}' needs BPF", printable(variable.syntax.text())), std::string(kBpfRemedy));
    missing_.emplace(index, Error(fmt::format("no process of the target had '{}'", printable(variable.syntax.text())),
                                  "Check the name, and that the program has symbols."));
    for (const PlacedModules& modules : processes) {
      try {
        if (missing_.contains(index)) find_variable(index, modules, false);
      } catch (const MissingName&) {
        continue;
      }
    }
    if (!missing_.contains(index)) continue;
    try {
      if (!processes.empty()) find_variable(index, processes.front(), true);
    } catch (const MissingName& missing) {
      const auto has_owner = [](const Syntax::Node& node) { return !node.owner.empty(); };
      const bool names_module = std::ranges::any_of(variable.syntax.nodes(), has_owner) ||
                                (variable.function && !variable.function->module().empty());
      if (!names_module && (!can_load_more || missing.is_like_another())) {
        throw UsageError(missing.what(),
                         missing.remedy() + (can_load_more ? " For one that is loaded later, write FILE:NAME." : ""));
      }
      missing_.insert_or_assign(index, Error(missing.what(), missing.remedy()));
      diagnostics_.notice(fmt::format("{} yet; waiting for a library or a child that has", missing.what()));
    }
    wants_entries_ = wants_entries_ || variable.function;
  }
}

void VariableWatch::check_complete() {
  const std::lock_guard lock(mutex_);
  if (!missing_.empty()) throw Error(missing_.begin()->second);
}

PlacedModules VariableWatch::modules_of(std::uint32_t pid) {
  PlacedModules modules;
  const ProcessImage image(pid, store_);
  for (const LoadedModule& loaded : image.modules()) data_.add(modules, *loaded.module, loaded.bias);
  return modules;
}

bool VariableWatch::replan(std::uint32_t pid) {
  const std::uint64_t now_ns = kernel_time_ns();
  const std::optional<program_key> program = program_of(pid);
  const PlacedModules modules = modules_of(pid);
  const std::optional<program_key> still = program_of(pid);
  if (!program || !still || program->start_stack != still->start_stack || program->end_code != still->end_code ||
      modules.empty())
    return false;
  Process& process = processes_[pid];
  process.lacks_plan = false;
  process.fitting_plan = 0;
  process.modules = modules;
  process.planned_ns = now_ns;

  for (std::size_t index = 0; index < planner_.variables().size(); ++index) {
    try {
      if (missing_.contains(index)) find_variable(index, modules, false);
    } catch (const MissingName&) {
      continue;
    } catch (const Error& error) {
      diagnostics_.warn(error.what());
      missing_.insert_or_assign(index, error);
    }
  }
  if (bpf_ == nullptr) return true;
  ProcessPlan plan{{{Address{}, read_plan{}}}, {}};
  try {
    plan = planner_.plan(modules, process.call_sites);
  } catch (const Error& error) {
    diagnostics_.warn(fmt::format("{} gets no labels: {}. {}", printable(modules.front().data->module().path()),
                                  error.what(), error.remedy()));
  }
  if (wants_entries_) process.probed_entries = plan.entries;
  process.has_own_plan = plans_.write(pid, *program, modules, std::move(plan), process.has_own_plan);
  return true;
}

std::vector<Address> VariableWatch::plan_entries(std::uint32_t pid, std::span<const Address> call_sites) {
  const std::lock_guard lock(mutex_);
  Process& process = processes_[pid];
  process.call_sites.assign(call_sites.begin(), call_sites.end());
  return replan(pid) ? process.probed_entries : std::vector<Address>{};
}

void VariableWatch::meet_command(std::uint32_t pid) {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    std::this_thread::sleep_for(std::chrono::microseconds(100));
    const std::lock_guard lock(mutex_);
    if (!processes_[pid].lacks_plan || replan(pid)) return;
  }
}

void VariableWatch::observe(Record& record) {
  const std::lock_guard lock(mutex_);
  const std::uint64_t time_ns = record.origin.time_ns.value_or(0);
  if (auto* sample = std::get_if<RawSample>(&record.body)) return on_sample(*sample);
  if (const auto* task = std::get_if<TaskRecord>(&record.body)) on_task(*task, time_ns);
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) {
    const auto process = processes_.find(mapping->pid);
    if (process != processes_.end() && mapping->path == "[uprobes]") process->second.probe_page = mapping->range;
    const bool is_news = process == processes_.end() || process->second.planned_ns < time_ns;
    const bool is_file = mapping->inode != 0 || !mapping->build_id.empty();
    if (mapping->executable && mapping->mode == Mode::user && is_file && is_news && !replan(mapping->pid))
      processes_[mapping->pid].lacks_plan = true;
  }
  if (std::holds_alternative<Heartbeat>(record.body)) forget_exited(time_ns);
}

bool VariableWatch::is_cost_of_probe(const Record& record) {
  const auto* sample = std::get_if<RawSample>(&record.body);
  if (sample == nullptr || record.event->role != EventRole::counter || sample->user_regs.values.empty()) return false;
  const std::lock_guard lock(mutex_);
  const auto process = processes_.find(sample->pid);
  if (process == processes_.end() || process->second.probed_entries.empty()) return false;
  static const Abi abi = running_kernel_abi().value();
  const Address pc{registers_from_slots(abi, abi, sample->user_regs.mask, sample->user_regs.values).pc().value_or(0)};
  // On x86 the trap leaves the pc one byte on.
  const auto is_entry = [&](Address address) {
    return std::ranges::binary_search(process->second.probed_entries, address);
  };
  return process->second.probe_page.contains(pc) ||
         (sample->mode() == Mode::kernel && (is_entry(pc) || is_entry(pc - 1)));
}

void VariableWatch::on_task(const TaskRecord& task, std::uint64_t time_ns) {
  if (task.is_exit && processes_.contains(task.pid)) exits_.add(task, time_ns);
  if (task.is_exit || task.pid != task.tid || task.is_synthesized) return;
  // A child has its parent's program key, and so its plan.
  const auto parent = processes_.find(task.parent_pid);
  const auto child = processes_.find(task.pid);
  if (parent != processes_.end() && (child == processes_.end() || child->second.planned_ns < time_ns)) {
    Process& process = processes_[task.pid] = parent->second;
    process.planned_ns = time_ns;
    process.has_own_plan = false;
  }
}

void VariableWatch::forget_exited(std::uint64_t time_ns) {
  const std::vector<std::uint32_t> gone = exits_.take_gone(time_ns);
  if (gone.empty()) return;
  for (const std::uint32_t pid : gone) processes_.erase(pid);
  std::set<const Module*> used;
  for (const auto& [pid, process] : processes_) {
    for (const PlacedModule& module : process.modules) used.insert(&module.data->module());
  }
  std::vector<std::shared_ptr<const Module>> unused = store_.evictable();
  std::erase_if(unused, [&](const auto& module) { return used.contains(module.get()); });
  // A file that is held takes room on its disk even after it has been deleted.
  for (std::size_t index = 0; index < unused.size(); ++index) {
    if (index + kMostUnusedModules >= unused.size() && !store_.was_unlinked(*unused[index], std::nullopt)) continue;
    data_.forget(*unused[index]);
    store_.evict(*unused[index]);
  }
}

bool VariableWatch::check_plan(const RawSample& sample, Process& process) {
  if (decoded_.plan_number == process.fitting_plan) return true;
  const PlacedModules* planned = plans_.modules_of(decoded_.plan_number);
  const auto is_loaded = [&](const PlacedModule& module) { return std::ranges::count(process.modules, module) != 0; };
  const bool holds = planned != nullptr && std::ranges::all_of(*planned, is_loaded);
  if (holds && planned->size() == process.modules.size()) {
    process.fitting_plan = decoded_.plan_number;
  } else if (sample.time_ns > process.planned_ns) {
    process.has_own_plan = true;
    process.planned_ns = kernel_time_ns();
    replan(sample.pid);
  }
  return holds;
}

void VariableWatch::on_sample(RawSample& sample) {
  // A static program is mapped inside exec, and has no library that gives another chance.
  Process& process = processes_[sample.pid];
  if (std::exchange(process.lacks_plan, false)) replan(sample.pid);
  const auto record = std::ranges::find(sample.memory, std::uint32_t{VARIABLES_TAG}, &MemoryRegion::record_tag);
  if (record == sample.memory.end()) return;

  decoded_ = {.memory = {sample.memory.begin(), sample.memory.end()}};
  decode_results(record->bytes, planner_.outputs(), process.modules, decoded_);
  if (!check_plan(sample, process)) return;
  if (!decoded_.otel_record.empty()) add_otel_labels(sample, process);
  sample.memory = decoded_.memory;
  sample.values = decoded_.values;
}

/// A process only ever adds keys, so they are read again when an unknown one turns up.
void VariableWatch::add_otel_labels(const RawSample& sample, Process& process) {
  const std::size_t before = decoded_.values.size();
  if (decode_otel_record(decoded_.otel_record, process.otel_keys, decoded_.values) ||
      sample.time_ns < process.otel_keys_ns + kOtelKeysRetryNs)
    return;
  process.otel_keys_ns = sample.time_ns;
  if (std::vector<std::string> keys = otel_keys_of(sample.pid); !keys.empty()) process.otel_keys = std::move(keys);
  decoded_.values.resize(before);
  decode_otel_record(decoded_.otel_record, process.otel_keys, decoded_.values);
}

}  // namespace regprof
