#pragma once

#include <absl/container/flat_hash_map.h>

#include <string_view>

#include "profile/build/profile_tables.h"

namespace regprof {

/// Turns the text of folded stacks into frames, with what their tools write beside a function's name:
///
///     parse (app.py:12)     py-spy's file and line, or a native frame's library
///     parse - app.rb:12     rbspy's
///     libc.so.6`read        DTrace's module
///     schedule_[k]          FlameGraph's marks for kernel, JIT, inlined and waker frames
///
/// py-spy's leading `process 7:"app"` and `thread (8): main` become the thread.
class FoldedFrames {
 public:
  struct Stack {
    ThreadId thread;
    StackId stack;
  };

  explicit FoldedFrames(ProfileTables& tables) : tables_(tables) {}

  /// `text` must outlive this object.
  [[nodiscard]] Stack intern(std::string_view text);

 private:
  FrameId frame_id(std::string_view text);

  ProfileTables& tables_;
  absl::flat_hash_map<std::string_view, FrameId> frames_;
};

}  // namespace regprof
