// The tables follow each other without an index, and a column is two or four bytes wide by the size of what it refers
// to. So finding one table takes the layout of all those before it.

#include "runtimes/dotnet/precompiled/metadata.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/byte_reader.h"
#include "runtimes/dotnet/method_names.h"

namespace regprof::dotnet {
namespace {

constexpr std::size_t kTypeRefTable = 0x01;
constexpr std::size_t kTypeDefTable = 0x02;
constexpr std::size_t kMethodDefTable = 0x06;
constexpr std::size_t kMemberRefTable = 0x0a;
constexpr std::size_t kAssemblyRefTable = 0x23;
constexpr std::size_t kNestedClassTable = 0x29;

/// A letter for each column. A digit is a constant of that many bytes. s, g and b are indices into the heaps of
/// strings, GUIDs and blobs. Capitals are in kIndexColumns.
constexpr auto kTableColumns = std::to_array<std::string_view>({
    "2sggg",      // Module
    "Rss",        // TypeRef
    "4ssYFM",     // TypeDef
    "F",          // FieldPtr
    "2sb",        // Field
    "M",          // MethodPtr
    "422sbP",     // MethodDef
    "P",          // ParamPtr
    "22s",        // Param
    "TY",         // InterfaceImpl
    "Xsb",        // MemberRef
    "2Cb",        // Constant
    "AKb",        // CustomAttribute
    "Hb",         // FieldMarshal
    "2Db",        // DeclSecurity
    "24T",        // ClassLayout
    "4F",         // FieldLayout
    "b",          // StandAloneSig
    "TE",         // EventMap
    "E",          // EventPtr
    "2sY",        // Event
    "TQ",         // PropertyMap
    "Q",          // PropertyPtr
    "2sb",        // Property
    "2MS",        // MethodSemantics
    "TOO",        // MethodImpl
    "s",          // ModuleRef
    "b",          // TypeSpec
    "2WsU",       // ImplMap
    "4F",         // FieldRVA
    "44",         // EncLog
    "4",          // EncMap
    "422224bss",  // Assembly
    "4",          // AssemblyProcessor
    "444",        // AssemblyOS
    "22224bssb",  // AssemblyRef
    "4Z",         // AssemblyRefProcessor
    "444Z",       // AssemblyRefOS
    "4sb",        // File
    "44ssI",      // ExportedType
    "44sI",       // ManifestResource
    "TT",         // NestedClass
});

/// An index into one of some tables. Its low bits say which.
struct IndexColumn {
  char letter;
  unsigned tag_bits;
  /// Bit N stands for table N.
  std::uint64_t tables;
};

template <class... Numbers>
constexpr std::uint64_t table_set(Numbers... numbers) {
  return ((std::uint64_t{1} << numbers) | ...);
}

constexpr auto kIndexColumns = std::to_array<IndexColumn>({
    {'T', 0, table_set(0x02)},
    {'F', 0, table_set(0x04)},
    {'M', 0, table_set(0x06)},
    {'P', 0, table_set(0x08)},
    {'E', 0, table_set(0x14)},
    {'Q', 0, table_set(0x17)},
    {'U', 0, table_set(0x1a)},
    {'Z', 0, table_set(0x23)},
    {'Y', 2, table_set(0x02, 0x01, 0x1b)},              // TypeDefOrRef
    {'C', 2, table_set(0x04, 0x08, 0x17)},              // HasConstant
    {'H', 1, table_set(0x04, 0x08)},                    // HasFieldMarshal
    {'D', 2, table_set(0x02, 0x06, 0x20)},              // HasDeclSecurity
    {'X', 3, table_set(0x02, 0x01, 0x1a, 0x06, 0x1b)},  // MemberRefParent
    {'S', 1, table_set(0x14, 0x17)},                    // HasSemantics
    {'O', 1, table_set(0x06, 0x0a)},                    // MethodDefOrRef
    {'W', 1, table_set(0x04, 0x06)},                    // MemberForwarded
    {'I', 2, table_set(0x26, 0x23, 0x27)},              // Implementation
    {'K', 3, table_set(0x06, 0x0a)},                    // CustomAttributeType
    {'R', 2, table_set(0x00, 0x1a, 0x23, 0x01)},        // ResolutionScope
    // HasCustomAttribute
    {'A', 5,
     table_set(0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0a, 0x00, 0x0e, 0x17, 0x14, 0x11, 0x1a, 0x1b, 0x20, 0x23, 0x26,
               0x27, 0x28, 0x2a, 0x2c, 0x2b)},
});

}  // namespace

std::optional<Metadata> Metadata::parse(Bytes bytes) {
  constexpr std::uint32_t kSignature = 0x424a5342;
  ByteReader in(bytes, std::endian::little);
  if (in.u32() != kSignature) return std::nullopt;
  in.skip(8);         // version numbers
  in.skip(in.u32());  // version text
  in.skip(2);         // flags
  Metadata metadata;
  Bytes tables;
  for (unsigned count = in.u16(); count > 0; --count) {
    ByteReader whole(bytes);
    whole.seek(in.u32());
    const Bytes stream = whole.bytes(in.u32());
    const std::string_view name = in.c_string();
    in.skip(-in.offset() % 4);
    if (name == "#~") tables = stream;
    if (name == "#Strings") metadata.strings_ = stream;
  }
  return in.ok() && metadata.read_tables(tables) ? std::optional(metadata) : std::nullopt;
}

bool Metadata::read_tables(Bytes stream) {
  constexpr std::uint8_t kHasExtraData = 0x40;
  ByteReader in(stream, std::endian::little);
  in.skip(6);  // version numbers
  const std::uint8_t heap_sizes = in.u8();
  in.skip(1);
  const std::uint64_t present = in.u64();
  in.skip(8);  // which are sorted
  for (std::size_t number = 0; number < tables_.size(); ++number) {
    if ((present >> number & 1) != 0) tables_[number].rows = in.u32();
  }
  if ((heap_sizes & kHasExtraData) != 0) in.skip(4);

  for (std::size_t number = 0; number < kTableColumns.size(); ++number) {
    Table& table = tables_[number];
    std::size_t count = 0;
    for (const char column : kTableColumns[number]) {
      table.row_bytes += column_bytes(column, heap_sizes);
      table.offsets.at(++count) = table.row_bytes;
    }
    table.bytes = in.bytes(std::uint64_t{table.rows} * table.row_bytes);
  }
  return in.ok();
}

std::uint8_t Metadata::column_bytes(char column, std::uint8_t heap_sizes) const {
  if (column == '2' || column == '4') return static_cast<std::uint8_t>(column - '0');
  if (const std::size_t heap = std::string_view("sgb").find(column); heap != std::string_view::npos)
    return (heap_sizes >> heap & 1) != 0 ? 4 : 2;
  const IndexColumn& index = *std::ranges::find(kIndexColumns, column, &IndexColumn::letter);
  for (std::uint64_t tables = index.tables; tables != 0; tables &= tables - 1) {
    if (tables_[static_cast<std::size_t>(std::countr_zero(tables))].rows >> (16 - index.tag_bits) != 0) return 4;
  }
  return 2;
}

std::uint32_t Metadata::cell(std::size_t table, std::uint32_t row, std::size_t column) const {
  const Table& found = tables_[table];
  if (row == 0 || row > found.rows) return 0;
  const std::byte* at = found.bytes.data() + std::size_t{row - 1} * found.row_bytes + found.offsets[column];
  return found.offsets[column + 1] - found.offsets[column] == 4 ? load<std::uint32_t>(at, std::endian::little)
                                                                : load<std::uint16_t>(at, std::endian::little);
}

std::string_view Metadata::text(std::size_t table, std::uint32_t row, std::size_t column) const {
  // The runtime's MAX_CLASSNAME_LENGTH.
  constexpr std::size_t kLongestName = 1024;
  ByteReader in(strings_);
  in.seek(cell(table, row, column));
  return in.padded_string(std::min(in.remaining(), kLongestName));
}

std::uint32_t Metadata::last_row_up_to(std::size_t table, std::size_t column, std::uint32_t value) const {
  std::uint32_t low = 0;
  for (std::uint32_t high = tables_[table].rows; low < high;) {
    const std::uint32_t middle = high - (high - low) / 2;
    if (cell(table, middle, column) <= value) {
      low = middle;
    } else {
      high = middle - 1;
    }
  }
  return low;
}

std::uint32_t Metadata::enclosing_type(std::size_t table, std::uint32_t row) const {
  if (table == kTypeRefTable) {
    constexpr std::uint32_t kScopeIsType = 3;
    const std::uint32_t scope = cell(kTypeRefTable, row, 0);
    return (scope & 3) == kScopeIsType ? scope >> 2 : 0;
  }
  const std::uint32_t nesting = last_row_up_to(kNestedClassTable, 0, row);
  return cell(kNestedClassTable, nesting, 0) == row ? cell(kNestedClassTable, nesting, 1) : 0;
}

std::string Metadata::type_name(std::uint32_t coded_index) const {
  constexpr std::size_t kName = 1;
  constexpr std::size_t kNamespace = 2;
  constexpr unsigned kDeepestNesting = 32;
  if ((coded_index & 3) > 1) return {};
  const std::size_t table = (coded_index & 3) == 0 ? kTypeDefTable : kTypeRefTable;
  std::string name;
  std::uint32_t row = coded_index >> 2;
  for (unsigned depth = 0; depth < kDeepestNesting && !text(table, row, kName).empty(); ++depth) {
    const std::string_view space = text(table, row, kNamespace);
    name = fmt::format("{}{}{}{}{}", space, space.empty() ? "" : ".", text(table, row, kName), depth == 0 ? "" : "+",
                       name);
    row = enclosing_type(table, row);
    if (row == 0) return name;
  }
  return {};
}

std::string Metadata::method_name(std::uint32_t row) const {
  constexpr std::size_t kName = 3;
  constexpr std::size_t kFirstMethod = 5;
  return full_method_name(type_name(last_row_up_to(kTypeDefTable, kFirstMethod, row) << 2),
                          text(kMethodDefTable, row, kName));
}

std::string_view Metadata::member_name(std::uint32_t row) const { return text(kMemberRefTable, row, 1); }

std::uint32_t Metadata::assembly_ref_count() const { return tables_[kAssemblyRefTable].rows; }

std::string_view Metadata::assembly_ref_name(std::uint32_t row) const { return text(kAssemblyRefTable, row, 6); }

}  // namespace regprof::dotnet
