#pragma once

#include <linux/perf_event.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "regprof/export.h"

namespace regprof::inline v1 {

struct PerfRegisterBlock {
  /// `PERF_SAMPLE_REGS_ABI_*`. No values follow a zero.
  std::uint64_t abi = 0;
  /// One for each set bit of the attr's mask, in ascending order. `Registers::from_perf` names them.
  std::span<const std::uint64_t> values;
};

/// A PERF_RECORD_SAMPLE as the kernel wrote it, with no rule applied.
struct PerfSample {
  /// The `PERF_SAMPLE_*` bits of the fields that were read. Encoding goes by the attr instead.
  std::uint64_t fields = 0;
  std::uint16_t misc = 0;
  /// The record does not fit the attr's layout. The fields before the fault are good.
  bool malformed = false;

  /// IDENTIFIER or ID.
  std::uint64_t id = 0;
  std::uint64_t ip = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t data_address = 0;
  std::uint64_t stream_id = 0;
  std::uint32_t cpu = 0;
  std::uint64_t period = 0;
  /// Laid out as the attr's `read_format` says.
  std::span<const std::uint64_t> counter_reads;
  /// Leaf first, with the `PERF_CONTEXT_*` markers.
  std::span<const std::uint64_t> callchain;
  std::span<const std::byte> raw_data;
  std::uint64_t branch_hardware_index = 0;
  /// Three words for each branch: from, to, flags.
  std::span<const std::uint64_t> branches;
  std::span<const std::uint64_t> branch_counters;
  PerfRegisterBlock user_regs;
  /// From the user sp upwards, without the stale bytes past `dyn_size`.
  std::span<const std::byte> user_stack;
  /// The size of the dump that holds `user_stack`.
  std::uint64_t user_stack_capacity = 0;
  std::uint64_t weight = 0;
  std::uint64_t data_source = 0;
  std::uint64_t transaction = 0;
  PerfRegisterBlock intr_regs;
  std::uint64_t physical_address = 0;
  std::uint64_t cgroup = 0;
  std::uint64_t data_page_size = 0;
  std::uint64_t code_page_size = 0;
  std::span<const std::byte> aux;
};

/// Decodes the record at the start of `record`, header included, as it lies in a ring: in the host's byte order and
/// aligned to eight bytes. The result's views point into it, and nothing is allocated. Throws Error if it is no
/// sample, is cut short or is not aligned.
[[nodiscard]] REGPROF_API PerfSample decode_perf_sample(const perf_event_attr& attr, std::span<const std::byte> record);

/// The record with the fields that `attr` asks for. Throws Error if it would pass the 65,528 bytes that one can have.
[[nodiscard]] REGPROF_API std::vector<std::byte> encode_perf_sample(const perf_event_attr& attr,
                                                                    const PerfSample& sample);

}  // namespace regprof::inline v1
