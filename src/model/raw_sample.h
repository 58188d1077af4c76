#pragma once

#include <linux/perf_event.h>

#include <cstdint>

#include "base/bytes.h"
#include "model/captured_value.h"
#include "model/sample_memory.h"
#include "model/timed_call.h"
#include "model/wait.h"
#include "regprof/terms.h"

namespace regprof {

/// A register dump: one value for each set bit of `mask`, in ascending order. None follow an ABI word of zero.
struct RawRegisters {
  /// `PERF_SAMPLE_REGS_ABI_*`
  std::uint64_t abi = PERF_SAMPLE_REGS_ABI_NONE;
  std::uint64_t mask = 0;
  Words values;
};

struct RawBranchStack {
  std::uint64_t hardware_index = 0;
  /// Three words for each branch: from, to, flags.
  Words entries;
  Words counters;

  [[nodiscard]] std::size_t size() const { return entries.size() / 3; }
  [[nodiscard]] std::uint64_t from(std::size_t branch) const { return entries[3 * branch]; }
  [[nodiscard]] std::uint64_t to(std::size_t branch) const { return entries[3 * branch + 1]; }
};

/// A PERF_RECORD_SAMPLE as the kernel wrote it. The views point into the record's bytes.
struct RawSample {
  /// The `PERF_SAMPLE_*` bits of the fields that hold a value: the event's, less any that could not be read.
  std::uint64_t fields = 0;
  std::uint16_t misc = 0;
  /// The record does not fit its event's layout. The fields before the fault are good.
  bool malformed = false;

  /// From IDENTIFIER or ID.
  std::uint64_t id = 0;
  std::uint64_t ip = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t data_address = 0;
  std::uint64_t stream_id = 0;
  std::uint32_t cpu = 0;
  std::uint64_t period = 0;
  /// Laid out as the event's `read_format` says.
  Words counter_reads;
  /// Leaf first, with the kernel's `PERF_CONTEXT_*` markers.
  Words callchain;
  Bytes raw_data;
  RawBranchStack branches;
  RawRegisters user_regs;
  /// The bytes from the user sp upwards, without the stale ones past `dyn_size`.
  Bytes user_stack;
  /// The size of the dump that held `user_stack`.
  std::uint64_t user_stack_capacity = 0;
  /// What the BPF capture copied besides `user_stack`. No file holds it.
  std::span<const MemoryRegion> memory;
  /// What it read for --var and --program-labels. A file has them only as labels.
  std::span<const CapturedValue> values;
  /// What a live session has found for Attribution's fields of these names. A file has them only in the tail.
  std::optional<TimedCall> call;
  std::uint64_t goroutine = 0;
  /// The user part of the kernel's callchain, where a live session asked for it only to fall back on.
  Words frame_pointer_chain;
  /// Where the BPF capture skips samples of a deep stack: how many this one stands for, and how long its copy took.
  /// `period` allows for both. No file holds them.
  std::uint64_t periods = 1;
  std::uint64_t copy_ns = 0;
  /// Of a live session's wait. A file has it in the tail.
  std::optional<WaitState> wait;
  /// Of an allocation: when a reader found that its block was given back, or its process ended. UINT64_MAX if it was in
  /// use to the end of the recording, and zero if that is not known. No file holds it.
  std::uint64_t held_until_ns = 0;
  std::uint64_t weight = 0;
  std::uint64_t data_source = 0;
  std::uint64_t transaction = 0;
  RawRegisters intr_regs;
  std::uint64_t physical_address = 0;
  std::uint64_t cgroup = 0;
  std::uint64_t data_page_size = 0;
  std::uint64_t code_page_size = 0;
  Bytes aux;
  /// What follows the last field. regprof's recordings keep their findings here.
  Bytes tail;

  [[nodiscard]] bool has(std::uint64_t field) const { return (fields & field) != 0; }

  [[nodiscard]] Mode mode() const {
    const unsigned mode = misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode < kModeNames.size() ? static_cast<Mode>(mode) : Mode::unknown;
  }
};

}  // namespace regprof
