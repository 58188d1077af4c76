#pragma once

#include "attribute/reconcile.h"
#include "attribute/sample_context.h"
#include "model/attribution.h"
#include "model/raw_sample.h"

namespace regprof {

/// The memory that came with a sample whose user registers are `registers`. Without their sp, the stack has no address.
[[nodiscard]] inline SampleMemory memory_of(const RawSample& sample, const RegisterSet& registers) {
  return {registers.sp() ? MemoryRegion{{*registers.sp()}, sample.user_stack} : MemoryRegion{}, sample.memory};
}

/// Finds the user part of a classified sample's stack: from its registers and stack bytes, or else from the callchain
/// that the kernel recorded. It keeps two walks' memory between samples, and nothing else.
class UserStackFinder {
 public:
  /// The result is valid until the next call. It also adds to `result`'s notes, and makes the ip in its register sets
  /// the one that their other values belong to.
  Walk& find(const RawSample& sample, const SampleContext& context, std::span<const Frame> recorded, CodeView& code,
             Attribution& result);

 private:
  struct Evidence;

  void take_recorded(const Evidence& evidence, Attribution& result);
  void walk_dump(const Evidence& evidence, Attribution& result);
  void try_interrupt_ip(const Evidence& evidence, Attribution& result);

  Walk walk_;
  Walk rival_;
};

}  // namespace regprof
