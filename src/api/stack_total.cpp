#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "api/loaded_profile_state.h"
#include "api/published_sample.h"
#include "api/released_values.h"

namespace regprof::inline v1 {
namespace {

/// The data behind every StackTotal: one row of a profile at a time.
struct PublishedRow final : StackTotal {
  explicit PublishedRow(const Profile& owner) : profile(owner) {}

  void assign(const ProfileRow& next) {
    row = &next;
    named_frames.clear();
    extra.frames.clear();
    extra.all_labels.clear();
    extra.stack_end = row->end;
    for (const LabelId label : profile.label_sets[row->labels]) {
      extra.all_labels.push_back({profile.labels[label].key, profile.labels[label].value});
    }
    profile.for_each_frame(row->stack, [this](FrameId frame) { append_frame(frame); });
  }

  void append_frame(FrameId id) {
    const ProfileFrame& frame = profile.frames[id];
    const std::span<const SourceLine> chain = profile.chain(id);
    for (const SourceLine& call : chain) {
      const ProfileFunction& function = profile.functions[call.function];
      named_frames.push_back(
          {.address = frame.address.value,
           .function = function.name,
           .module = profile.modules[function.is_script() ? function.module : frame.module].path,
           .module_offset = frame.module != kNoModule ? std::optional(frame.module_offset.value) : std::nullopt,
           .file = profile.files[call.file],
           .line = call.line,
           .mode = frame.mode,
           .via = nearest_released(frame.via),
           .inlined = &call != &chain.back()});
      extra.frames.push_back({frame.via, function.runtime});
    }
  }

  [[nodiscard]] const ProfileEvent& its_event() const { return profile.events[row->event]; }
  [[nodiscard]] const ProfileThread& its_thread() const { return profile.threads[row->thread]; }

  const Profile& profile;
  const ProfileRow* row = nullptr;
  std::vector<NamedFrame> named_frames;
  PublishedDetails extra;
};

/// Sums the rows that differ only in what the audit keeps of their folded frames.
std::vector<ProfileRow> rows_as_shown(const Profile& profile) {
  std::vector<ProfileRow> rows;
  absl::flat_hash_map<RowKey, std::size_t> places;
  for (const ProfileRow& row : profile.rows) {
    RowKey key = static_cast<const RowKey&>(row);
    key.doubted_natives = kEmptyStack;
    key.is_nameless_by_folding = false;
    const auto [place, is_new] = places.try_emplace(key, rows.size());
    if (is_new) rows.push_back({key, {}});
    rows[place->second].amount += row.amount;
  }
  return rows;
}

const PublishedRow& data_of(const StackTotal& total) { return static_cast<const PublishedRow&>(total); }

}  // namespace

std::string_view StackTotal::event() const { return data_of(*this).its_event().name; }
std::uint64_t StackTotal::samples() const { return data_of(*this).row->amount.samples; }
std::uint64_t StackTotal::weight() const { return data_of(*this).row->amount.weight; }
std::string_view StackTotal::unit() const { return data_of(*this).its_event().measure.unit_name; }
std::optional<std::uint32_t> StackTotal::pid() const { return data_of(*this).its_thread().pid; }
std::optional<std::uint32_t> StackTotal::tid() const { return data_of(*this).its_thread().tid; }
std::string_view StackTotal::comm() const { return data_of(*this).its_thread().comm; }
std::span<const NamedFrame> StackTotal::frames() const { return data_of(*this).named_frames; }
StackEnd StackTotal::stack_end() const { return nearest_released(data_of(*this).row->end); }
Notes StackTotal::notes() const { return data_of(*this).row->notes; }
const SampleDetails& StackTotal::details() const { return data_of(*this).extra; }

void LoadedProfile::for_each_stack(const std::function<void(const StackTotal&)>& visit) const {
  const Profile& profile = state_->profile();
  const bool has_scripts = std::ranges::any_of(profile.modules, &ProfileModule::is_script);
  const std::vector<ProfileRow> summed = has_scripts ? rows_as_shown(profile) : std::vector<ProfileRow>{};
  PublishedRow published(profile);
  for (const ProfileRow& row : has_scripts ? summed : profile.rows) {
    published.assign(row);
    visit(published);
  }
}

}  // namespace regprof::inline v1
