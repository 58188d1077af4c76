#pragma once

#include <memory>

#include "runtimes/vm/virtual_machine.h"

namespace regprof::dotnet {

/// Reads the frames of .NET's virtual machine.
[[nodiscard]] std::unique_ptr<VirtualMachine> attach_coreclr(const VmProcess& process);

}  // namespace regprof::dotnet
