#include "analysis/fields/type_layout.h"

#include <algorithm>

namespace regprof::fields {
namespace {

constexpr std::size_t kMostLayoutRows = 10000;

void add_field_rows(const Shape& record, std::int64_t start, int depth, std::vector<LayoutRow>& rows) {
  for (const ShapeMember& member : record.members) {
    if (rows.size() >= kMostLayoutRows) return;
    if (member.name.empty() && !member.shape->members.empty() && depth < 16) {
      add_field_rows(*member.shape, start + member.offset, depth + 1, rows);
      continue;
    }
    rows.push_back({std::string(member.name.empty() ? "(unnamed)" : member.name), member.shape->type.spelling(),
                    start + member.offset, member.size, member.bit_size, member.bit_offset,
                    depth == 0 && &member == record.flexible_tail()});
  }
}

}  // namespace

TypeLayout layout_of(const Shape& record, std::string name) {
  std::vector<LayoutRow> fields;
  add_field_rows(record, 0, 0, fields);
  std::ranges::stable_sort(fields, {}, &LayoutRow::offset);
  TypeLayout layout{std::move(name), record.size};
  std::int64_t covered = 0;
  const auto add_hole_before = [&](std::int64_t offset) {
    if (offset > covered) layout.rows.push_back({.offset = covered, .size = offset - covered});
  };
  for (LayoutRow& field : fields) {
    add_hole_before(field.offset);
    covered = std::max(covered, field.offset + field.size);
    layout.rows.push_back(std::move(field));
  }
  add_hole_before(record.size);
  return layout;
}

}  // namespace regprof::fields
