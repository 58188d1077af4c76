#include "attribute/registers.h"

#include <bit>

#include "abi/perf_slots.h"

namespace regprof {
namespace {

bool has_dump(const RawRegisters& dump, const SampleContext& context) {
  return context.kernel_abi && dump.abi != PERF_SAMPLE_REGS_ABI_NONE;
}

bool says_32_bit(const RawRegisters& dump) { return (dump.abi & PERF_SAMPLE_REGS_ABI_32) != 0; }

RegisterSet decode_as(Abi task, const RawRegisters& dump, const SampleContext& context) {
  return registers_from_slots(*context.kernel_abi, task, dump.mask, dump.values);
}

/// In an NMI that hit the kernel, x86-64 cannot trust the saved bx and r12-r15, and writes -1 for all five.
void forget_faked_registers(RegisterSet& registers, const RegisterSet& native) {
  static constexpr std::array<std::string_view, 5> kFaked{"bx", "r12", "r13", "r14", "r15"};
  static const std::array<Register, 5> faked = [] {
    std::array<Register, 5> numbers{};
    for (std::size_t i = 0; i < kFaked.size(); ++i) numbers[i] = abi_info(Abi::x86_64).require_register(kFaked[i]);
    return numbers;
  }();
  for (const Register reg : faked) {
    if (native.get(reg).value_or(UINT64_MAX) != UINT64_MAX) return;
  }
  for (const std::string_view name : kFaked) {
    if (const auto reg = registers.info().find_register(name)) registers.forget(*reg);
  }
}

}  // namespace

std::optional<RegisterSet> registers_as_dumped(const RawRegisters& dump, const SampleContext& context) {
  if (!has_dump(dump, context)) return std::nullopt;
  return decode_as(says_32_bit(dump) ? compat_abi(*context.kernel_abi) : *context.kernel_abi, dump, context);
}

std::optional<RegisterSet> user_registers(const RawSample& sample, const SampleContext& context) {
  const RawRegisters& dump = sample.user_regs;
  if (!has_dump(dump, context)) return std::nullopt;
  const RegisterSet native = decode_as(*context.kernel_abi, dump, context);
  if (native.sp() && context.is_kernel({*native.sp()})) return std::nullopt;

  // A precise event can leave a kernel ip beside the user's sp.
  const bool has_kernel_pc = native.pc() && context.is_kernel({*native.pc()});
  // Around an exec, the ABI word is already the new program's.
  const bool is_wide = native.sp().value_or(0) > UINT32_MAX || (!has_kernel_pc && native.pc().value_or(0) > UINT32_MAX);
  RegisterSet registers =
      says_32_bit(dump) && !is_wide ? decode_as(compat_abi(*context.kernel_abi), dump, context) : native;
  if (has_kernel_pc) registers.forget(registers.info().pc);

  const bool may_have_hit_kernel = sample.mode() != Mode::user || context.attr.precise_ip != 0;
  if (context.kernel_abi == Abi::x86_64 && may_have_hit_kernel) forget_faked_registers(registers, native);
  return registers;
}

bool is_kernel_state(const RegisterSet& registers, Mode sample_mode, const SampleContext& context) {
  if (registers.sp() && context.is_kernel({*registers.sp()})) return true;
  const std::optional<Mode> owner = context.owner_of({registers.pc().value_or(0)});
  return owner.value_or(sample_mode) != Mode::user;
}

std::optional<RegisterSet> interrupt_registers(const RawSample& sample, const SampleContext& context) {
  const RawRegisters& dump = sample.intr_regs;
  if (!has_dump(dump, context)) return std::nullopt;
  const RegisterSet native = decode_as(*context.kernel_abi, dump, context);
  const bool is_wide = native.sp().value_or(0) > UINT32_MAX || native.pc().value_or(0) > UINT32_MAX;
  if (!says_32_bit(dump) || is_wide || is_kernel_state(native, sample.mode(), context)) return native;
  return decode_as(compat_abi(*context.kernel_abi), dump, context);
}

std::optional<RegisterSet> zeroed_registers(std::uint64_t mask, std::optional<Abi> kernel_abi) {
  if (!kernel_abi || mask == 0) return std::nullopt;
  const std::vector<std::uint64_t> zeros(static_cast<std::size_t>(std::popcount(mask)));
  return registers_from_slots(*kernel_abi, *kernel_abi, mask, Words(zeros));
}

}  // namespace regprof
