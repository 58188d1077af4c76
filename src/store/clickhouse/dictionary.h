#pragma once

// The rows of the dictionaries, from their third column on. The first two are the id and the day until which the row
// is kept.

#include <string>
#include <vector>

#include "profile/profile.h"
#include "store/clickhouse/row_binary.h"
#include "store/content_id.h"

namespace regprof::store {

/// The id of the empty name, which has no row.
inline constexpr ContentId kEmptyName = 0;

/// One function of a frame's inline chain. Its texts are ids of `names`.
struct StoredLine {
  ContentId function = kEmptyName;
  /// ProfileFunction::local_to.
  ContentId scope = kEmptyName;
  bool has_symbol = false;
  ContentId file = kEmptyName;
  std::uint32_t line = 0;
};

struct StoredFrame {
  std::uint64_t address = 0;
  std::uint64_t module_offset = 0;
  Mode mode = Mode::user;
  Via via = Via::sample;
  bool is_return_address = false;
  /// The module of its functions, which with a `runtime` is a script.
  ContentId module = kEmptyName;
  ContentId build_id = kEmptyName;
  ModuleKind module_kind = ModuleKind::anonymous;
  ContentId runtime = kEmptyName;
  /// Innermost first, and never empty.
  std::vector<StoredLine> chain;

  static constexpr std::string_view kColumns =
      "address, module_offset, mode, via, is_return_address, module, build_id, module_kind, runtime, functions, "
      "scopes, has_symbols, files, lines";
  [[nodiscard]] RowWriter encode() const;
  [[nodiscard]] static StoredFrame decode(RowReader& in);
};

/// A stack with all else that its samples tell an audit.
struct StoredStack {
  /// Ids of `frames`, root first, with an interpreter's own.
  std::vector<ContentId> frames;
  StackEnd end = StackEnd::not_sampled;
  Notes notes;
  Mode mode = Mode::unknown;

  static constexpr std::string_view kColumns = "frames, stack_end, notes, mode";
  [[nodiscard]] RowWriter encode() const;
  [[nodiscard]] static StoredStack decode(RowReader& in);
};

}  // namespace regprof::store
