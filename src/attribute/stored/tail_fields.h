#pragma once

// The parts of a sample's tail that every format has. A reader that meets a damaged one fails its ByteReader.

#include <optional>

#include "attribute/callchain.h"
#include "attribute/sample_context.h"
#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "model/attribution.h"
#include "model/raw_sample.h"

namespace regprof {

/// The tail's flags, ABI, stack end and notes. `end` replaces the attribution's, since a stored stack can be cut.
void write_verdict(const Attribution& attribution, StackEnd end, ByteWriter& out);
void read_verdict(const RawSample& sample, ByteReader& in, Attribution& result);

/// What a register dump does not say of its set: the ABI, and which slots hold no value.
void write_register_set(const std::optional<RegisterSet>& registers, const RawRegisters& dump,
                        std::optional<Abi> kernel_abi, ByteWriter& out);
[[nodiscard]] std::optional<RegisterSet> read_register_set(const RawRegisters& dump, const SampleContext& context,
                                                           ByteReader& in);

void write_words(std::span<const std::uint64_t> words, ByteWriter& out);
void read_words(ByteReader& in, std::vector<std::uint64_t>& words);

/// What the callchain does not say of a native frame.
struct FrameTraits {
  Via via = Via::sample;
  Mode mode = Mode::unknown;
  bool is_return_address = false;
};

/// Pairs a stored sample's callchain entries with the traits of its frames.
class CallchainCursor {
 public:
  CallchainCursor(const RawSample& sample, const SampleContext& context) : sample_(sample), context_(context) {}

  /// Appends the next frame. False if the callchain has none left.
  [[nodiscard]] bool append(FrameTraits traits, std::vector<Frame>& frames) {
    if (!sample_.has(PERF_SAMPLE_CALLCHAIN)) {
      frames.push_back(context_.frame_at({sample_.ip}, traits.mode, traits.via, traits.is_return_address));
      return entry_++ == 0;
    }
    if (std::exchange(mode_, traits.mode) != traits.mode && context_marker(mode_)) ++entry_;
    if (entry_ >= sample_.callchain.size()) return false;
    frames.push_back(context_.frame_at({sample_.callchain[entry_++]}, mode_, traits.via, traits.is_return_address));
    return true;
  }

 private:
  const RawSample& sample_;
  const SampleContext& context_;
  std::size_t entry_ = 0;
  Mode mode_ = Mode::unknown;
};

}  // namespace regprof
