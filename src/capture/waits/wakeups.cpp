#include "capture/waits/wakeups.h"

#include <bit>
#include <cstring>

#include "abi/abi.h"
#include "capture/events/kernel_access.h"

namespace regprof {

Event wakeup_event() {
  Event event{.attr = software_event(PERF_COUNT_SW_DUMMY), .name = "wakeups", .role = EventRole::wakeup};
  event.attr.sample_period = 1;
  event.attr.sample_type = PERF_SAMPLE_RAW;
  return event;
}

std::optional<wakeup_message> wakeup_in(const RawSample& message) {
  wakeup_message wakeup{};
  if (message.raw_data.size() < sizeof wakeup) return std::nullopt;
  std::memcpy(&wakeup, message.raw_data.data(), sizeof wakeup);
  return wakeup.kind == WAKEUP ? std::optional(wakeup) : std::nullopt;
}

void complete_wakeup(RawSample& sample, const Event& event, bool is_recorded) {
  const wakeup_message wakeup = wakeup_in(sample).value();
  sample.fields = event.attr.sample_type;
  sample.misc = PERF_RECORD_MISC_USER;
  sample.raw_data =
      sample.raw_data.subspan(offsetof(wakeup_message, woken_tid), sizeof wakeup.woken_tid + sizeof wakeup.comm);
  if (!is_recorded || sample.user_regs.values.empty()) {
    sample.fields &= ~std::uint64_t{PERF_SAMPLE_IP};
    sample.user_regs = {};
    sample.user_stack = {};
    sample.memory = {};
    return;
  }
  sample.user_regs.abi = wakeup.is_32_bit != 0 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64;
  sample.user_regs.mask = event.attr.sample_regs_user;
  static const AbiInfo& kernel = abi_info(running_kernel_abi().value());
  const std::uint64_t slots_below_pc = (std::uint64_t{1} << kernel.registers[kernel.pc].perf_slot) - 1;
  sample.ip = sample.user_regs.values[static_cast<std::size_t>(std::popcount(sample.user_regs.mask & slots_below_pc))];
}

}  // namespace regprof
