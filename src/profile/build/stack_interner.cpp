// A stack is a path in the profile's trie of frames. Each frame is found by its location's id in a plain array, and the
// trie is searched only below the part that the sample shares with the previous one.

#include "profile/build/stack_interner.h"

#include <fmt/format.h>

#include <algorithm>

namespace regprof {

void StackInterner::forget_stream() {
  slots_.clear();
  stream_modules_.clear();
  folder_.forget_stream();
}

StackInterner::Stacks StackInterner::intern(const Sample& sample) {
  if (has_script_frames(sample)) return intern_with_scripts(sample);
  // The frames are looked up in a loop of their own, so that the CPU can overlap their cache misses.
  const std::size_t size = sample.locations.size();
  root_first_.resize(size);
  for (std::size_t index = size; index-- > 0;) {
    root_first_[size - 1 - index] = frame_id(sample.frames[index], *sample.locations[index]);
  }
  return {intern_path()};
}

StackInterner::Stacks StackInterner::intern_with_scripts(const Sample& sample) {
  const std::span<const std::size_t> shown = folder_.fold(sample);
  root_first_.clear();
  for (std::size_t place = shown.size(); place-- > 0;) {
    const Frame& frame = sample.frames[shown[place]];
    // An interpreter's loop has thousands of addresses, and each would make another frame of one line.
    const Frame addressless{.via = frame.via};
    root_first_.push_back(frame_id(frame.script != nullptr ? addressless : frame, *sample.locations[shown[place]]));
  }
  Stacks stacks{intern_path()};
  stacks.is_nameless_by_folding = shown.front() != 0 && sample.locations[shown.front()]->chain.front().function.empty();
  if (!is_broken(sample.stack_end) && std::ranges::none_of(sample.frames, is_guess, &Frame::via)) return stacks;

  root_first_.clear();
  for (std::size_t index = reached_frames(sample); index-- > 0;) {
    const Frame& frame = sample.frames[index];
    if (frame.script == nullptr) root_first_.push_back(frame_id(frame, *sample.locations[index]));
  }
  stacks.doubted_natives = intern_path();
  return stacks;
}

inline StackId StackInterner::intern_path() {
  const std::size_t size = root_first_.size();
  const auto shared = static_cast<std::size_t>(
      std::ranges::mismatch(root_first_, last_path_, {}, {}, &Step::frame).in1 - root_first_.begin());
  StackId stack = shared == 0 ? kEmptyStack : last_path_[shared - 1].stack;
  if (shared == size) return stack;
  last_path_.resize(size);
  for (std::size_t depth = shared; depth < size; ++depth) {
    stack = tables_.stack_id(stack, root_first_[depth]);
    last_path_[depth] = {root_first_[depth], stack};
  }
  return stack;
}

inline StackInterner::Variant StackInterner::variant_of(const Frame& frame) const {
  const std::uint32_t mode = static_cast<std::uint32_t>(frame.mode) << 16;
  if (!profile_.has_addresses) return {0, mode | (is_guess(frame.via) ? 1U : 0U)};
  return {frame.module != nullptr ? frame.offset.value : frame.address.value,
          mode | static_cast<std::uint32_t>(frame.via) << 8 | (frame.is_return_address ? 1U : 0U)};
}

inline FrameId StackInterner::frame_id(const Frame& frame, const Location& location) {
  const Variant variant = variant_of(frame);
  if (location.id >= slots_.size()) slots_.resize(std::size_t{location.id} + 1);
  Slot& slot = slots_[location.id];
  if (slot.frame == kUnseen || slot.variant != variant) fill_slot(slot, frame, location, variant);
  return slot.frame;
}

void StackInterner::fill_slot(Slot& slot, const Frame& frame, const Location& location, Variant variant) {
  const bool is_script = !location.runtime.empty();
  const ModuleId module = is_script ? script_module_id(location) : module_id(location.module);
  chain_.clear();
  if (slot.frame != kUnseen) {
    std::ranges::copy(profile_.chain(slot.frame), std::back_inserter(chain_));
  } else {
    for (const SourceFrame& source : location.chain) {
      const bool has_symbol = !source.function.empty();
      const FileId file = tables_.file_id(source.file);
      const std::string_view name = has_symbol ? source.function : location.label;
      const FunctionId function = tables_.function_id(
          {std::string(name), module, file, has_symbol, std::string(location.runtime), std::string(source.local_to)});
      chain_.push_back({function, file, source.line});
    }
  }
  slot.variant = variant;
  slot.frame = tables_.frame_id({.address = frame.address,
                                 .module_offset = frame.offset,
                                 .module = is_script ? kNoModule : module,
                                 .mode = frame.mode,
                                 .via = frame.via,
                                 .is_return_address = frame.is_return_address},
                                chain_);
}

ModuleId StackInterner::script_module_id(const Location& location) {
  const std::string_view file = location.chain.front().local_to;
  return tables_.module_id({.path = file.empty() ? fmt::format("[{}]", location.runtime) : std::string(file),
                            .kind = ModuleKind::file,
                            .runtime = std::string(location.runtime)});
}

ModuleId StackInterner::module_id(const Module* module) {
  if (module == nullptr) return kNoModule;
  const auto [entry, is_new] = stream_modules_.try_emplace(module);
  if (is_new) entry->second = tables_.module_id({module->path(), module->build_id(), module->kind()});
  return entry->second;
}

}  // namespace regprof
