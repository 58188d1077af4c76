#include "capture/calls/returns/probe_hit.h"

#include <absl/hash/hash.h>
#include <absl/types/span.h>
#include <fmt/format.h>

#include "abi/perf_slots.h"
#include "base/byte_reader.h"
#include "runtimes/go/goroutines.h"

namespace regprof {
namespace {

/// In every ABI.
constexpr Register kResultRegister = 0;
/// All of x86-64's, and those of arm64 that hold arguments.
constexpr std::size_t kHashedRegisters = 16;
/// Go lets a stack grow to 1 GB.
constexpr std::uint64_t kLargestGoStack = std::uint64_t{1} << 31;

/// edx or r1
Register upper_result_register(Abi abi) { return abi == Abi::x86_32 ? 2 : 1; }

/// A uprobe's raw data has the tracepoint's common fields and the probe's address before it.
std::optional<std::uint64_t> fetched_word_of(const RawSample& sample) {
  ByteReader data(sample.raw_data, std::endian::native);
  data.skip(8 + sizeof(long));
  const std::uint64_t word = data.u64();
  return data.ok() ? std::optional(word) : std::nullopt;
}

std::uint64_t return_address_of(const RawSample& sample, const RegisterSet& registers) {
  if (const std::optional<Register> link = registers.info().link_register) return registers.get(*link).value_or(0);
  return ByteReader(sample.user_stack, std::endian::little).u32();
}

}  // namespace

std::optional<RegisterSet> live_user_registers(const RawSample& sample) {
  static const std::optional<Abi> kernel = running_kernel_abi();
  if (!kernel || sample.user_regs.values.empty()) return std::nullopt;
  const Abi task = sample.user_regs.abi == PERF_SAMPLE_REGS_ABI_32 ? compat_abi(*kernel) : *kernel;
  return registers_from_slots(*kernel, task, sample.user_regs.mask, sample.user_regs.values);
}

std::uint64_t exit_register_slots(Abi kernel) {
  std::uint64_t slots = 0;
  for (const Abi task : {kernel, compat_abi(kernel)}) {
    const AbiInfo& abi = abi_info(task);
    for (const Register reg : {abi.pc, abi.sp, abi.link_register.value_or(abi.sp), kResultRegister,
                               upper_result_register(task), go::goroutine_register(task).value_or(abi.sp)}) {
      slots |= std::uint64_t{1} << perf_slot(kernel, task, reg);
    }
  }
  return slots;
}

std::string fetched_word(const ProbeTag& tag, Abi abi) {
  const AbiInfo& info = abi_info(abi);
  if (const std::optional<Register> goroutine = go::goroutine_register(abi); goroutine && tag.is_go)
    return fmt::format("+{}(%{}):u64", go::kStackTopOffset, info.registers[*goroutine].name);
  if (tag.point != ProbePoint::return_address || info.link_register) return {};
  return fmt::format("-{}(%sp):u64", info.pointer_bytes);
}

std::string fetched_return_address(Abi abi) {
  const AbiInfo& info = abi_info(abi);
  return info.link_register ? "%x30:u64" : fmt::format("+0(%sp):u{}", 8 * info.pointer_bytes);
}

std::optional<ProbeHit> decode_hit(const ProbeTag& tag, const RawSample& sample) {
  const std::optional<RegisterSet> registers = live_user_registers(sample);
  if (!registers || !registers->sp() || !registers->pc()) return std::nullopt;
  const AbiInfo& abi = registers->info();
  ProbeHit hit{.tag = tag,
               .pid = sample.pid,
               .tid = sample.tid,
               .time_ns = sample.time_ns,
               .sp = *registers->sp(),
               .result = registers->get(kResultRegister).value_or(0),
               .register_bytes = abi.pointer_bytes};
  if (abi.pointer_bytes == 4) hit.result |= registers->get(upper_result_register(abi.abi)).value_or(0) << 32;
  const std::optional<std::uint64_t> fetched = fetched_word_of(sample);
  const bool has_returned = tag.point == ProbePoint::return_address;
  const std::uint64_t return_address = has_returned ? *registers->pc() : return_address_of(sample, *registers);
  hit.return_address = static_cast<std::uint32_t>(return_address) & ~1U;
  if (has_returned && !abi.link_register) hit.sp -= abi.pointer_bytes;

  if (const std::optional<Register> goroutine = go::goroutine_register(abi.abi); goroutine && tag.is_go) {
    // Assembly and old compilers use the register for other things. Such a call is then taken for native code's.
    if (fetched && *fetched - hit.sp > kLargestGoStack) return hit;
    hit.goroutine = registers->get(*goroutine).value_or(0);
    hit.stack_top = fetched.value_or(0);
    hit.registers_hash = absl::HashOf(hit.sp, absl::MakeConstSpan(registers->values()).first(kHashedRegisters));
  } else if (has_returned && fetched && (*fetched & abi.pointer_mask()) != return_address) {
    return std::nullopt;
  }
  return hit;
}

}  // namespace regprof
