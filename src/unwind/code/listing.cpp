#include "unwind/code/listing.h"

#include "unwind/arch/architecture.h"

namespace regprof::unwind {

Listing::Listing(const Code& code) : code_(code), decoder_(architecture(code.abi->abi).make_decoder(code.abi->abi)) {}

Instruction Listing::at(CodePosition position) {
  constexpr std::size_t kKeptInstructions = 16384;
  if (decoded_.size() == kKeptInstructions) decoded_.clear();
  const auto [entry, is_new] = decoded_.try_emplace(position);
  if (is_new) entry->second = decoder_->decode(code_, position);
  return entry->second;
}

}  // namespace regprof::unwind
