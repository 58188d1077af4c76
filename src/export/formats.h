#pragma once

// The formats in which a profile can be written. The command line and the library both go through this table.

#include <optional>
#include <span>
#include <string>

#include "export/folded.h"
#include "export/html/page_content.h"
#include "profile/load/load_profile.h"

namespace regprof {

/// How much of the samples a format shows. Each level includes those before it.
enum class ExportDetail : std::uint8_t { functions, lines, timeline, registers };

struct ExportOptions {
  /// What folded lines count. None leaves it to `natural_count`.
  std::optional<FoldedCount> count;
  /// Whether a page holds the source lines around its samples, and the folder under which to find them.
  bool with_sources = true;
  std::string sysroot;
  /// Stacks stand on their value of this label, unless it is empty.
  std::string label_key;
};

/// What a format's writer has to work with.
struct ExportJob {
  const Profile& profile;
  /// Empty unless the profile was loaded with them.
  const RegisterTables& registers;
  const ExportOptions& options;
  Diagnostics& diagnostics;
  Sink& out;
  PageExtras page{};
};

struct ExportFormat {
  std::string_view name;
  /// With spaces between them.
  std::string_view extensions;
  ExportDetail detail;
  /// Not for a terminal.
  bool is_binary;
  void (*write)(const ExportJob&);
};

[[nodiscard]] std::span<const ExportFormat> profile_formats();
/// Null if there is none of that name.
[[nodiscard]] const ExportFormat* format_named(std::span<const ExportFormat> formats, std::string_view name);
/// By the file's extension, in any letter case. Null if that tells none.
[[nodiscard]] const ExportFormat* format_of_path(std::span<const ExportFormat> formats, std::string_view path);

/// Options that load a profile in that much detail. They count into `registers`, which must outlive the loading.
[[nodiscard]] LoadOptions load_options_for(ExportDetail detail, RegisterTables& registers);

}  // namespace regprof
