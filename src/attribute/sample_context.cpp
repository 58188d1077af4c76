#include "attribute/sample_context.h"

#include "abi/abi.h"

namespace regprof {
namespace {

// User code at kernel addresses: x86-64's vsyscall page and arm32's vectors page.
constexpr Range<Address> kVsyscallPage{{0xffffffffff600000}, {0xffffffffff601000}};
constexpr Range<Address> kVectorsPage{{0xffff0000}, {0xffff1000}};

/// A 32-bit kernel's share of the addresses is set when it is built, so only mappings tell. Old perf versions map
/// the kernel from address zero, which tells nothing.
std::optional<Mode> owner_by_mappings(const SampleContext& context, Address address) {
  if (context.user.find(address) != nullptr) return Mode::user;
  const Mapping* mapping = context.kernel.find(address);
  return mapping != nullptr && mapping->range.start.value != 0 ? std::optional(Mode::kernel) : std::nullopt;
}

}  // namespace

std::optional<Mode> SampleContext::owner_of(Address address) const {
  if (address.value == 0) return std::nullopt;
  if (!kernel_abi) {
    // s390 and sparc give the kernel addresses of its own, which can equal a user's.
    const bool is_in_top_of_memory = address.value >> 48 == 0xffff && !kVsyscallPage.contains(address);
    return is_in_top_of_memory && user.find(address) == nullptr ? std::optional(Mode::kernel) : std::nullopt;
  }
  if (abi_info(*kernel_abi).pointer_bytes == 4) {
    return *kernel_abi == Abi::arm32 && kVectorsPage.contains(address) ? Mode::user : owner_by_mappings(*this, address);
  }
  if (address.value >> 56 == 0xff) return kVsyscallPage.contains(address) ? Mode::user : Mode::kernel;
  // Firmware and early boot code run in kernel mode at low addresses, where no process has a mapping.
  return user.find(address) != nullptr ? std::optional(Mode::user) : std::nullopt;
}

Frame SampleContext::frame_at(Address address, Mode mode, Via via, bool is_return_address) const {
  Frame frame{
      .address = address, .offset = {address.value}, .mode = mode, .via = via, .is_return_address = is_return_address};
  const Mapping* mapping = nullptr;
  if (mode == Mode::user) mapping = user.find(frame.lookup_address());
  if (mode == Mode::kernel) mapping = kernel.find(frame.lookup_address());
  if (mapping != nullptr) {
    frame.module = mapping->module;
    frame.offset = mapping->offset_of(address);
  }
  return frame;
}

}  // namespace regprof
