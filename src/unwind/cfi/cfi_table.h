#pragma once

#include <absl/container/flat_hash_map.h>

#include "base/address_index.h"
#include "unwind/cfi/program.h"

namespace regprof::unwind {

/// One section of CFI. Each FDE is compiled when an address in it is first asked for.
class CfiTable {
 public:
  /// None if the file lacks the section.
  [[nodiscard]] static std::optional<CfiTable> eh_frame(const ElfFile& elf, const AbiInfo& abi);
  [[nodiscard]] static std::optional<CfiTable> debug_frame(const ElfFile& elf, const AbiInfo& abi);

  /// `header` is .eh_frame_hdr. Without a search table in it, the section is read through once.
  explicit CfiTable(const CfiSection& section, const std::optional<ElfRegion>& header = std::nullopt);

  [[nodiscard]] std::optional<Range<ElfAddress>> function_range(ElfAddress address) const;

  struct Match {
    Range<ElfAddress> function;
    const Step* step;
  };
  [[nodiscard]] std::optional<Match> find(ElfAddress address, StepPool& pool);

 private:
  struct CompiledFde {
    Range<ElfAddress> range;
    std::vector<Row> rows;
  };

  /// Of the last FDE that starts at or before `address`.
  [[nodiscard]] std::optional<std::uint64_t> fde_offset(ElfAddress address) const;
  [[nodiscard]] FdeLocation location(std::size_t index) const;

  CfiSection section_;
  /// The header's address, and its sorted pairs of 32-bit distances from there to a function and to its FDE.
  ElfRegion search_table_;
  std::vector<FdeLocation> listed_;
  AddressIndex index_;
  absl::flat_hash_map<std::uint64_t, CompiledFde> compiled_;
};

}  // namespace regprof::unwind
