#pragma once

#include <array>
#include <optional>
#include <string>

#include "base/bytes.h"

namespace regprof::dotnet {

/// The names in an assembly's metadata (ECMA-335, II.22 and II.24). Rows are numbered from 1. A name that cannot be
/// read is empty.
class Metadata {
 public:
  /// `bytes` outlive it.
  [[nodiscard]] static std::optional<Metadata> parse(Bytes bytes);

  /// A row of MethodDef, as `full_method_name` writes it.
  [[nodiscard]] std::string method_name(std::uint32_t row) const;
  /// For a row of MemberRef, without its type.
  [[nodiscard]] std::string_view member_name(std::uint32_t row) const;
  /// For a TypeDefOrRef coded index, as in a signature. Nested types are joined by "+", as the runtime writes them.
  [[nodiscard]] std::string type_name(std::uint32_t coded_index) const;

  [[nodiscard]] std::uint32_t assembly_ref_count() const;
  [[nodiscard]] std::string_view assembly_ref_name(std::uint32_t row) const;

 private:
  static constexpr std::size_t kMostColumns = 9;
  struct Table {
    std::uint32_t rows = 0;
    /// Where each column starts in a row, and after the last one the row's size.
    std::array<std::uint8_t, kMostColumns + 1> offsets{};
    std::uint8_t row_bytes = 0;
    Bytes bytes;
  };

  [[nodiscard]] bool read_tables(Bytes stream);
  [[nodiscard]] std::uint8_t column_bytes(char column, std::uint8_t heap_sizes) const;
  /// Zero for a row that does not exist.
  [[nodiscard]] std::uint32_t cell(std::size_t table, std::uint32_t row, std::size_t column) const;
  [[nodiscard]] std::string_view text(std::size_t table, std::uint32_t row, std::size_t column) const;
  /// In a sorted column, the last row whose value is at most `value`. Zero if there is none.
  [[nodiscard]] std::uint32_t last_row_up_to(std::size_t table, std::size_t column, std::uint32_t value) const;
  [[nodiscard]] std::uint32_t enclosing_type(std::size_t table, std::uint32_t row) const;

  std::array<Table, 64> tables_;
  Bytes strings_;
};

}  // namespace regprof::dotnet
