#pragma once

#include "base/os/sink.h"
#include "profile/tree/call_tree.h"

namespace regprof {

/// Degrees, and two percentages.
struct Hsl {
  int hue = 0;
  int saturation = 0;
  int lightness = 0;
};

/// How to draw a box, or a sample in the legend.
struct FlameLook {
  Hsl color;
  /// Raw text, for the tooltip or the legend.
  std::string details;
  bool is_dashed = false;
};

struct FlamePicture {
  std::string title;
  std::string subtitle;
  std::vector<FlameLook> legend;
  std::function<FlameLook(NodeId)> look_of;
};

void write_flame_svg(const CallTree& tree, const FlamePicture& picture, Sink& out);

}  // namespace regprof
