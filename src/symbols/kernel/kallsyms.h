#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"

namespace regprof {

/// A kernel's symbols, in the form of /proc/kallsyms or System.map.
class Kallsyms {
 public:
  struct Function {
    Address start;
    std::string_view name;
    /// Without its brackets. Empty for the kernel itself.
    std::string_view module;
  };

  /// Lines that cannot be read are left out, and so are those whose address the kernel hid.
  explicit Kallsyms(std::string text);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  /// The kernel shows zero for every address to a reader without privilege.
  [[nodiscard]] bool hides_addresses() const { return entries_.empty() && zero_count_ > 0; }

  /// Whether it is a section label or a compat name, which `find` gives only if the address has no other.
  [[nodiscard]] static bool is_last_resort_name(std::string_view name);

  [[nodiscard]] std::optional<Function> find(Address address) const;
  [[nodiscard]] std::optional<Address> address_of(std::string_view name) const;

 private:
  /// Most symbols are never asked for, so only the address is parsed at first.
  struct Entry {
    std::uint64_t address;
    std::uint32_t rest_offset;
    std::uint32_t rest_size;
  };
  struct Line;

  [[nodiscard]] Line parse(const Entry& entry) const;

  std::string text_;
  std::vector<Entry> entries_;
  std::size_t zero_count_ = 0;
};

}  // namespace regprof
