// Reads the input as .eh_frame, .eh_frame_hdr, .debug_frame and one expression, and applies every row that comes out.

#include "unwind/cfi/cfi_table.h"
#include "unwind/cfi/expression.h"
#include "unwind/frame_state.h"

using namespace regprof;
using namespace regprof::unwind;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size == 0) return 0;
  const AbiInfo& abi = abi_info(static_cast<Abi>(data[0] % kAbiNames.size()));
  const Bytes input = std::as_bytes(std::span(data + 1, size - 1));
  constexpr Address kStack{0x10000};
  RegisterSet registers(abi.abi);
  for (Register reg = 0; reg <= abi.pc; ++reg) registers.set(reg, kStack.value + std::uint64_t{reg} * 8);
  const FrameState leaf(registers, {{kStack, input}});

  FrameState frame = leaf;
  static_cast<void>(evaluate_expression(input, frame, kStack.value));

  constexpr std::size_t kMostFunctions = 16;
  const ElfRegion region{{0x1000}, input};
  StepPool pool;
  for (const CfiFormat format : {CfiFormat::eh_frame, CfiFormat::debug_frame}) {
    const CfiSection section{region, format, &abi};
    CfiTable indexed(section, ElfRegion{region.address, input.subspan(input.size() / 2)});
    static_cast<void>(indexed.find(region.address, pool));
    const std::vector<FdeLocation> locations = list_fdes(section);
    for (const FdeLocation& location : std::span(locations).first(std::min(locations.size(), kMostFunctions))) {
      static_cast<void>(indexed.find(location.start, pool));
      for (const Row& row : compile_fde(section, *parse_fde(section, location.offset), pool)) {
        frame = leaf;
        if (row.step != nullptr && frame.apply(*row.step, false)) static_cast<void>(frame.apply(*row.step, true));
      }
    }
  }
  return 0;
}
