#pragma once

// The parts of `report --by field` that other groupings lack.

#include "analysis/fields/field_labeler.h"
#include "base/text/json_writer.h"
#include "profile/tree/call_tree.h"
#include "terminal/text_page.h"

namespace regprof {

/// False for a row such as "[unknown]" or "[stack]".
[[nodiscard]] bool names_a_field(const Entry& entry);

/// Says why the time of "[unknown]" is so.
void write_unknown_reasons(const Profile& profile, const ProfileMeasure& measure, TextPage& page);
void write_type_layouts(const Profile& profile, const ProfileMeasure& measure, const fields::FieldFindings& findings,
                        TextPage& page);
void write_shared_lines(const Profile& profile, const fields::FieldFindings& findings, TextPage& page);

/// The members "unknown" and "types" of an event.
void write_field_details_json(const Profile& profile, const ProfileMeasure& measure,
                              const fields::FieldFindings& findings, JsonWriter& json);
/// The member "shared_cache_lines".
void write_shared_lines_json(const fields::FieldFindings& findings, JsonWriter& json);

}  // namespace regprof
