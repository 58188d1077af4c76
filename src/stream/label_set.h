#pragma once

#include <vector>

#include "model/label.h"

namespace regprof {

/// Adds a label to some that are sorted by key, in place of any with its key.
inline void set_label(std::vector<Label>& labels, Label label) {
  const auto place = std::ranges::lower_bound(labels, label.key, {}, &Label::key);
  if (place != labels.end() && place->key == label.key) {
    *place = label;
  } else {
    labels.insert(place, label);
  }
}

}  // namespace regprof
