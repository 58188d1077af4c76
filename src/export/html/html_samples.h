#pragma once

#include "export/html/html_assembly.h"
#include "export/html/page_columns.h"
#include "profile/tree/call_tree.h"

namespace regprof {

/// The samples of `Side` in viewer/src/data/schema.js: thread by thread, and each thread's in time order. A profile
/// without a timeline gives its rows instead, with the number of samples in each.
void write_page_samples(const Profile& profile, const CallTree& tree, const PageAssembly& assembly,
                        PageColumns& columns, JsonWriter& json);

}  // namespace regprof
