#pragma once

#include <span>
#include <string>

#include "analysis/annotation/hot_code.h"
#include "export/html/html_registers.h"
#include "export/html/html_sources.h"

namespace regprof {

/// What a page shows that neither a profile nor the other formats have.
struct PageExtras {
  std::span<const CodeListing> code{};
  /// An earlier run to compare with. Can be null.
  const Profile* baseline = nullptr;
  /// The options that chose and shaped the samples, as they were typed.
  std::string filter{};
};

struct PageContent {
  const Profile& profile;
  const RegisterTables& registers;
  std::span<const PageSource> sources{};
  /// The page opens with its flame graph grouped by this label, unless it is empty.
  std::string label_key{};
  PageExtras extras{};
};

}  // namespace regprof
