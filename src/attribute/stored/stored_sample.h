#pragma once

// A recording keeps what the rules found: the native frames as an ordinary callchain, and the rest in a tail of bytes
// at the end of the sample, which perf ignores. docs/file-format.md has the layout.

#include "attribute/stored/tagged_tail.h"
#include "model/event.h"

namespace regprof {

/// Turns attributions back into samples.
class SampleStorer {
 public:
  /// `raw` with its corrections applied, for `stored`'s layout. The views are valid until the next call.
  [[nodiscard]] RawSample store(const RawSample& raw, const Attribution& attribution, const Event& stored,
                                std::optional<Abi> kernel_abi);

 private:
  /// Sets the callchain and the tail, with as many of the frames as fit into `room` bytes.
  void store_stack(const Attribution& attribution, TailContents contents, std::size_t room, RawSample& sample);

  std::vector<std::uint64_t> callchain_;
  std::vector<std::uint64_t> user_slots_;
  std::vector<std::uint64_t> intr_slots_;
  TailWriter tail_;
};

/// The reverse, for a recording of any format.
class SampleRestorer {
 public:
  /// `places` outlives the restorer.
  explicit SampleRestorer(ScriptPlaces& places) : tail_(places) {}

  /// False if the sample's findings are missing or damaged, and `result` then means nothing.
  [[nodiscard]] bool restore(const RawSample& sample, std::uint32_t format, const SampleContext& context,
                             Attribution& result, TailPart part = TailPart::all);

 private:
  TailReader tail_;
};

}  // namespace regprof
