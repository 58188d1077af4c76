#pragma once

#include <map>
#include <string>
#include <tuple>

#include "query/interpreter_folder.h"

namespace regprof {

struct AnnotatedLine {
  /// The samples that have the line on their stack, each once.
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;
  /// Those of them in which it called nothing, or nothing but its interpreter.
  std::uint64_t self_samples = 0;
  std::uint64_t self_weight = 0;

  void add(std::uint64_t sample_weight, bool is_self) {
    ++samples;
    weight += sample_weight;
    if (!is_self) return;
    ++self_samples;
    self_weight += sample_weight;
  }
};

/// A function of a script, with the samples that have it on their stack.
struct ScriptLines {
  std::string_view runtime;
  /// Where its source is now.
  std::string_view file;
  AnnotatedLine all;
  /// By number. Zero is for a line that is not known.
  std::map<std::uint32_t, AnnotatedLine> lines;
};

/// Sums samples by the lines of the script functions that match a name. It refers to the stream that they came from.
class ScriptLineCounter {
 public:
  /// The measure's name, the function's, and its file's as it was recorded.
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

  explicit ScriptLineCounter(std::string pattern) : pattern_(std::move(pattern)) {}

  void add(const Sample& sample, std::string_view measure);

  [[nodiscard]] const std::map<Key, ScriptLines>& functions() const { return functions_; }
  /// Every script location that was seen, and whether it matched.
  [[nodiscard]] const std::map<const Location*, bool>& verdicts() const { return verdicts_; }

 private:
  bool matches(const Location& location);

  std::string pattern_;
  InterpreterFolder folder_;
  std::map<const Location*, bool> verdicts_;
  std::map<Key, ScriptLines> functions_;
};

}  // namespace regprof
