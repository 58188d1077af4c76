// A stack is a path in the profile's trie of frames. Each frame is found by its location's id in a plain array, and the
// trie is searched only below the part that the sample shares with the previous one.

#include "profile/build/stack_interner.h"

#include <algorithm>

namespace regprof {

void StackInterner::forget_stream() {
  slots_.clear();
  stream_modules_.clear();
}

StackId StackInterner::intern(const Sample& sample) {
  // The frames are looked up in a loop of their own, so that the CPU can overlap their cache misses.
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
  const ModuleId module = module_id(location.module);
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
                                 .module = module,
                                 .mode = frame.mode,
                                 .via = frame.via,
                                 .is_return_address = frame.is_return_address},
                                chain_);
}

ModuleId StackInterner::module_id(const Module* module) {
  if (module == nullptr) return kNoModule;
  const auto [entry, is_new] = stream_modules_.try_emplace(module);
  if (is_new) entry->second = tables_.module_id({module->path(), module->build_id(), module->kind()});
  return entry->second;
}

}  // namespace regprof
