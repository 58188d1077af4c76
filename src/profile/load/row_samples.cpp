#include "profile/load/row_samples.h"

#include <algorithm>

#include "elf/elf_file.h"
#include "elf/symbol_table.h"

namespace regprof {
namespace {

/// A module of which only the name is known.
class NamedModule final : public Module {
 public:
  NamedModule(ModuleId id, const ProfileModule& module) : id_(id), module_(module) {}

  [[nodiscard]] std::uint32_t id() const override { return id_; }
  [[nodiscard]] ModuleKind kind() const override { return module_.kind; }
  [[nodiscard]] const std::string& path() const override { return module_.path; }
  [[nodiscard]] BuildId build_id() const override { return module_.build_id; }
  [[nodiscard]] const ElfFile* elf() const override { return nullptr; }
  [[nodiscard]] const ElfFile* debug_elf() const override { return nullptr; }
  [[nodiscard]] const SymbolTable& symbols() const override {
    static const SymbolTable none(nullptr);
    return none;
  }
  [[nodiscard]] std::unique_ptr<ElfFile> open_companion(const std::string&, const BuildId&) const override {
    return nullptr;
  }

 private:
  ModuleId id_;
  const ProfileModule& module_;
};

EventRole role_with(const MeasureTraits& traits) {
  if (traits.is_waiting) return EventRole::off_cpu;
  return traits.is_at_entry ? EventRole::call : EventRole::counter;
}

std::optional<Wait> wait_with(Labels labels) {
  const auto reason = std::ranges::find(kWaitReasonNames, find_label(labels, wait_label::kReason).value_or(""));
  return reason == kWaitReasonNames.end() ? Wait{} : Wait{static_cast<WaitReason>(reason - kWaitReasonNames.begin())};
}

}  // namespace

RowSamples::RowSamples(const Profile& profile) : profile_(profile) {
  for (const ProfileEvent& event : profile.events)
    info_.events.push_back({.name = event.name, .role = role_with(event.measure.traits), .index = info_.events.size()});
  modules_.resize(profile.modules.size());
  for (ModuleId id = kNoModule + 1; id < modules_.size(); ++id)
    modules_[id] = std::make_unique<NamedModule>(id, profile.modules[id]);
  for (FrameId id = 0; id < profile.frames.size(); ++id) add_frame(id);
}

void RowSamples::add_frame(FrameId id) {
  const ProfileFrame& frame = profile_.frames[id];
  const SourceLine holder = profile_.chain(id).back();
  const ProfileFunction& function = profile_.functions[holder.function];
  Location& location = locations_.emplace_back(
      Location{.id = id, .module = modules_[frame.module].get(), .label = function.name, .runtime = function.runtime});
  for (const SourceLine& line : profile_.chain(id)) {
    const ProfileFunction& own = profile_.functions[line.function];
    location.chain.push_back(
        {own.has_symbol ? std::string_view(own.name) : "", profile_.files[line.file], line.line, own.local_to});
  }
  frames_.push_back({frame.address, location.module, frame.module_offset, frame.mode, frame.via});
  if (function.is_script())
    frames_.back().script = &places_.intern({function.runtime, function.name, function.local_to, holder.line});
}

const Sample& RowSamples::of(const ProfileRow& row) {
  const ProfileThread& thread = profile_.threads[row.thread];
  sample_.event = &info_.events[row.event];
  sample_.origin = {.pid = thread.pid, .tid = thread.tid};
  sample_.comm = thread.comm;
  sample_.weight = row.amount.weight;
  sample_.notes = row.notes;
  sample_.stack_end = row.end;

  labels_.clear();
  for (const LabelId id : profile_.label_sets[row.labels])
    labels_.push_back({profile_.labels[id].key, profile_.labels[id].value});
  sample_.labels = labels_;
  sample_.wait = sample_.event->traits().is_waiting ? wait_with(labels_) : std::nullopt;

  sample_.frames.clear();
  sample_.locations.clear();
  profile_.for_each_frame(row.stack, [this](FrameId id) {
    sample_.frames.push_back(frames_[id]);
    sample_.locations.push_back(&locations_[id]);
  });
  sample_.mode = sample_.frames.empty() ? Mode::unknown : sample_.frames.front().mode;
  return sample_;
}

}  // namespace regprof
