#include "profile/script_names.h"

#include <fmt/format.h>

#include <algorithm>

#include "query/names.h"

namespace regprof {
namespace {

/// As "<frozen site>" is. Whether a sample happens to hit that one's `main` must not rename the program's.
bool is_built_in(const ProfileFunction& function) {
  return function.local_to.empty() || function.local_to.starts_with('<');
}

bool is_shared_path_end(const Profile& profile, std::string_view end) {
  return std::ranges::count_if(profile.modules, [&](const ProfileModule& module) {
           return module.is_script() && path_ends_with(module.path, end);
         }) > 1;
}

std::string_view shortest_own_end(std::span<const Profile* const> profiles, std::string_view path) {
  for (std::size_t slash = path.rfind('/'); slash != std::string_view::npos && slash != 0;
       slash = path.rfind('/', slash - 1)) {
    const std::string_view end = path.substr(slash + 1);
    const auto shares_it = [&](const Profile* profile) { return is_shared_path_end(*profile, end); };
    if (!end.empty() && std::ranges::none_of(profiles, shares_it)) return end;
  }
  return path;
}

}  // namespace

std::string_view script_file_label(const Profile& profile, std::string_view path) {
  return shortest_own_end(std::array{&profile}, path);
}

void ScriptNames::find_namesakes(const Profile& profile, bool with_natives) {
  absl::flat_hash_set<std::string_view> names;
  absl::flat_hash_set<std::string_view> names_in_files;
  for (const ProfileFunction& function : profile.functions) {
    if (!function.is_script()) continue;
    if (!names.insert(function.name).second) shared_names_.insert(function.name);
    if (!is_built_in(function) && !names_in_files.insert(function.name).second) shared_by_files_.insert(function.name);
  }
  if (!with_natives || names.empty()) return;
  for (const ProfileFunction& function : profile.functions) {
    if (function.is_script() || !names.contains(function.name)) continue;
    shared_names_.insert(function.name);
    shared_by_files_.insert(function.name);
  }
}

std::string ScriptNames::name_of(const Profile& profile, const ProfileFunction& function) const {
  if (!function.is_script() || !(is_built_in(function) ? shared_names_ : shared_by_files_).contains(function.name))
    return function.name;
  return fmt::format("{}{}{}]", function.name, kFileMark,
                     shortest_own_end(profiles_, profile.modules[function.module].path));
}

}  // namespace regprof
