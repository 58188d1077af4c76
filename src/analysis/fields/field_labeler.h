#pragma once

#include <set>

#include "analysis/fields/shared_lines.h"
#include "analysis/fields/type_layout.h"
#include "profile/labels.h"
#include "profile/load/sample_reader.h"
#include "profile/profile_measure.h"

namespace regprof::fields {

/// What a report by field shows beside the profile.
struct FieldFindings {
  /// Of the chosen type. There are several if types share its name, as a template's do.
  std::vector<TypeLayout> layouts;
  /// The busiest first.
  std::vector<SharedLine> shared_lines;
  /// Several threads of a process had samples, and a write's address was lacking for want of registers.
  bool lacks_registers = false;
};

/// Gives each sample the label kFieldLabel, so that profiles can be filtered and divided by field.
class FieldLabeler final : public SampleLabeler {
 public:
  /// `type` names the type whose layout is wanted, or is empty.
  explicit FieldLabeler(std::string type);

  void add_labels(const Sample& sample, std::vector<Label>& labels) override;
  void end_recording() override;
  /// Call it if the sample that was labelled last has passed the filters.
  void count(const Sample& sample);
  /// Throws UsageError if no sampled module has the chosen type.
  [[nodiscard]] FieldFindings finish();

 private:
  /// A position in `findings_.layouts`, or none for another type than the chosen one.
  std::optional<std::size_t> layout_index(ModuleData& data, const Shape& record);
  const Shape* chosen_shape(ModuleData& data);

  std::string type_;
  FieldFindings findings_;
  std::set<std::string, std::less<>> sampled_types_;
  bool has_threads_ = false;
  bool has_write_without_registers_ = false;

  // These are of the recording that is being read.
  AccessFinder finder_;
  SharedLineFinder lines_;
  SampledAccess last_;
  std::string bytes_label_;
  absl::flat_hash_map<const Shape*, std::optional<std::size_t>> layout_indexes_;
  absl::flat_hash_map<std::uint32_t, std::uint32_t> first_threads_;
};

/// The samples that are charged to "[unknown]", by Charge.
[[nodiscard]] std::array<Amount, kCharges.size()> unknown_amounts(const Profile& profile,
                                                                  const ProfileMeasure& measure);

struct LayoutAmounts {
  Amount total;
  /// For each of the layout's rows. An access that covers several fields counts in each.
  std::vector<Amount> rows;
};
[[nodiscard]] LayoutAmounts layout_amounts(const Profile& profile, const ProfileMeasure& measure,
                                           const FieldFindings& findings, std::size_t layout);

}  // namespace regprof::fields
