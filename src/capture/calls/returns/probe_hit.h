#pragma once

#include <optional>
#include <string>

#include "abi/register_set.h"
#include "capture/events/probe_tag.h"
#include "model/raw_sample.h"

namespace regprof {

/// A thread at one of the probes of --returns.
struct ProbeHit {
  ProbeTag tag;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
  /// As it was at the call's entry, if the stack has not moved.
  std::uint64_t sp = 0;
  /// The low half without the Thumb bit, since arm64 signs the high one. Zero if it is not known.
  std::uint32_t return_address = 0;
  /// Zero in native code.
  std::uint64_t goroutine = 0;
  /// The end of the goroutine's stack. Zero at a hardware breakpoint, which reads no memory.
  std::uint64_t stack_top = 0;
  /// In Go, of the general registers that the sample has. Go preempts by a signal whose handler injects a call, and a
  /// hardware breakpoint fires again when that returns. Such a repeat has the same registers.
  std::uint64_t registers_hash = 0;
  /// The register for results. On a 32-bit ABI, the pair that holds a 64-bit one.
  std::uint64_t result = 0;
  std::uint8_t register_bytes = 8;
};

/// The user registers of a live sample. None if it has none.
[[nodiscard]] std::optional<RegisterSet> live_user_registers(const RawSample& sample);

/// The slots that an exit's samples must have.
[[nodiscard]] std::uint64_t exit_register_slots(Abi kernel);
/// What a uprobe with this tag is to put in its samples' raw data, in the language of uprobe_events. Often empty.
[[nodiscard]] std::string fetched_word(const ProbeTag& tag, Abi abi);
/// The same for the return address, where a function has no frame.
[[nodiscard]] std::string fetched_return_address(Abi abi);

/// None if the sample lacks registers, or if the thread has come to a return address by another way than a return.
[[nodiscard]] std::optional<ProbeHit> decode_hit(const ProbeTag& tag, const RawSample& sample);

}  // namespace regprof
