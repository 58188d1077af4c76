#include "unwind/arch/architecture.h"

#include <array>

#include "unwind/arch/arm32/arm32.h"
#include "unwind/arch/arm64/arm64.h"
#include "unwind/arch/x86/x86.h"

namespace regprof::unwind {

const Architecture& architecture(Abi abi) {
  // In the order of Abi.
  static const auto all = std::to_array<Architecture>({
      {x86::make_decoder, x86::landmarks(Abi::x86_64), x86::signal_frames(Abi::x86_64)},
      {x86::make_decoder, x86::landmarks(Abi::x86_32), x86::signal_frames(Abi::x86_32)},
      {arm64::make_decoder, arm64::landmarks(), arm64::signal_frames()},
      {arm32::make_decoder, arm32::landmarks(), arm32::signal_frames()},
  });
  static_assert(std::tuple_size_v<decltype(all)> == kAbiNames.size());
  return all[static_cast<std::size_t>(abi)];
}

}  // namespace regprof::unwind
