#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "model/sample.h"

namespace regprof {

struct OwnCode;

struct FoldOptions {
  /// Folds nothing, as with `--native`.
  bool native = false;
  /// Patterns for the functions that stay all the same, because the user has asked about them.
  std::vector<std::string> kept_functions;
};

[[nodiscard]] inline bool has_script_frames(const Sample& sample) {
  return std::ranges::any_of(sample.frames, [](const Frame& frame) { return frame.script != nullptr; });
}

/// The place of the frame whose machine code ran, which a script's frames can stand before. Zero without frames.
[[nodiscard]] inline std::size_t native_leaf(const Sample& sample) {
  const auto leaf = std::ranges::find(sample.frames, nullptr, &Frame::script);
  return leaf != sample.frames.end() ? static_cast<std::size_t>(leaf - sample.frames.begin()) : 0;
}

/// How many of a sample's frames are real ones: all but a last kUnreachedFrame.
[[nodiscard]] std::size_t reached_frames(const Sample& sample);

/// Leaves an interpreter's own frames out of stacks, so that their time goes to the script or extension that called
/// them. It needs only the names that a recording has.
class InterpreterFolder {
 public:
  explicit InterpreterFolder(FoldOptions options = {}) : options_(std::move(options)) {}

  /// The ids of locations hold only within one stream.
  void forget_stream() { known_.clear(); }
  /// The places of the frames to show, leaf first, until the next call. A stack without script frames stays whole.
  [[nodiscard]] std::span<const std::size_t> fold(const Sample& sample);

 private:
  /// What a location's own names say of it.
  enum class Role : std::uint8_t {
    interpreter_file,
    interpreter_name,
    nameless,  ///< Without a symbol, or a PLT stub.
    other,
  };
  struct Known {
    /// The interpreter for which the rest holds.
    const OwnCode* own_code = nullptr;
    Role role = Role::other;
    bool can_start_thread = false;
    bool is_asked_for = false;
  };

  const Known& learn(const Location& location, const OwnCode& own_code);
  [[nodiscard]] bool is_interpreters(const Frame& frame, Role role, bool is_called_by_interpreter) const;
  void add_unfolded(const Sample& sample, std::size_t count, std::size_t outermost_script, const OwnCode& own_code);

  FoldOptions options_;
  /// By Location::id.
  std::vector<Known> known_;
  /// The modules that hold the present sample's script frames.
  std::vector<const Module*> holders_;
  std::vector<std::size_t> shown_;
};

}  // namespace regprof
