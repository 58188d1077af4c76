#pragma once

// Flame graphs as SVG files that stand alone. They are whole pictures without their script, which adds zoom and search.

#include "analysis/diff/diff.h"
#include "base/os/sink.h"

namespace regprof {

/// With a `label_key`, the stacks stand on their value of that label.
void write_flame_graph(const Profile& profile, const ProfileMeasure& measure, Sink& out,
                       const std::string& label_key = {});

/// The new profile's shape, coloured by each box's change.
void write_diff_flame_graph(const ProfileDiff& diff, std::string_view title, Sink& out);

}  // namespace regprof
