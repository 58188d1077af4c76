#pragma once

#include <optional>

#include "model/address_space.h"
#include "model/event.h"
#include "model/frame.h"

namespace regprof {

/// All that the rules know besides the sample itself.
struct SampleContext {
  const perf_event_attr& attr;
  /// None for an architecture without a register table.
  std::optional<Abi> kernel_abi;
  const AddressSpace& user;
  const AddressSpace& kernel;
  /// The task may still be inside exec, with the old program's registers beside the new one's mappings.
  bool may_be_in_exec = false;

  /// Whose a linear address is, by the architecture's layout and the mappings. None where they do not tell.
  [[nodiscard]] std::optional<Mode> owner_of(Address address) const;
  [[nodiscard]] bool is_kernel(Address address) const { return owner_of(address) == Mode::kernel; }
  /// A kernel address must not show for an event that excluded the kernel.
  [[nodiscard]] bool must_hide(Address address) const { return attr.exclude_kernel != 0 && is_kernel(address); }

  /// Places an address in its module. A guest's address is never looked up in the host's mappings.
  [[nodiscard]] Frame frame_at(Address address, Mode mode, Via via, bool is_return_address = false) const;
};

}  // namespace regprof
