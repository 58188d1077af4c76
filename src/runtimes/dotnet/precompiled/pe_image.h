#pragma once

#include <optional>
#include <vector>

#include "base/bytes.h"

namespace regprof::dotnet {

/// A 64-bit PE file, which is what a .NET assembly with precompiled code is. Its parts refer to each other by RVA: the
/// distance from the image's start once it is loaded.
class PeImage {
 public:
  /// `bytes` outlive it, and may go on past its end.
  [[nodiscard]] static std::optional<PeImage> parse(Bytes bytes);

  /// From `rva` to the end of its section. Empty if the file does not hold it.
  [[nodiscard]] Bytes at(std::uint32_t rva) const;
  /// The part that the pair {RVA, size} at `offset` in `table` refers to. Empty unless the file holds all of it.
  [[nodiscard]] Bytes directory(Bytes table, std::size_t offset) const;
  [[nodiscard]] std::optional<std::uint32_t> rva_of(std::uint64_t file_offset) const;

  /// These are empty if the file has none.
  [[nodiscard]] Bytes metadata() const;
  [[nodiscard]] Bytes ready_to_run_header() const;

 private:
  struct Section {
    std::uint32_t rva = 0;
    std::uint32_t file_offset = 0;
    Bytes bytes;
  };

  std::vector<Section> sections_;
  Bytes clr_header_;
};

}  // namespace regprof::dotnet
