#pragma once

// V8's built-in functions and bytecode handlers are one blob of code in its file, which no unwind table covers. To keep
// calls to them short, V8 can map that blob again beside its compiled code, or else copy it there.

#include <absl/container/flat_hash_map.h>

#include "model/address_space.h"
#include "model/frame.h"
#include "runtimes/vm/virtual_machine.h"

namespace regprof::v8 {

[[nodiscard]] std::optional<Range<ElfAddress>> find_builtins(const ElfFile& elf);

/// The blob and its copies in one process.
class Builtins {
 public:
  Builtins(const VmProcess& process, Range<ElfAddress> blob);

  /// Whether V8 made the code at an address: the blob, or anything outside a file.
  [[nodiscard]] bool is_generated(Address address, const Module* module);

  /// A frame's offset in the blob, if it is in the blob or in a known copy of it.
  [[nodiscard]] std::optional<std::uint64_t> offset_of(const Frame& frame, std::uint64_t time_ns);
  /// The same, for an address in memory that may be a new copy.
  [[nodiscard]] std::optional<std::uint64_t> find_copy(Address address, const AddressSpace& space,
                                                       std::uint64_t time_ns);

  /// From the file, or else from the process. Empty if both are gone.
  [[nodiscard]] Bytes bytes(const AddressSpace& space);
  /// Empty if the file is stripped.
  [[nodiscard]] std::string_view name_at(std::uint64_t offset, const AddressSpace& space) const;

 private:
  struct Copy {
    Address start;
    std::uint64_t checked_ns = 0;
  };

  [[nodiscard]] bool is_own_file(const Module& module);
  [[nodiscard]] const Module* module_in(const AddressSpace& space) const;
  [[nodiscard]] std::optional<bool> starts_copy(Address start) const;

  const TargetMemory& memory_;
  Range<ElfAddress> blob_;
  Range<Address> loaded_;
  /// All of the file's segments.
  Range<Address> file_;
  FileOffset file_offset_;
  std::size_t file_size_;
  BuildId build_id_;
  /// From the blob's middle, to know a copy by.
  std::array<std::byte, 64> excerpt_{};
  absl::flat_hash_map<std::uint32_t, bool> is_own_file_;
  std::vector<Copy> copies_;
  ByteBuffer read_from_memory_;
};

}  // namespace regprof::v8
