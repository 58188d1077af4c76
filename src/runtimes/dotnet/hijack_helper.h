#pragma once

// To stop a thread for the collector, the runtime replaces a return address with that of OnHijackTripThread. That
// function pushes a slot for the true address, which the function that it calls fills in. Its unwind table is wrong: it
// takes the word above that slot for the return address.

#include <optional>

#include "elf/elf_file.h"
#include "runtimes/dotnet/frame_rules.h"

namespace regprof::dotnet {

struct HijackHelper {
  /// Up to the first byte after its call.
  Range<ElfAddress> range;
  /// Holds at that last byte.
  FrameRule rule;
};

/// The runtime's file is stripped, so it is known by its instructions. x86-64 only.
[[nodiscard]] std::optional<HijackHelper> find_hijack_helper(const ElfFile& runtime);

}  // namespace regprof::dotnet
