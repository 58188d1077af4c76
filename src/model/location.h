#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "model/frame.h"

namespace regprof {

/// Follows the name of a function whose code the linker has merged with that of others, which the rest then names.
inline constexpr std::string_view kFoldedMark = " [folded with ";

struct SourceFrame {
  /// Demangled. Empty without a symbol.
  std::string_view function;
  /// Empty, and zero, without line information.
  std::string_view file;
  std::uint32_t line = 0;
  /// The file to which the function's name is local, as a static function's is. Empty if the name is the module's.
  std::string_view local_to{};
};

/// What is known about one address in the code. A Symbolizer owns it and its strings, and it never moves.
struct Location {
  /// Small and dense in its Symbolizer, so later stages index their own tables by it.
  std::uint32_t id = 0;
  /// Null outside every known mapping.
  const Module* module = nullptr;
  /// Innermost first and never empty. The last is the function that holds the code; the others are inlined into it.
  std::vector<SourceFrame> chain;
  /// Where that function starts: by its symbol, or else by its unwind entry.
  std::optional<FileOffset> function_start;
  /// What to call the function in a picture or a table: its name, or else "module+0xstart", "[module]" or "[unknown]".
  std::string_view label;
  /// The runtime whose language the function is written in. Empty for native code.
  std::string_view runtime;
  /// Several functions share this code, and the name of the last in `chain` has kFoldedMark.
  bool is_folded = false;
  /// A script's function that a compiler has put into the function of the next frame.
  bool is_inlined_script = false;

  /// Whether `chain[depth]` is an inlined call.
  [[nodiscard]] bool is_inlined(std::size_t depth) const { return is_inlined_script || depth + 1 < chain.size(); }
};

/// Names code that is not on a sample's stack, such as the target of a pointer.
class CodeNames {
 public:
  virtual ~CodeNames() = default;
  virtual const Location& locate(const Frame& frame, FrameOwner owner) = 0;
};

}  // namespace regprof
