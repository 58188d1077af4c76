#include "profile/build/profile_tables.h"

#include <algorithm>

#include "profile/next_id.h"

namespace regprof {
namespace {

// Two frames are the same if they agree in these traits and in their lines. The lines count because a JIT puts new
// code at old addresses, and because two builds without build ids can have been recorded at one path.

auto frame_traits(const Profile& profile, FrameId id) {
  const ProfileFrame& frame = profile.frames[id];
  if (!profile.has_addresses) return std::tuple(std::uint64_t{0}, frame.mode, Via::sample, is_guess(frame.via));
  const std::uint64_t position = frame.module != kNoModule ? frame.module_offset.value : frame.address.value;
  return std::tuple(position, frame.mode, frame.via, frame.is_return_address);
}

auto line_traits(const Profile& profile, const SourceLine& line) {
  return profile.has_addresses ? std::tuple(line.function, line.file, line.line)
                               : std::tuple(line.function, kNoFile, std::uint32_t{0});
}

auto function_traits(const ProfileFunction& function) {
  return std::tie(function.module, function.name, function.local_to);
}

/// One recording can have an event on several kinds of core, which share a measure, and another on only one of them.
bool is_same_but_for_joining(const ProfileEvent& a, const ProfileEvent& b) {
  Measure renamed = b.measure;
  if (a.measure.name == a.name || b.measure.name == b.name) renamed.name = a.measure.name;
  return renamed == a.measure;
}

}  // namespace

bool ProfileTables::FunctionKey::operator()(HashedFunction a, HashedFunction b) const {
  return a.hash == b.hash && function_traits(profile->functions[a.id]) == function_traits(profile->functions[b.id]);
}

std::size_t ProfileTables::FrameKey::operator()(FrameId frame) const {
  std::size_t hash = absl::HashOf(frame_traits(*profile, frame));
  for (const SourceLine& line : profile->chain(frame)) hash = absl::HashOf(hash, line_traits(*profile, line));
  return hash;
}

bool ProfileTables::FrameKey::operator()(FrameId a, FrameId b) const {
  const auto traits = [this](const SourceLine& line) { return line_traits(*profile, line); };
  return frame_traits(*profile, a) == frame_traits(*profile, b) &&
         std::ranges::equal(profile->chain(a), profile->chain(b), {}, traits, traits);
}

std::uint32_t ProfileTables::machine_of(std::uint32_t recording) const {
  const ProfileRecording& own = profile_.recordings[recording];
  const auto first = std::ranges::find_if(profile_.recordings, [&](const ProfileRecording& other) {
    return other.hostname == own.hostname && other.machine == own.machine;
  });
  return static_cast<std::uint32_t>(first - profile_.recordings.begin());
}

EventId ProfileTables::event_id(const ProfileEvent& event) {
  for (EventId id = 0; id < profile_.events.size(); ++id) {
    ProfileEvent& known = profile_.events[id];
    if (known.name != event.name || !is_same_but_for_joining(known, event)) continue;
    if (known.measure.name == known.name) known.measure.name = event.measure.name;
    known.mixed_rates |= event.mixed_rates || known.frequency != event.frequency || known.period != event.period;
    return id;
  }
  profile_.events.push_back({event.name, event.measure, {}, event.frequency, event.period, event.mixed_rates});
  return next_id(profile_.events) - 1;
}

ThreadId ProfileTables::thread_id(std::uint32_t machine, OptionalId pid, OptionalId tid, std::string_view comm) {
  const auto [latest, is_first] = latest_threads_.try_emplace({machine, pid, tid});
  if (!is_first && profile_.threads[latest->second].comm == comm) return latest->second;
  const auto [entry, is_new] = threads_.try_emplace({machine, pid, tid, std::string(comm)}, next_id(profile_.threads));
  if (is_new) profile_.threads.push_back({pid, tid, std::string(comm), machine});
  return latest->second = entry->second;
}

ModuleId ProfileTables::module_id(const ProfileModule& module) {
  const auto [entry, is_new] = modules_.try_emplace({module.path, module.build_id}, next_id(profile_.modules));
  if (is_new) profile_.modules.push_back(module);
  return entry->second;
}

FileId ProfileTables::file_id(std::string_view path) {
  if (path.empty()) return kNoFile;
  const auto [entry, is_new] = files_.try_emplace(std::string(path), next_id(profile_.files));
  if (is_new) profile_.files.emplace_back(path);
  return entry->second;
}

FunctionId ProfileTables::function_id(ProfileFunction function) {
  // The index can only look at what is in the profile, so this one is added first, and taken back if it is known.
  const HashedFunction added{next_id(profile_.functions),
                             static_cast<std::uint32_t>(absl::HashOf(function_traits(function)))};
  const FileId file = profile_.functions.emplace_back(std::move(function)).file;
  const auto [entry, is_new] = functions_.insert(added);
  if (!is_new) profile_.functions.pop_back();
  if (FileId& known = profile_.functions[entry->id].file; known == kNoFile) known = file;
  return entry->id;
}

FrameId ProfileTables::frame_id(ProfileFrame frame, std::span<const SourceLine> chain) {
  frame.first_line = next_id(profile_.lines);
  frame.line_count = static_cast<std::uint32_t>(chain.size());
  profile_.lines.insert(profile_.lines.end(), chain.begin(), chain.end());
  profile_.frames.push_back(frame);
  const auto [entry, is_new] = frames_.insert(next_id(profile_.frames) - 1);
  if (!is_new) {
    profile_.frames.pop_back();
    profile_.lines.resize(frame.first_line);
  }
  return *entry;
}

LabelSetId ProfileTables::label_set_id(Labels labels) {
  if (labels.empty()) return kNoLabels;
  label_set_.clear();
  for (const Label& label : labels) {
    label_text_.assign(label.key).append(1, '\0').append(label.value);
    const auto [entry, is_new] = labels_.try_emplace(label_text_, next_id(profile_.labels));
    if (is_new) profile_.labels.push_back({std::string(label.key), std::string(label.value)});
    label_set_.push_back(entry->second);
  }
  const auto [entry, is_new] = label_sets_.try_emplace(label_set_, next_id(profile_.label_sets));
  if (is_new) profile_.label_sets.push_back(label_set_);
  return entry->second;
}

MemberCount& ProfileTables::member_count(std::uint32_t row, EventId member) {
  const auto [entry, is_new] = member_counts_.try_emplace({row, member}, next_id(profile_.member_counts));
  if (is_new) profile_.member_counts.push_back({row, member});
  return profile_.member_counts[entry->second];
}

std::uint32_t ProfileTables::row_id(const RowKey& key) {
  constexpr std::uint32_t kNoRow = UINT32_MAX;
  const std::uint32_t fresh = next_id(profile_.rows);
  first_rows_.resize(profile_.stacks.size(), kNoRow);
  std::uint32_t id = first_rows_[key.stack];
  if (id == kNoRow) {
    id = first_rows_[key.stack] = fresh;
  } else if (const RowKey& first = profile_.rows[id]; first != key) {
    id = other_rows_.try_emplace(key, fresh).first->second;
  }
  if (id == fresh) profile_.rows.push_back({key, {}});
  return id;
}

}  // namespace regprof
