#include "attribute/classify.h"

#include "attribute/registers.h"

namespace regprof {
namespace {

/// Older kernels tag a precise sample with the interrupt's mode, which need not be its IP's.
void retag(const SampleContext& context, Attribution& result) {
  if (!result.ip || result.mode == Mode::hypervisor) return;
  const std::optional<Mode> owner = context.owner_of(*result.ip);
  if (!owner || owner == result.mode) return;
  result.mode = *owner;
  result.notes.add(Note::retagged);
}

/// An overflow interrupt arrives late, so an event that counts only user code can land in the kernel.
void correct_skid(Attribution& result) {
  result.mode = Mode::user;
  result.ip.reset();
  result.intr_regs.reset();
  result.notes.add(Note::skid);
}

}  // namespace

bool is_precise(const RawSample& sample, const perf_event_attr& attr) {
  return attr.precise_ip != 0 || (sample.misc & PERF_RECORD_MISC_EXACT_IP) != 0;
}

void classify(const RawSample& sample, const SampleContext& context, Attribution& result) {
  result.ip = sample.has(PERF_SAMPLE_IP) ? std::optional(Address{sample.ip}) : std::nullopt;
  result.mode = sample.mode();
  result.user_regs = user_registers(sample, context);
  result.intr_regs = interrupt_registers(sample, context);
  result.data_address.reset();
  if (sample.has(PERF_SAMPLE_ADDR) && !context.must_hide({sample.data_address}))
    result.data_address = {sample.data_address};
  result.notes = {};
  if (sample.malformed) result.notes.add(Note::malformed);

  if (is_guest(result.mode)) {
    result.notes.add(Note::guest);
  } else {
    retag(context, result);
  }
  if (context.attr.exclude_kernel != 0) {
    if (result.mode == Mode::kernel) correct_skid(result);
    // A precise user IP can come with the registers of an interrupt that landed in the kernel.
    if (result.intr_regs && is_kernel_state(*result.intr_regs, result.mode, context)) result.intr_regs.reset();
  }
  if ((sample.misc & PERF_RECORD_MISC_EXACT_IP) != 0 && !result.notes.has(Note::skid)) result.notes.add(Note::exact_ip);
}

Frame classify_branch_end(Address address, Mode sample_mode, const SampleContext& context) {
  if (is_guest(sample_mode)) return context.frame_at(address, sample_mode, Via::recorded);
  if (address.value == 0 || context.must_hide(address)) return {.mode = Mode::unknown, .via = Via::recorded};
  const bool is_low =
      context.kernel_abi && abi_info(*context.kernel_abi).pointer_bytes == 8 && address.value >> 63 == 0;
  return context.frame_at(address, context.owner_of(address).value_or(is_low ? Mode::user : sample_mode),
                          Via::recorded);
}

}  // namespace regprof
