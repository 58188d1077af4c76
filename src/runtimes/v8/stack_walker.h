#pragma once

#include <memory>

#include "runtimes/v8/layout.h"
#include "runtimes/v8/position_table.h"
#include "runtimes/vm/virtual_machine.h"

namespace regprof::v8 {

/// Reads the frames of a V8 that has no obstacle. `builtins` is from find_builtins.
[[nodiscard]] std::unique_ptr<VirtualMachine> make_stack_walker(const VmProcess& process, Layout layout,
                                                                Range<ElfAddress> builtins, BytecodeSizes sizes);

}  // namespace regprof::v8
