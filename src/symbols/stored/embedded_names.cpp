#include "symbols/stored/embedded_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "binary/find/running_kernel.h"
#include "model/module.h"

namespace regprof {

void EmbeddedNames::observe(const MmapRecord& mapping) {
  if (mapping.executable && info_.embedded_symbols.contains(mapping.path)) {
    mapped_offsets_.try_emplace(std::string(mapping.path), mapping.offset.value);
  }
}

std::optional<std::uint64_t> EmbeddedNames::position_in(const EmbeddedSymbols& file, std::string_view path,
                                                        const Frame& frame) const {
  using Kind = EmbeddedSymbols::Kind;
  // The images that Android's runtime makes for its JIT code are linked at their run-time addresses.
  const bool is_jit_image =
      path.find("_jit_app_cache") != std::string_view::npos || path.find("_jit_zygote_cache") != std::string_view::npos;
  if (is_jit_image || file.kind == Kind::kernel || file.kind == Kind::symbol_map) return frame.lookup_address().value;
  if (file.kind == Kind::dex) return frame.lookup_offset().value;
  const auto mapped = mapped_offsets_.find(path);
  if (file.kind != Kind::elf || (!file.text_offset && mapped == mapped_offsets_.end())) return std::nullopt;
  return frame.lookup_offset().value - (file.text_offset ? *file.text_offset : mapped->second) + file.text_address;
}

Naming EmbeddedNames::name_in(std::string_view path, const Frame& frame) const {
  const auto file = info_.embedded_symbols.find(path);
  const auto position = file != info_.embedded_symbols.end() ? position_in(file->second, path, frame) : std::nullopt;
  if (!position) return {};
  const std::vector<EmbeddedSymbols::Symbol>& symbols = file->second.symbols;
  const auto next = std::ranges::upper_bound(symbols, *position, {}, &EmbeddedSymbols::Symbol::address);
  if (next == symbols.begin() || *position - next[-1].address >= next[-1].size) return {};
  const std::string& name = next[-1].name;
  // Dots mean other things in the names of Java methods.
  const bool is_native = file->second.kind == EmbeddedSymbols::Kind::kernel || name.starts_with('_');
  return Naming::of_symbol(is_native ? pool_.function_name(name) : pool_.intern(name), *position - next[-1].address);
}

Naming EmbeddedNames::name(const Frame& frame) const {
  if (info_.embedded_symbols.empty()) return {};
  if (frame.module != nullptr) return name_in(frame.module->path(), frame);
  return frame.mode == Mode::kernel ? name_in(kKernelPath, frame) : Naming{};
}

Naming EmbeddedNames::name_jit_code(const Frame& frame, std::uint32_t pid) const {
  const Naming naming = name(frame);
  return naming.detail != Detail::nothing ? naming : name_in(fmt::format("perf-{}.map", pid), frame);
}

}  // namespace regprof
