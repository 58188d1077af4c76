#pragma once

// The two kinds of entry in .eh_frame and .debug_frame: an FDE describes one function, and a CIE what many share.

#include <optional>
#include <vector>

#include "abi/abi.h"
#include "base/byte_reader.h"
#include "elf/elf_file.h"

namespace regprof::unwind {

enum class CfiFormat : std::uint8_t { eh_frame, debug_frame };

struct CfiSection {
  ElfRegion region;
  CfiFormat format;
  const AbiInfo* abi;
};

struct Cie {
  std::uint64_t code_alignment = 0;
  std::int64_t data_alignment = 0;
  std::uint64_t return_address_column = 0;
  /// A `DW_EH_PE_*` value.
  std::uint8_t address_encoding = 0;
  bool has_augmentation_data = false;
  bool is_signal_frame = false;
  Bytes instructions;
};

struct Fde {
  Cie cie;
  Range<ElfAddress> range;
  Bytes instructions;
};

/// Where the FDE of the function that begins at `start` is in its section.
struct FdeLocation {
  ElfAddress start;
  std::uint64_t offset;
};

/// None if there is no well-formed FDE at `offset`.
[[nodiscard]] std::optional<Fde> parse_fde(const CfiSection& section, std::uint64_t offset);

/// Every FDE that covers some code, in address order.
[[nodiscard]] std::vector<FdeLocation> list_fdes(const CfiSection& section);

/// Reads a pointer in a `DW_EH_PE_*` encoding. `reader` views a part of `region`.
[[nodiscard]] ElfAddress read_encoded(ByteReader& reader, std::uint8_t encoding, const ElfRegion& region,
                                      const AbiInfo& abi);

}  // namespace regprof::unwind
