#pragma once

#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace regprof {

/// A pattern is a folder, a source file, a program or a library, or else a function or its package or namespace.
struct MyCodeRules {
  /// What is the user's own. An empty pattern stands for all that looks so, as an empty list does.
  std::vector<std::string> mine;
  /// What is not, whatever the above say.
  std::vector<std::string> not_mine;
};

/// Tells the user's own functions from those of libraries, runtimes and the kernel. It goes by source files where the
/// profile has them, and else by modules and names. A function is judged when it is first asked for.
class MyCode {
 public:
  /// The profile must outlive this object.
  explicit MyCode(const Profile& profile, const MyCodeRules& rules = {});

  [[nodiscard]] bool has(FunctionId function) const;

 private:
  struct Pattern {
    std::string text;
    /// By FileId and by ModuleId.
    std::vector<bool> files;
    std::vector<bool> modules;
  };

  void judge_modules();
  void judge_files();
  void find_own_sources();
  [[nodiscard]] Pattern compile(const std::string& text) const;
  [[nodiscard]] bool matches(const Pattern& pattern, const ProfileFunction& function) const;
  [[nodiscard]] bool looks_mine(FunctionId id) const;

  const Profile& profile_;
  bool guesses_ = true;
  std::vector<Pattern> mine_;
  std::vector<Pattern> not_mine_;
  /// By ModuleId.
  std::vector<bool> own_modules_;
  std::vector<bool> modules_with_own_source_;
  /// By FileId.
  std::vector<bool> own_files_;
  /// By FunctionId.
  std::vector<bool> has_own_source_;
  std::vector<bool> is_in_kernel_;
  mutable std::vector<std::optional<bool>> verdicts_;
  bool has_go_ = false;
};

}  // namespace regprof
