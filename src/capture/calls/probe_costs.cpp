#include "capture/calls/probe_costs.h"

#include "abi/perf_slots.h"
#include "capture/calls/returns/probe_hit.h"
#include "capture/events/event_choice.h"

namespace regprof {

void ProbeCosts::observe(const Record& record) {
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body); mapping != nullptr && mapping->path == "[uprobes]")
    processes_[mapping->pid].step_page = mapping->range;
  if (const auto* comm = std::get_if<CommRecord>(&record.body); comm != nullptr && comm->is_exec) {
    processes_.erase(comm->pid);
    last_hits_.erase(comm->tid);
  }
  if (const auto* task = std::get_if<TaskRecord>(&record.body); task != nullptr && task->is_exit) {
    last_hits_.erase(task->tid);
    if (task->tid == task->pid) processes_.erase(task->pid);
  }
}

void ProbeCosts::note_hit(const RawSample& sample) {
  const std::optional<RegisterSet> registers = live_user_registers(sample);
  if (!registers) return;
  const Hit hit{registers->pc().value_or(0), registers->sp().value_or(0)};
  processes_[sample.pid].probes.insert(hit.pc);
  last_hits_[sample.tid] = hit;
}

bool ProbeCosts::claims(Record& record) {
  auto* sample = std::get_if<RawSample>(&record.body);
  const auto process = sample != nullptr ? processes_.find(sample->pid) : processes_.end();
  const std::optional<RegisterSet> registers =
      process != processes_.end() ? live_user_registers(*sample) : std::nullopt;
  if (!registers) return false;
  const std::uint64_t pc = registers->pc().value_or(0);
  const auto found = last_hits_.find(sample->tid);
  const Hit last = found != last_hits_.end() ? found->second : Hit{};
  const AbiInfo& abi = registers->info();

  const bool is_stepping = process->second.step_page.contains({pc});
  const auto is_trap_at = [&](std::uint64_t address) {
    return sample->mode() == Mode::kernel && process->second.probes.contains(address);
  };
  // x86's trap leaves the pc one byte on. So does a push of one byte, which the kernel does in the thread's place.
  const bool has_pushed = last.pc == pc - 1 && last.sp - abi.pointer_bytes == registers->sp();
  const bool is_one_byte_on = !abi.link_register && is_trap_at(pc - 1) && !has_pushed;
  const perf_event_attr& attr = record.event->attr;
  if (record.event->role == EventRole::counter && (is_cpu_clock(attr) || is_hardware_event(attr)))
    return is_stepping || is_one_byte_on || is_trap_at(pc);

  if (const auto moved = is_stepping ? pc_outside_step_page(*registers, last) : std::nullopt) {
    set_pc(*moved, *registers, *sample);
  } else if (is_one_byte_on && record.event->role == EventRole::off_cpu) {
    set_pc(pc - 1, *registers, *sample);
  }
  return false;
}

/// The thread is at the start of a slot, or just after the instruction there.
std::optional<std::uint64_t> ProbeCosts::pc_outside_step_page(const RegisterSet& registers, const Hit& last) const {
  constexpr std::uint64_t kX86SlotBytes = 128;
  constexpr std::uint64_t kArm64InstructionBytes = 4;
  if (!sees_every_hit_ || last.pc == 0) return std::nullopt;
  if (registers.info().link_register) return last.pc + (registers.sp() == last.sp ? 0 : kArm64InstructionBytes);
  const std::uint64_t progress = registers.pc().value_or(0) % kX86SlotBytes;
  return progress != 0 || registers.sp() == last.sp ? std::optional(last.pc + progress) : std::nullopt;
}

void ProbeCosts::set_pc(std::uint64_t pc, RegisterSet registers, RawSample& sample) {
  static const Abi kernel = running_kernel_abi().value();
  if (sample.mode() == Mode::user) sample.ip = pc;
  registers.set(registers.info().pc, pc);
  slots_ = slots_from_registers(kernel, sample.user_regs.mask, registers);
  sample.user_regs.values = Words(slots_);
}

}  // namespace regprof
