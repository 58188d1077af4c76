#include "attribute/callchain.h"

#include <algorithm>
#include <array>

namespace regprof {
namespace {

struct ContextMarker {
  std::uint64_t value;
  Mode mode;
};

constexpr std::array<ContextMarker, 5> kContextMarkers{{{PERF_CONTEXT_HV, Mode::hypervisor},
                                                        {PERF_CONTEXT_KERNEL, Mode::kernel},
                                                        {PERF_CONTEXT_USER, Mode::user},
                                                        {PERF_CONTEXT_GUEST_KERNEL, Mode::guest_kernel},
                                                        {PERF_CONTEXT_GUEST_USER, Mode::guest_user}}};

std::vector<Frame>& part_for(Mode mode, Callchain& chain) {
  if (is_guest(mode)) return chain.guest;
  return mode == Mode::user ? chain.user : chain.kernel;
}

/// The kernel copies return addresses from the stack as they are. These bits are not part of the address.
Address without_tag_bits(std::uint64_t entry, const SampleContext& context) {
  if (context.kernel_abi == Abi::arm32 || context.kernel_abi == Abi::arm64) {
    const Address bare{entry & ((std::uint64_t{1} << 48) - 2)};
    if (context.user.find(bare) != nullptr) return bare;
  }
  return {entry};
}

}  // namespace

std::optional<std::uint64_t> context_marker(Mode mode) {
  const auto* const marker = std::ranges::find(kContextMarkers, mode, &ContextMarker::mode);
  return marker != kContextMarkers.end() ? std::optional(marker->value) : std::nullopt;
}

void split_callchain(const RawSample& sample, const SampleContext& context, Callchain& chain) {
  chain.guest.clear();
  chain.kernel.clear();
  chain.user.clear();
  Mode part_mode = sample.mode();
  for (std::size_t index = 0; index < sample.callchain.size(); ++index) {
    const std::uint64_t entry = sample.callchain[index];
    if (entry == PERF_CONTEXT_GUEST) continue;
    if (entry >= PERF_CONTEXT_MAX) {
      const auto* const marker = std::ranges::find(kContextMarkers, entry, &ContextMarker::value);
      // What follows an unknown marker, or a frame-pointer walk that met such a number, is no address.
      if (marker == kContextMarkers.end()) return;
      part_mode = marker->mode;
      continue;
    }
    // A precise event's registers can put an address at the head of the wrong part.
    Mode mode = part_mode;
    if (part_mode == Mode::user && chain.user.empty() && context.is_kernel({entry})) mode = Mode::kernel;
    if (part_mode == Mode::kernel && context.owner_of({entry}) == Mode::user) mode = Mode::user;

    std::vector<Frame>& part = part_for(mode, chain);
    const Address address = mode == Mode::user ? without_tag_bits(entry, context) : Address{entry};
    part.push_back(context.frame_at(address, mode, Via::recorded, !part.empty()));
  }
}

}  // namespace regprof
