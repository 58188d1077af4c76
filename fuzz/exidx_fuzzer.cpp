// Reads the input as .ARM.exidx, as .ARM.extab and as bare opcodes, and applies every step that comes out.

#include "unwind/arch/arm32/exidx.h"
#include "unwind/frame_state.h"

using namespace regprof;
using namespace regprof::unwind;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const Bytes input = std::as_bytes(std::span(data, size));
  constexpr Address kStack{0x10000};
  RegisterSet registers(Abi::arm32);
  for (Register reg = 0; reg <= registers.info().pc; ++reg) registers.set(reg, kStack.value);
  const auto apply = [&](const std::optional<Step>& step) {
    FrameState frame(registers, {{kStack, input}});
    if (step && frame.apply(*step, false)) static_cast<void>(frame.apply(*step, true));
  };

  apply(compile_exidx_opcodes(input));
  const ElfRegion region{{0}, input};
  const ExidxTable table(region, region);
  for (const std::uint64_t address : {0U, 0x40U, 0x1000U, 0x7fffffffU, UINT32_MAX}) {
    static_cast<void>(table.function_range({address}));
    apply(table.find({address}));
  }
  return 0;
}
