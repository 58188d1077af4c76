#pragma once

#include <map>
#include <string>

#include "base/bytes.h"
#include "runtimes/jit/jit_table.h"
#include "symbols/name_pool.h"
#include "symbols/naming.h"

namespace regprof {

namespace limits {
/// Bytes in a recording's stored names, once decompressed.
inline constexpr std::uint64_t kStoredNamesBytes = std::uint64_t{256} << 20;
/// Texts, addresses, frames and JIT functions in them, together.
inline constexpr std::uint64_t kStoredNames = std::uint64_t{8} << 20;
}  // namespace limits

/// The names that a recording carries for the addresses that it hit. docs/symbols.md gives the encoding.
struct StoredNames {
  struct Code {
    /// What to add to a file offset to get the ELF address, so that a debug file serves without its binary.
    std::optional<std::uint64_t> address_bias;
    /// By file offset, or for a kernel by address. Return addresses are already moved back into the call.
    std::map<std::uint64_t, Naming> namings;
  };

  /// By build id in hex, by path and number for a file without one, or by a name in brackets for a kernel or a vDSO.
  std::map<std::string, Code, std::less<>> code;
  /// By pid.
  std::map<std::uint32_t, JitTable> jit;

  /// Empty if there are no names.
  [[nodiscard]] ByteBuffer encode() const;
  /// Throws an Error if the bytes are damaged or of a later version.
  [[nodiscard]] static StoredNames decode(Bytes bytes, NamePool& pool);
};

}  // namespace regprof
