#include "unwind/code/listing.h"

namespace regprof::unwind {
namespace {

std::unique_ptr<InstructionDecoder> make_decoder(Abi abi) {
  if (abi == Abi::arm64) return make_arm64_decoder();
  return abi == Abi::arm32 ? make_arm32_decoder() : make_x86_decoder(abi);
}

}  // namespace

Listing::Listing(const Code& code) : code_(code), decoder_(make_decoder(code.abi->abi)) {}

Instruction Listing::at(CodePosition position) {
  constexpr std::size_t kKeptInstructions = 16384;
  if (decoded_.size() == kKeptInstructions) decoded_.clear();
  const auto [entry, is_new] = decoded_.try_emplace(position);
  if (is_new) entry->second = decoder_->decode(code_, position);
  return entry->second;
}

}  // namespace regprof::unwind
