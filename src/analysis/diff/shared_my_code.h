#pragma once

#include <absl/container/flat_hash_set.h>

#include <string>

#include "profile/profile.h"

namespace regprof {

/// The user's own functions, as both sides of a diff agree on them. If a function were the user's on one side alone,
/// its time would move to its caller on the other, and look like a change in both.
class SharedMyCode {
 public:
  /// Has every function.
  SharedMyCode() = default;
  /// Also has every function if none looks like the user's, or if only libraries were replaced.
  SharedMyCode(const Profile& before, const Profile& after);

  /// `function` is one of `profile`'s.
  [[nodiscard]] bool has(const Profile& profile, const ProfileFunction& function) const;

 private:
  absl::flat_hash_set<std::string> keys_;
};

}  // namespace regprof
