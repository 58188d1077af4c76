#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>
#include <vector>

#include "profile/profile.h"

namespace regprof {

/// The shortest end of a script's path that no other script of the profile has, such as "json/__init__.py".
[[nodiscard]] std::string_view script_file_label(const Profile& profile, std::string_view path);

/// Tells apart the script functions that have one name, as "main [in app.py]". All other names stay as they are.
class ScriptNames {
 public:
  explicit ScriptNames(const Profile& profile) : profiles_{&profile} { find_namesakes(profile, false); }
  /// For matching by name alone. A name means the same in both profiles, and in their parts, and a native function
  /// counts as a namesake too.
  ScriptNames(const Profile& one, const Profile& other) : profiles_{&one, &other} {
    for (const Profile* profile : profiles_) find_namesakes(*profile, true);
  }

  /// `function` is one of `profile`'s.
  [[nodiscard]] std::string name_of(const Profile& profile, const ProfileFunction& function) const;

 private:
  void find_namesakes(const Profile& profile, bool with_natives);

  std::vector<const Profile*> profiles_;
  /// The names that several functions have, and those that several have without counting built-in scripts.
  absl::flat_hash_set<std::string> shared_names_;
  absl::flat_hash_set<std::string> shared_by_files_;
};

}  // namespace regprof
