#include "runtimes/v8/compiled_function.h"

#include <algorithm>

namespace regprof::v8 {

Witness Witness::of(const Object& object, std::size_t offset, std::size_t count) {
  Witness witness{object.self.address() + offset, static_cast<std::uint8_t>(std::min(count, kMostWords))};
  for (std::size_t index = 0; index < witness.count; ++index)
    witness.words[index] = object.field(offset + 8 * index).bits;
  return witness;
}

bool Witness::holds(const TargetMemory& memory) const {
  std::array<std::uint64_t, kMostWords> now{};
  return memory.read(address, std::as_writable_bytes(std::span(now).first(count))) && now == words;
}

const ScriptPlace* CompiledFunction::place_at(SourcePosition position, ScriptPlaces& interned) {
  const ScriptPlace*& place = places_[position.bits];
  if (place != nullptr) return place;
  const std::optional<std::uint32_t> inlining = position.inlining_id();
  const Function& function = functions[inlining ? inlinings[*inlining].function : 0];
  const std::optional<std::uint32_t> offset = position.script_offset();
  const std::uint32_t line = offset ? function.script->line_at(*offset) : 0;
  return place = &interned.intern({kRuntime, function.name, function.script->file, line, inlining.has_value()});
}

void CompiledFunction::append_places(std::int64_t code_offset, ScriptPlaces& interned,
                                     std::vector<const ScriptPlace*>& out) {
  const PositionRow* row = find_row(positions, code_offset);
  // A prologue can come before the first row, which is that of the function's start.
  if (row == nullptr && !positions.empty() && !positions.front().position.inlining_id()) row = &positions.front();
  SourcePosition position = row != nullptr ? row->position : SourcePosition{};
  while (true) {
    out.push_back(place_at(position, interned));
    const std::optional<std::uint32_t> inlining = position.inlining_id();
    if (!inlining) return;
    position = inlinings[*inlining].call;
  }
}

void CompiledFunction::append_function(ScriptPlaces& interned, std::vector<const ScriptPlace*>& out) const {
  out.push_back(&interned.intern({kRuntime, functions.front().name, functions.front().script->file}));
}

std::size_t CompiledFunction::bytes_held() const {
  constexpr std::size_t kOverhead = 512;
  return kOverhead + instructions.size() + std::span(positions).size_bytes() + std::span(functions).size_bytes();
}

}  // namespace regprof::v8
