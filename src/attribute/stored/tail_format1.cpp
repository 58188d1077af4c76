#include "attribute/stored/tail_format1.h"

#include "attribute/stored/tail_fields.h"

namespace regprof {

bool read_format1_tail(const RawSample& sample, const SampleContext& context, Attribution& result) {
  ByteReader in(sample.tail);
  read_verdict(sample, in, result);
  result.user_regs = read_register_set(sample.user_regs, context, in);
  result.intr_regs = read_register_set(sample.intr_regs, context, in);
  read_words(in, result.stack_arguments);

  CallchainCursor callchain(sample, context);
  for (const std::byte byte : in.bytes(in.uleb128())) {
    // Three bits of `via`, three of mode, and one for a return address.
    const auto bits = std::to_integer<unsigned>(byte);
    const unsigned mode = bits >> 3 & 7;
    const FrameTraits traits{static_cast<Via>(bits & 7), static_cast<Mode>(mode), (bits & 64) != 0};
    if (mode >= kModeNames.size() || !callchain.append(traits, result.frames)) return false;
  }
  return in.ok();
}

}  // namespace regprof
