#pragma once

#include <optional>

#include "cli/command.h"
#include "terminal/text_page.h"

namespace regprof {

/// How wide a command's text is.
struct PageOptions {
  /// Zero sets no limit. None leaves it to the terminal.
  std::optional<std::uint64_t> width;

  /// `--width`. It writes into this object.
  [[nodiscard]] Option option();
  [[nodiscard]] TextPage page(const Console& console) const;
};

}  // namespace regprof
