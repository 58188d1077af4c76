#pragma once

#include <vector>

#include "profile/numbering.h"
#include "profile/profile.h"

namespace regprof {

/// One step of a stack as a person reads it: a line of a function, or a remark on the stack.
struct SourceStep {
  enum class Kind : std::uint8_t {
    code,
    gap,     ///< Stands for the callers that a broken stack lacks.
    waiting  ///< Tops a stack whose thread did not run.
  };

  Kind kind = Kind::code;
  StackEnd end = StackEnd::root;
  Mode mode = Mode::unknown;
  bool is_guessed = false;
  /// Zero in the function that holds the code, which is `holder`.
  std::uint32_t inline_depth = 0;
  FunctionId holder = kNoFunction;
  FunctionId function = kNoFunction;
  FileId file = kNoFile;
  std::uint32_t line = 0;

  bool operator==(const SourceStep&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const SourceStep& step) {
    return Hash::combine(std::move(hash), step.kind, step.end, step.holder, step.function, step.line);
  }

  [[nodiscard]] std::string name(const Profile& profile) const;
  /// What all the steps in one function, and all remarks of one kind, have in common.
  [[nodiscard]] SourceStep whole_function() const { return {.kind = kind, .end = end, .function = function}; }
};

/// The stacks of chosen rows as a trie of steps. Addresses on one line are one step, and inlined calls are several.
class SourceTree {
 public:
  static constexpr std::uint32_t kNoParent = UINT32_MAX;
  /// The parent, which comes earlier, and the step.
  using Node = std::pair<std::uint32_t, std::uint32_t>;

  explicit SourceTree(const Profile& profile) : profile_(profile) {}

  /// Adds the row's stack, and returns the node at its leaf.
  std::uint32_t add(const ProfileRow& row);

  [[nodiscard]] const std::vector<SourceStep>& steps() const { return steps_.keys(); }
  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_.keys(); }

 private:
  std::uint32_t child(std::uint32_t parent, const SourceStep& step) { return nodes_({parent, steps_(step)}); }
  std::uint32_t add_stack(std::uint32_t base, StackId stack);
  std::uint32_t add_frame(std::uint32_t parent, FrameId frame);

  const Profile& profile_;
  Numbering<SourceStep> steps_;
  Numbering<Node> nodes_;
  /// The leaf of each stack on each base, which is a gap or none.
  absl::flat_hash_map<std::pair<std::uint32_t, StackId>, std::uint32_t> leaves_;
};

}  // namespace regprof
