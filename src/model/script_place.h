#pragma once

#include <absl/container/node_hash_set.h>

#include <cstdint>
#include <string>
#include <string_view>

namespace regprof {

/// A line of a function in a runtime's own language.
struct ScriptPlace {
  /// As `jsonl` shows it, such as "python".
  std::string_view runtime;
  std::string_view function;
  /// Empty, and zero, if the runtime does not tell.
  std::string_view file;
  std::uint32_t line = 0;
  /// A compiler has put its code into the function of the next frame.
  bool is_inlined = false;

  bool operator==(const ScriptPlace&) const = default;

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const ScriptPlace& place) {
    return Hash::combine(std::move(hash), place.runtime, place.function, place.file, place.line, place.is_inlined);
  }
};

/// Keeps one copy of each place, so that frames can point at it and be compared by that pointer.
class ScriptPlaces {
 public:
  /// The copy and its texts last as long as this object. Each text is cut to limits::kNameBytes.
  [[nodiscard]] const ScriptPlace& intern(const ScriptPlace& place);
  /// The same for a Frame::code_name.
  [[nodiscard]] const std::string& intern_name(std::string_view name);

 private:
  absl::node_hash_set<std::string> texts_;
  absl::node_hash_set<ScriptPlace> places_;
};

}  // namespace regprof
