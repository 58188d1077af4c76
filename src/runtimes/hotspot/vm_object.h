#pragma once

#include "base/os/target_memory.h"

namespace regprof::hotspot {

/// A copy of one of the VM's objects. A field that was not copied reads as zero.
class VmObject {
 public:
  /// As much of it as can be read.
  [[nodiscard]] static VmObject read(const TargetMemory& memory, Address address, std::size_t size) {
    VmObject object;
    object.bytes_.resize(size);
    object.bytes_.resize(memory.read_some(address, object.bytes_));
    return object;
  }

  void drop_front(std::size_t count) { bytes_.erase(bytes_.begin(), bytes_.end() - std::ssize(from(count))); }

  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  [[nodiscard]] Bytes from(std::uint64_t offset) const { return Bytes(bytes_).subspan(std::min(offset, size())); }

  [[nodiscard]] std::uint8_t u8(std::uint64_t offset) const { return field<std::uint8_t>(offset); }
  [[nodiscard]] std::uint16_t u16(std::uint64_t offset) const { return field<std::uint16_t>(offset); }
  [[nodiscard]] std::uint32_t u32(std::uint64_t offset) const { return field<std::uint32_t>(offset); }
  [[nodiscard]] std::uint64_t u64(std::uint64_t offset) const { return field<std::uint64_t>(offset); }
  [[nodiscard]] Address pointer(std::uint64_t offset) const { return {u64(offset)}; }

 private:
  template <std::integral T>
  [[nodiscard]] T field(std::uint64_t offset) const {
    return from(offset).size() >= sizeof(T) ? load<T>(from(offset).data()) : T{};
  }

  ByteBuffer bytes_;
};

/// Null if it cannot be read.
[[nodiscard]] inline Address read_pointer(const TargetMemory& memory, Address address) {
  return memory.get<Address>(address).value_or(Address{});
}

}  // namespace regprof::hotspot
