#include "analysis/fields/field_labeler.h"

#include <fmt/format.h>

#include "base/text/suggestion.h"
#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof::fields {
namespace {

/// A ChargeInfo::reason.
constexpr std::string_view kReasonLabel = "[field reason]";
/// "LAYOUT OFFSET SIZE", for an access in the chosen type.
constexpr std::string_view kBytesLabel = "[field bytes]";

}  // namespace

FieldLabeler::FieldLabeler(std::string type) : type_(std::move(type)) {
  for (const std::string_view keyword : {"struct ", "class ", "union "}) {
    if (type_.starts_with(keyword)) type_ = std::string(trim(std::string_view(type_).substr(keyword.size())));
  }
}

const Shape* FieldLabeler::chosen_shape(ModuleData& data) {
  const std::optional<DataType> type = data.info() != nullptr ? data.info()->type_named(type_) : std::nullopt;
  const Shape* shape = type ? &data.shapes().of(*type) : nullptr;
  return shape != nullptr && !shape->members.empty() ? shape : nullptr;
}

std::optional<std::size_t> FieldLabeler::layout_index(ModuleData& data, const Shape& record) {
  const auto [entry, is_new] = layout_indexes_.try_emplace(&record);
  if (!is_new || record.name.empty()) return entry->second;
  sampled_types_.emplace(record.name.substr(0, record.name.find('<')));
  std::string name = data.info()->qualified_name(record.type.die().value());
  if (!name.ends_with(record.name)) name = record.name;
  if (!is_short_for(type_, name)) {
    // It may be the name of a typedef.
    const Shape* chosen = chosen_shape(data);
    if (chosen == nullptr || is_short_for(type_, chosen->name) || !chosen->is_same_type(record)) return std::nullopt;
  }
  std::vector<TypeLayout>& layouts = findings_.layouts;
  TypeLayout layout = layout_of(record, std::move(name));
  entry->second = static_cast<std::size_t>(std::ranges::find(layouts, layout) - layouts.begin());
  if (entry->second == layouts.size()) layouts.push_back(std::move(layout));
  return entry->second;
}

void FieldLabeler::add_labels(const Sample& sample, std::vector<Label>& labels) {
  last_ = finder_.find(sample);
  const Access& access = *last_.access;
  labels.push_back({kFieldLabel, access.row()});
  if (const std::string_view reason = charge_info(access.charge).reason; !reason.empty()) {
    labels.push_back({kReasonLabel, reason});
  }
  if (type_.empty()) return;
  for (const Enclosure& enclosure : access.enclosures) {
    const std::optional<std::size_t> layout = layout_index(last_.module->data(), *enclosure.record);
    if (!layout) continue;
    // Each element of a flexible array would otherwise be a label of its own.
    bytes_label_ = fmt::format("{} {} {}", *layout, std::min(enclosure.reach.offset, enclosure.record->size),
                               enclosure.reach.size);
    labels.push_back({kBytesLabel, bytes_label_});
    break;
  }
}

void FieldLabeler::count(const Sample& sample) {
  lines_.add(sample, last_);
  if (!last_.nearby_write || !sample.origin.pid || !sample.origin.tid) return;
  has_threads_ |=
      first_threads_.try_emplace(*sample.origin.pid, *sample.origin.tid).first->second != *sample.origin.tid;
  has_write_without_registers_ |= !last_.nearby_write->address && !sample.registers_at_leaf();
}

void FieldLabeler::end_recording() {
  // A type without samples still has a layout.
  for (const std::unique_ptr<ModuleFields>& module : finder_.modules()) {
    if (type_.empty() || !findings_.layouts.empty()) break;
    if (const Shape* chosen = chosen_shape(module->data())) layout_index(module->data(), *chosen);
  }
  std::ranges::move(lines_.finish(), std::back_inserter(findings_.shared_lines));
  lines_ = {};
  finder_ = {};
  layout_indexes_.clear();
  first_threads_.clear();
}

FieldFindings FieldLabeler::finish() {
  if (!type_.empty() && findings_.layouts.empty()) {
    const std::vector<std::string_view> candidates(sampled_types_.begin(), sampled_types_.end());
    throw UsageError(fmt::format("the debug info of the sampled code has no structure '{}'", type_),
                     suggest_names(type_, candidates, "that have samples")
                         .value_or("`regprof report --by field` lists the fields that have samples."));
  }
  std::ranges::sort(findings_.shared_lines, [](const SharedLine& a, const SharedLine& b) {
    return std::tie(b.samples, a.pid, a.address) < std::tie(a.samples, b.pid, b.address);
  });
  findings_.lacks_registers = has_threads_ && has_write_without_registers_;
  return std::move(findings_);
}

std::array<Amount, kCharges.size()> unknown_amounts(const Profile& profile, const ProfileMeasure& measure) {
  std::array<Amount, kCharges.size()> amounts{};
  for (const ProfileRow& row : profile.rows) {
    const std::optional<std::string_view> reason = label_value(profile, row.labels, kReasonLabel);
    if (!reason || !measure.includes(row.event)) continue;
    for (std::size_t charge = 0; charge < kCharges.size(); ++charge) {
      if (kCharges.at(charge).reason == *reason) amounts.at(charge) += measure.amount_of(row);
    }
  }
  return amounts;
}

LayoutAmounts layout_amounts(const Profile& profile, const ProfileMeasure& measure, const FieldFindings& findings,
                             std::size_t layout) {
  const std::vector<LayoutRow>& fields = findings.layouts.at(layout).rows;
  LayoutAmounts amounts{.rows = std::vector<Amount>(fields.size())};
  for (const ProfileRow& row : profile.rows) {
    std::string_view text = label_value(profile, row.labels, kBytesLabel).value_or("");
    if (!measure.includes(row.event) || parse_unsigned(take_word(text)) != layout) continue;
    const auto start = static_cast<std::int64_t>(parse_unsigned(take_word(text)).value_or(0));
    const std::int64_t end = wrapping_sum(start, static_cast<std::int64_t>(parse_unsigned(text).value_or(0)));
    amounts.total += measure.amount_of(row);
    for (std::size_t index = 0; index < fields.size(); ++index) {
      if (!fields[index].is_hole() && fields[index].overlaps(start, end)) amounts.rows[index] += measure.amount_of(row);
    }
  }
  return amounts;
}

}  // namespace regprof::fields
