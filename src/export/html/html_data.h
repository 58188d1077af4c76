#pragma once

#include "export/html/page_content.h"

namespace regprof {

struct PageData {
  /// `Data` of viewer/src/data/schema.js.
  std::string json;
  /// See PageColumns.
  std::string columns;
};

[[nodiscard]] PageData page_data(const PageContent& content);

}  // namespace regprof
