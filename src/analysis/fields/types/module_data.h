#pragma once

#include <absl/container/node_hash_set.h>

#include "analysis/fields/code/image.h"
#include "analysis/fields/types/shape.h"
#include "elf/data_symbols.h"

namespace regprof::fields {

/// A variable, and how far into it some address lies.
struct PlacedVariable {
  const Shape* shape = nullptr;
  std::string_view name;
  std::int64_t offset = 0;
};

/// What is known of a module's data apart from any function. Without DWARF that is its variables' names and sizes.
class ModuleData {
 public:
  /// The module has its file, and outlives this object.
  explicit ModuleData(const Module& module);

  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const Image& image() const { return image_; }
  /// Null without DWARF.
  [[nodiscard]] DataInfo* info() const { return info_.get(); }
  [[nodiscard]] Shapes& shapes() { return shapes_; }

  [[nodiscard]] std::optional<PlacedVariable> global_at(ElfAddress address);
  /// `offset` is from the thread pointer, at which only the main program's variables have a fixed distance.
  [[nodiscard]] std::optional<PlacedVariable> thread_local_at(std::int64_t offset);
  /// Whether the program cannot change what is at `address`: a literal, a jump table, or a slot that the loader fills.
  [[nodiscard]] bool is_constant(ElfAddress address) const;
  /// What the result of the function that starts at `address` points at. Null if it is no pointer, or not known.
  [[nodiscard]] const Shape* result_pointee(ElfAddress address);

  /// A copy that lasts as long as this object.
  [[nodiscard]] const std::string* keep(std::string text) { return &*texts_.insert(std::move(text)).first; }

 private:
  PlacedVariable place_in(const GlobalVariable& global, std::uint64_t offset);
  /// `type` is STT_OBJECT or STT_TLS.
  std::optional<PlacedVariable> symbol_at(std::uint8_t type, ElfAddress address);

  const Module& module_;
  Image image_;
  /// Faults in the debug info are reported when frames are named.
  Diagnostics ignored_warnings_;
  std::unique_ptr<DataInfo> info_;
  Shapes shapes_;
  /// From the thread pointer to the module's thread-locals.
  std::optional<std::int64_t> thread_block_;
  std::optional<DataSymbols> symbols_;
  absl::flat_hash_map<const GlobalVariable*, PlacedVariable> globals_;
  absl::flat_hash_map<ElfAddress, const Shape*> results_;
  absl::node_hash_set<std::string> texts_;
};

}  // namespace regprof::fields
