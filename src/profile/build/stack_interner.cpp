#include "profile/build/stack_interner.h"

#include <algorithm>

#include "profile/next_id.h"

namespace regprof {

void StackInterner::forget_stream() {
  slots_.clear();
  stream_modules_.clear();
}

StackId StackInterner::intern(const Sample& sample) {
  // In a pass of their own, the frames' cache misses overlap.
  const std::size_t size = sample.locations.size();
  root_first_.resize(size);
  for (std::size_t index = size; index-- > 0;) {
    root_first_[size - 1 - index] = frame_id(sample.frames[index], *sample.locations[index]);
  }

  const auto shared = static_cast<std::size_t>(
      std::ranges::mismatch(root_first_, last_path_, {}, {}, &Step::frame).in1 - root_first_.begin());
  StackId stack = shared == 0 ? kEmptyStack : last_path_[shared - 1].stack;
  if (shared == size) return stack;
  last_path_.resize(size);
  for (std::size_t depth = shared; depth < size; ++depth) {
    stack = callee_id(stack, root_first_[depth]);
    last_path_[depth] = {root_first_[depth], stack};
  }
  return stack;
}

StackId StackInterner::callee_id(StackId caller, FrameId frame) {
  const auto [id, is_new] = callees_.child(caller, frame);
  if (is_new) profile_.stacks.push_back({caller, frame});
  return id;
}

inline StackInterner::Variant StackInterner::variant_of(const Frame& frame) const {
  const std::uint32_t mode = static_cast<std::uint32_t>(frame.mode) << 16;
  if (!by_address_) return {0, mode | (is_guess(frame.via) ? 1U : 0U)};
  return {frame.module != nullptr ? frame.offset.value : frame.address.value,
          mode | static_cast<std::uint32_t>(frame.via) << 8 | (frame.is_return_address ? 1U : 0U)};
}

inline FrameId StackInterner::frame_id(const Frame& frame, const Location& location) {
  const Variant variant = variant_of(frame);
  if (location.id >= slots_.size()) slots_.resize(std::size_t{location.id} + 1);
  Slot& slot = slots_[location.id];
  if (slot.line_count == 0 || slot.variant != variant) fill_slot(slot, frame, location, variant);
  return slot.frame;
}

void StackInterner::fill_slot(Slot& slot, const Frame& frame, const Location& location, Variant variant) {
  const bool is_new_location = slot.line_count == 0;
  if (is_new_location) {
    slot.module = module_id(location.module);
    slot.first_line = next_id(profile_.lines);
    slot.line_count = next_id(location.chain);
    for (const SourceFrame& source : location.chain) {
      const bool has_symbol = !source.function.empty();
      const FileId file = file_id(source.file);
      const std::string_view label = has_symbol ? source.function : location.label;
      profile_.lines.push_back({function_id({std::string(label), slot.module, file, has_symbol}), file, source.line});
    }
  }

  const auto chain = std::span(profile_.lines).subspan(slot.first_line, slot.line_count);
  const std::uint64_t place = by_address_ ? variant.position : chain_id(chain);
  // The function is part of the key because a JIT puts new code at old addresses. Two builds at one path, without
  // build ids, can even have one function there, so other lines make another frame.
  const auto has_other_lines = [&](FrameId known) {
    const auto as_tuple = [](const SourceLine& source) {
      return std::tuple(source.function, source.file, source.line);
    };
    return by_address_ && !std::ranges::equal(profile_.chain(known), chain, {}, as_tuple, as_tuple);
  };
  constexpr std::uint32_t kNextBuild = 1U << 24;
  std::uint32_t traits = variant.traits;
  auto found = frames_.try_emplace({chain.back().function, place, traits}, next_id(profile_.frames));
  while (!found.second && has_other_lines(found.first->second) &&
         !__builtin_add_overflow(traits, kNextBuild, &traits)) {
    found = frames_.try_emplace({chain.back().function, place, traits}, next_id(profile_.frames));
  }
  const auto [entry, is_new] = found;
  if (is_new) {
    profile_.frames.push_back({frame.address, frame.offset, slot.module, slot.first_line, slot.line_count, frame.mode,
                               frame.via, frame.is_return_address});
  } else if (is_new_location) {
    // An earlier recording had this frame, so merging many takes no more room than reading one.
    profile_.lines.resize(slot.first_line);
    slot.first_line = profile_.frames[entry->second].first_line;
    slot.line_count = profile_.frames[entry->second].line_count;
  }
  slot.variant = variant;
  slot.frame = entry->second;
}

std::uint32_t StackInterner::chain_id(std::span<const SourceLine> chain) {
  std::uint32_t id = 0;
  for (std::size_t index = chain.size(); index-- > 0;) id = chains_.child(id, chain[index].function).node;
  return id;
}

ModuleId StackInterner::module_id(const Module* module) {
  if (module == nullptr) return kNoModule;
  if (const auto known = stream_modules_.find(module); known != stream_modules_.end()) return known->second;
  const BuildId build_id = module->build_id();
  const auto [entry, is_new] = modules_.try_emplace({module->path(), build_id}, next_id(profile_.modules));
  if (is_new) profile_.modules.push_back({module->path(), build_id, module->kind()});
  return stream_modules_[module] = entry->second;
}

FileId StackInterner::file_id(std::string_view path) {
  if (path.empty()) return kNoFile;
  const auto [entry, is_new] = files_.try_emplace(std::string(path), next_id(profile_.files));
  if (is_new) profile_.files.emplace_back(path);
  return entry->second;
}

FunctionId StackInterner::function_id(ProfileFunction function) {
  const auto [entry, is_new] = functions_.try_emplace({function.module, function.name}, next_id(profile_.functions));
  if (is_new) {
    profile_.functions.push_back(std::move(function));
  } else if (FileId& file = profile_.functions[entry->second].file; file == kNoFile) {
    file = function.file;
  }
  return entry->second;
}

}  // namespace regprof
