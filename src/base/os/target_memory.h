#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include "base/address.h"
#include "base/bytes.h"

namespace regprof {

/// The memory of a process that runs on this machine, as it is now. It is hostile input, and changes between reads.
class TargetMemory {
 public:
  virtual ~TargetMemory() = default;

  /// Returns how many bytes it got, which is fewer than asked for if a page is not readable.
  [[nodiscard]] virtual std::size_t read_some(Address address, std::span<std::byte> into) const = 0;

  [[nodiscard]] bool read(Address address, std::span<std::byte> into) const {
    return read_some(address, into) == into.size();
  }
  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  [[nodiscard]] std::optional<Value> get(Address address) const {
    Value value{};
    return read(address, std::as_writable_bytes(std::span(&value, 1))) ? std::optional(value) : std::nullopt;
  }
  /// Empty unless all could be read. The caller bounds `size`.
  [[nodiscard]] ByteBuffer copy(Address address, std::size_t size) const;
  /// The text up to a zero byte. None if there is no such byte among the first `most_bytes`.
  [[nodiscard]] std::optional<std::string> c_string(Address address, std::size_t most_bytes) const;
};

/// Each read is a system call, and needs the permission that a debugger needs.
class ProcessMemory final : public TargetMemory {
 public:
  /// Any thread's id will do.
  explicit ProcessMemory(std::uint32_t task) : task_(task) {}

  /// When it gives less than was asked for, errno says why.
  [[nodiscard]] std::size_t read_some(Address address, std::span<std::byte> into) const override;

 private:
  std::uint32_t task_;
};

}  // namespace regprof
