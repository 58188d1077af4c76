#include "cli/options/page_options.h"

#include "base/text/quantity.h"

namespace regprof {

Option PageOptions::option() {
  return {"--width", "N", "Fit the text to this many columns, also in a pipe; 0 shortens nothing",
          [this](const std::string& text) { width = parse_count(text); }};
}

TextPage PageOptions::page(const Console& console) const {
  return {console.out, width == 0U ? TextPage::kUnlimited : width.value_or(console.width), console.color};
}

}  // namespace regprof
