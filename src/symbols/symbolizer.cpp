#include "symbols/symbolizer.h"

#include <deque>
#include <map>

#include "binary/elf_file.h"
#include "binary/symbol_table.h"
#include "symbols/demangle.h"

namespace regprof {

struct Symbolizer::State {
  std::map<std::pair<const Module*, FileOffset>, Location> locations;
  std::deque<std::string> names;
};

Symbolizer::Symbolizer(SymbolOptions, const RecordingInfo&, Unwinder&, Diagnostics&) : state_(new State) {}
Symbolizer::~Symbolizer() = default;

const Location& Symbolizer::locate(const Frame& frame, FrameOwner) {
  const auto [entry, is_new] = state_->locations.try_emplace({frame.module, frame.lookup_offset()});
  Location& location = entry->second;
  if (!is_new) return location;
  location = {static_cast<std::uint32_t>(state_->locations.size() - 1), frame.module, {{}}, {}, "[unknown]"};
  const ElfFile* elf = frame.module != nullptr ? frame.module->elf() : nullptr;
  const auto address = elf != nullptr ? elf->address_of(frame.lookup_offset()) : std::nullopt;
  if (const Symbol* symbol = address ? frame.module->symbols().find(*address) : nullptr) {
    location.label = location.chain[0].function = state_->names.emplace_back(demangle(symbol->name));
    location.function_start = elf->offset_of(symbol->range.start);
  }
  return location;
}

void Symbolizer::observe(const Record&) {}
void Symbolizer::remember(const Frame&, FrameOwner) {}
ByteBuffer Symbolizer::store_names() { return {}; }

}  // namespace regprof
