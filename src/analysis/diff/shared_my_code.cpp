#include "analysis/diff/shared_my_code.h"

#include <algorithm>
#include <map>

#include "base/text/text.h"
#include "profile/rewrite/my_code.h"

namespace regprof {
namespace {

/// A library's script can have a function with the name of one of the user's, and code without a symbol has another
/// name in each build.
std::string ownership_key(const Profile& profile, const ProfileFunction& function) {
  const std::string& module = profile.modules[function.module].path;
  if (function.is_script()) return module + '\0' + function.name;
  return function.has_symbol ? function.name : module + '\0';
}

struct SideBuilds {
  absl::flat_hash_set<BuildId> mine;
  /// By base name.
  std::map<std::string_view, BuildId> libraries;
  /// Some of the user's code has no build id, as scripts have none.
  bool has_unknown = false;
};

SideBuilds add_keys(const Profile& profile, absl::flat_hash_set<std::string>& keys) {
  const MyCode my_code(profile);
  SideBuilds builds;
  for (FunctionId id = 1; id < profile.functions.size(); ++id) {
    if (!my_code.has(id)) continue;
    keys.insert(ownership_key(profile, profile.functions[id]));
    const BuildId& build = profile.modules[profile.functions[id].module].build_id;
    builds.mine.insert(build);
    builds.has_unknown |= build.empty();
  }
  for (const ProfileModule& module : profile.modules) {
    if (!module.build_id.empty() && !builds.mine.contains(module.build_id))
      builds.libraries.emplace(base_name(module.path), module.build_id);
  }
  return builds;
}

}  // namespace

SharedMyCode::SharedMyCode(const Profile& before, const Profile& after) {
  const SideBuilds old_builds = add_keys(before, keys_);
  const SideBuilds new_builds = add_keys(after, keys_);
  const auto was_replaced = [&](const auto& library) {
    const auto old = old_builds.libraries.find(library.first);
    return old != old_builds.libraries.end() && old->second != library.second;
  };
  const bool is_mine_the_same = old_builds.mine == new_builds.mine && !old_builds.has_unknown;
  if (is_mine_the_same && std::ranges::any_of(new_builds.libraries, was_replaced)) keys_.clear();
}

bool SharedMyCode::has(const Profile& profile, const ProfileFunction& function) const {
  return keys_.empty() || keys_.contains(ownership_key(profile, function));
}

}  // namespace regprof
