#include "runtimes/interpreters/loop_frames.h"

#include <algorithm>

#include "runtimes/interpreters/frame_record.h"
#include "unwind/code/symbol_at.h"

namespace regprof {
namespace {

std::uint64_t stack_bytes_of(std::span<const Frame> natives, std::size_t index) {
  return index + 1 < natives.size() ? natives[index + 1].sp - natives[index].sp : 0;
}

/// A compiler moves the loop's rare paths out of its symbol's range. They run in a frame of the same size.
bool is_cold_part(const ScriptContext& context, std::size_t index, std::uint64_t loop_bytes) {
  const Frame& frame = context.natives[index];
  if (frame.module != interpreter_module(context) || stack_bytes_of(context.natives, index) != loop_bytes) return false;
  const Symbol* symbol = unwind::symbol_at(frame.module, frame.lookup_offset());
  return symbol == nullptr || symbol->name.find(".cold") != std::string_view::npos;
}

}  // namespace

const Module* interpreter_module(const ScriptContext& context) {
  const interpreter& description = context.record->description();
  const Mapping* mapping = context.task.space.find({description.load_bias + description.loop_start});
  return mapping != nullptr ? mapping->module : nullptr;
}

bool is_in_loop(const Frame& native, const interpreter& description) {
  const std::uint64_t address = native.lookup_address().value - description.load_bias;
  return description.loop_start <= address && address < description.loop_end;
}

std::vector<Address> loop_frames(const ScriptContext& context, std::size_t entries) {
  const std::span<const Frame> natives = context.natives;
  std::vector<Address> found;
  std::uint64_t loop_bytes = 0;
  for (std::size_t index = 0; index + 1 < natives.size(); ++index) {
    if (!is_in_loop(natives[index], context.record->description())) continue;
    found.push_back(natives[index].sp);
    loop_bytes = stack_bytes_of(natives, index);
  }
  if (found.size() < entries && !found.empty()) {
    found.clear();
    for (std::size_t index = 0; index + 1 < natives.size(); ++index) {
      if (is_in_loop(natives[index], context.record->description()) || is_cold_part(context, index, loop_bytes)) {
        found.push_back(natives[index].sp);
      }
    }
  }
  if (!context.are_natives_whole || !context.record->is_whole() || found.empty()) {
    found.resize(entries);
    return found;
  }
  // The innermost loop may be starting or ending, and so have no frame yet. The outermost always has one.
  std::ranges::reverse(found);
  found.resize(entries, Address{found.back()});
  std::ranges::reverse(found);
  return found;
}

}  // namespace regprof
