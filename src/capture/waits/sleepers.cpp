#include "capture/waits/sleepers.h"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <array>

#include "abi/abi.h"
#include "abi/perf_slots.h"
#include "base/os/target_memory.h"
#include "base/text/text.h"
#include "capture/bpf/saved_registers.h"
#include "capture/target/procfs.h"
#include "symbols/wait_functions.h"

namespace regprof {
namespace {

constexpr std::size_t kSleeperStackBytes = std::size_t{256} << 10;

std::uint64_t register_abi_of(std::uint32_t tid) {
  const FileDescriptor program = open_regular_file(fmt::format("/proc/{}/exe", tid));
  std::array<char, EI_NIDENT> header{};
  if (read(program.get(), header.data(), header.size()) != EI_NIDENT) return PERF_SAMPLE_REGS_ABI_NONE;
  return header[EI_CLASS] == ELFCLASS32 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
}

/// Its wchan is the kernel function in which it sleeps.
WaitReason reason_of_sleeper(std::uint32_t pid, std::uint32_t tid) {
  const WaitClue* clue = kernel_wait_clue(read_file(fmt::format("/proc/{}/task/{}/wchan", pid, tid)).value_or(""));
  return clue != nullptr && clue->reason != WaitReason::preempted ? clue->reason : WaitReason::other;
}

class SleeperReader {
 public:
  SleeperReader(const Event& event, bool may_use_bpf, const InterpreterWatch& interpreters)
      : has_stacks_(event.samples(PERF_SAMPLE_STACK_USER)), interpreters_(interpreters) {
    if (has_stacks_ && may_use_bpf) saved_registers_.emplace();
  }

  /// None if the thread runs. The views are valid until the next call.
  std::optional<RawSample> read(std::uint32_t pid, std::uint32_t tid) {
    const std::string state = status_field(std::to_string(tid), "State");
    if (state.empty() || std::string_view("RZX").find(state.front()) != std::string_view::npos) return std::nullopt;
    RawSample sample{.misc = PERF_RECORD_MISC_USER, .pid = pid, .tid = tid};
    if (has_stacks_) add_user_state(sample);
    return sample;
  }

 private:
  void add_user_state(RawSample& sample) {
    // The line ends with sp and pc, or says "running".
    const std::string path = fmt::format("/proc/{}/task/{}/syscall", sample.pid, sample.tid);
    const std::string call = read_file(path).value_or("");
    const std::vector<std::string_view> words = split(call, ' ');
    if (words.size() < 3) return;
    sample.time_ns = kernel_time_ns();
    const std::uint64_t sp = parse_hex(words[words.size() - 2]).value_or(0);
    const std::uint64_t pc = parse_hex(words.back()).value_or(0);
    const std::uint64_t mask = read_registers(sample.tid, sp, pc);
    const interpreter* description = interpreters_.interpreter_of(sample.pid);
    frames_ = {.record_tag = FRAMES_TAG};
    if (description != nullptr && saved_) frames_.bytes = walker_.walk(*description, sample.tid, *saved_, {sp});

    const std::size_t size = ProcessMemory(sample.tid).read_some({sp}, stack_);
    const std::uint64_t abi = register_abi_of(sample.tid);
    if (size == 0 || abi == PERF_SAMPLE_REGS_ABI_NONE || read_file(path) != call) return;

    sample.fields = PERF_SAMPLE_IP | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    sample.ip = pc;
    sample.user_regs = {.abi = abi, .mask = mask, .values = Words(registers_)};
    sample.user_stack = Bytes(stack_).first(size);
    sample.user_stack_capacity = sample.user_stack.size();
    sample.memory = {&frames_, 1};
  }

  /// Fills `registers_`, and returns its mask.
  std::uint64_t read_registers(std::uint32_t tid, std::uint64_t sp, std::uint64_t pc) {
    const AbiInfo& kernel = abi_info(*running_kernel_abi());
    const auto sp_slot = static_cast<std::size_t>(kernel.registers[kernel.sp].perf_slot);
    const auto pc_slot = static_cast<std::size_t>(kernel.registers[kernel.pc].perf_slot);
    saved_ = saved_registers_ ? saved_registers_->read(tid) : std::nullopt;
    if (!saved_ || saved_->slots.at(sp_slot) != sp || saved_->slots.at(pc_slot) != pc) {
      saved_.reset();
      // On every ABI, sp has the lower slot.
      registers_ = {sp, pc};
      return std::uint64_t{1} << sp_slot | std::uint64_t{1} << pc_slot;
    }
    const std::uint64_t mask = granted_slots(kernel.abi);
    registers_ = saved_->dump(mask);
    return mask;
  }

  bool has_stacks_;
  const InterpreterWatch& interpreters_;
  ThreadWalker walker_;
  MemoryRegion frames_;
  std::optional<SavedRegisters> saved_registers_;
  std::optional<ThreadRegisters> saved_;
  /// In slot order, as in a register dump.
  std::vector<std::uint64_t> registers_;
  ByteBuffer stack_ = ByteBuffer(kSleeperStackBytes);
};

}  // namespace

void add_sleepers(const LiveTarget& target, const Event& event, bool may_use_bpf, const InterpreterWatch& interpreters,
                  std::uint64_t since_ns, WaitTracker& waits) {
  SleeperReader reader(event, may_use_bpf, interpreters);
  const auto add = [&](std::uint32_t pid, std::uint32_t tid) {
    const WaitReason reason = reason_of_sleeper(pid, tid);
    if (const std::optional<RawSample> sample = reader.read(pid, tid)) waits.add_sleeper(*sample, since_ns, reason);
  };
  for (const std::uint32_t pid : target.is_cpu_wide() ? target.processes() : target.whole_processes()) {
    for (const std::uint32_t tid : threads_of(pid)) add(pid, tid);
  }
  for (const std::uint32_t tid : target.lone_threads()) add(process_of(tid).value_or(0), tid);
}

}  // namespace regprof
