#include "symbols/embedded_names.h"

#include <algorithm>

#include "binary/module.h"
#include "binary/running_kernel.h"

namespace regprof {
namespace {

std::optional<std::uint64_t> embedded_position(const EmbeddedSymbols& file, const Frame& frame) {
  using Kind = EmbeddedSymbols::Kind;
  const std::uint64_t offset = frame.lookup_offset().value;
  switch (file.kind) {
    case Kind::kernel:
    case Kind::symbol_map: return frame.lookup_address().value;
    case Kind::dex: return offset;
    // Without the offset, the code is taken to be linked at its place in the file, as is usual.
    case Kind::elf: return file.text_offset ? offset - *file.text_offset + file.text_address : offset;
    case Kind::kernel_module:
    case Kind::unknown: break;
  }
  return std::nullopt;
}

}  // namespace

Naming name_by_embedded_symbols(const Frame& frame, const RecordingInfo& info, NamePool& pool) {
  if (frame.module == nullptr && frame.mode != Mode::kernel) return {};
  const auto file = info.embedded_symbols.find(frame.module != nullptr ? frame.module->path() : kKernelPath);
  const auto position = file != info.embedded_symbols.end() ? embedded_position(file->second, frame) : std::nullopt;
  if (!position) return {};
  const std::vector<EmbeddedSymbols::Symbol>& symbols = file->second.symbols;
  const auto next = std::ranges::upper_bound(symbols, *position, {}, &EmbeddedSymbols::Symbol::address);
  if (next == symbols.begin() || *position - next[-1].address >= next[-1].size) return {};
  return Naming::of_symbol(pool.function_name(next[-1].name), *position - next[-1].address);
}

}  // namespace regprof
