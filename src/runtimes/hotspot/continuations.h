#pragma once

// A virtual thread runs as a jdk.internal.vm.Continuation, on the stack of a carrier thread. Its frames there start
// above that of Continuation.enterSpecial, and those that it has in the heap are in StackChunk objects.

#include "runtimes/hotspot/code_cache.h"
#include "runtimes/vm/bpf_layout.h"

namespace regprof::hotspot {

/// For a VM that has started. Without a tag if it has no virtual threads, or a collector whose references BPF cannot
/// follow. None if it is too early to tell.
[[nodiscard]] std::optional<vm_layout> describe_continuations(const Layout& layout, const TargetMemory& memory,
                                                              const AbiInfo& abi);

/// An address in the code of Continuation.enterSpecial. Null if it has none yet.
[[nodiscard]] Address find_enter_special(const Layout& layout, const TargetMemory& memory);

}  // namespace regprof::hotspot
