// Reads the input as code without unwind tables, in each instruction set.

#include "unwind/arch/arm32/thumb_guess.h"
#include "unwind/code/exit_search.h"
#include "unwind/code/landmarks.h"
#include "unwind/code/prologue_search.h"
#include "unwind/signal_frames.h"

using namespace regprof;
using namespace regprof::unwind;

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const Code code{&abi_info(static_cast<Abi>(data[0] % kAbiNames.size())),
                  std::as_bytes(std::span(data + 2, size - 2))};
  const bool at_call = (data[0] & 0x80) != 0;
  const CodePosition position = data[1];

  Listing listing(code);
  static_cast<void>(find_exit(listing, position, at_call));
  static_cast<void>(find_prologue(listing, position, at_call, kPrologueReachBytes));
  static_cast<void>(end_of_entry_code(listing, position));
  static_cast<void>(keeps_frame_pointers(code, position));
  static_cast<void>(follows_call(code, position));
  static_cast<void>(follows_clone(code, position));
  static_cast<void>(guess_thumb(code, position));
  static_cast<void>(signal_trampoline_step(code, position));
  return 0;
}
