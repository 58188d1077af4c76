// A function is the user's own if its module is and its source file is. The module comes first, since a system
// library's debug info has relative paths that look like anyone's. The file comes next, since templates, generics and
// static libraries put their code into the user's program. Only a function without a file is judged by its name.

#include "profile/rewrite/my_code.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "query/names.h"
#include "query/names/libraries.h"

namespace regprof {
namespace {

/// Whether the pattern covers some consecutive parts of the path, or its first parts if it starts with a slash.
bool covers_parts(std::string_view pattern, const std::string& path) {
  if (path.empty()) return false;
  const std::string normal = std::filesystem::path(path).lexically_normal().string();
  while (pattern.ends_with('/')) pattern.remove_suffix(1);
  if (pattern.starts_with('/')) return wildcard_matches(fmt::format("{}/*", pattern), normal + '/');
  return wildcard_matches(fmt::format("*/{}/*", pattern), '/' + normal + '/');
}

}  // namespace

MyCode::MyCode(const Profile& profile, const MyCodeRules& rules)
    : profile_(profile),
      guesses_(rules.mine.empty() || std::ranges::count(rules.mine, "") != 0),
      is_in_kernel_(profile.functions.size()),
      verdicts_(profile.functions.size()) {
  for (const std::string& text : rules.mine) {
    if (!text.empty()) mine_.push_back(compile(text));
  }
  for (const std::string& text : rules.not_mine) not_mine_.push_back(compile(text));
  for (FrameId frame = 0; frame < profile.frames.size(); ++frame) {
    const Mode mode = profile.frames[frame].mode;
    if (mode == Mode::user || mode == Mode::unknown) continue;
    for (const SourceLine& line : profile.chain(frame)) is_in_kernel_[line.function] = true;
  }
  judge_modules();
  judge_files();
  find_own_sources();
}

MyCode::Pattern MyCode::compile(const std::string& text) const {
  const auto covered_by = [&](std::string_view path_pattern) {
    Pattern pattern{text};
    for (const std::string& file : profile_.files) pattern.files.push_back(covers_parts(path_pattern, file));
    for (const ProfileModule& module : profile_.modules)
      pattern.modules.push_back(covers_parts(path_pattern, module.path));
    return pattern;
  };
  // "src" means the one here, if the profile has code from there, and not also the standard library's.
  std::error_code ignored;
  Pattern here = covered_by(std::filesystem::absolute(text, ignored).lexically_normal().string());
  const bool is_here = std::ranges::count(here.files, true) + std::ranges::count(here.modules, true) != 0;
  Pattern pattern = is_here ? std::move(here) : covered_by(text);
  // A folder that holds both a program and its sources means those sources, and not all that was compiled into it.
  if (std::ranges::count(pattern.files, true) == 0) return pattern;
  for (const ProfileFunction& function : profile_.functions) {
    if (pattern.files[function.file] && !function.is_script()) pattern.modules[function.module] = false;
  }
  return pattern;
}

bool MyCode::matches(const Pattern& pattern, const ProfileFunction& function) const {
  if (pattern.files[function.file] || pattern.modules[function.module]) return true;
  const std::string bare = bare_name(function.name);
  return std::ranges::any_of(std::array{"", "::*", ".*", "/*", "#*", "\\*"},
                             [&](const char* rest) { return wildcard_matches(pattern.text + rest, bare); });
}

void MyCode::judge_modules() {
  std::set<std::string_view> runtimes;
  for (const ProfileModule& module : profile_.modules) {
    if (module.is_script()) runtimes.insert(module.runtime);
  }
  bool has_own_file = false;
  for (const ProfileModule& module : profile_.modules) {
    const auto runs_scripts = [&](std::string_view runtime) { return is_interpreter_of(runtime, module.path); };
    // Beside scripts, the code in anonymous memory is their runtime's. Else it has what names a JIT's map gives it.
    bool is_own = module.kind == ModuleKind::anonymous && runtimes.empty();
    if (module.is_script()) {
      is_own = !is_library_source(module.path) && (!module.path.starts_with('[') || module.runtime == "dotnet" ||
                                                   module.runtime == "jvm" || module.path == "[eval]");
    } else if (module.kind == ModuleKind::file) {
      is_own = !is_installed_binary(module.path) && std::ranges::none_of(runtimes, runs_scripts);
      has_own_file |= is_own;
    }
    own_modules_.push_back(is_own);
  }
  // Beside a script of the user's, "<string>" is code that a library has generated, as for a named tuple.
  const auto string = std::ranges::find(profile_.modules, "<string>", &ProfileModule::path);
  for (ModuleId id = 0; string != profile_.modules.end() && id < profile_.modules.size(); ++id) {
    if (own_modules_[id] && profile_.modules[id].is_script() && profile_.modules[id].path != string->path)
      own_modules_[static_cast<std::size_t>(string - profile_.modules.begin())] = false;
  }
  if (has_own_file || !runtimes.empty()) return;
  // All is installed, so the user's program is too.
  for (ModuleId id = 0; id < profile_.modules.size(); ++id) {
    const ProfileModule& module = profile_.modules[id];
    if (module.kind == ModuleKind::file && !is_shared_library(module.path)) own_modules_[id] = true;
  }
}

void MyCode::judge_files() {
  std::set<std::string_view> go_folders;
  for (const ProfileFunction& function : profile_.functions) {
    has_go_ |=
        function.name == "runtime.goexit" || function.name == "runtime.goexit.abi0" || function.name == "runtime.main";
    if (const auto folder = go_library_folder(profile_.files[function.file], function.name)) go_folders.insert(*folder);
  }
  for (const std::string& path : profile_.files) {
    const auto holds_it = [&](std::string_view folder) {
      return folder.empty() ? is_standard_go_package(path) && path.find('/') != std::string::npos
                            : path.starts_with(folder);
    };
    own_files_.push_back(!path.empty() && !is_library_source(path) && std::ranges::none_of(go_folders, holds_it));
  }
}

/// A library's macro gives some lines of the user's function to the library's file, so one own line is enough.
void MyCode::find_own_sources() {
  has_own_source_.resize(profile_.functions.size());
  for (const SourceLine& line : profile_.lines) {
    if (own_files_[line.file]) has_own_source_[line.function] = true;
  }
  modules_with_own_source_.resize(profile_.modules.size());
  for (FunctionId id = 0; id < profile_.functions.size(); ++id) {
    const ProfileFunction& function = profile_.functions[id];
    if (own_files_[function.file]) has_own_source_[id] = true;
    if (has_own_source_[id]) modules_with_own_source_[function.module] = true;
  }
}

bool MyCode::looks_mine(FunctionId id) const {
  const ProfileFunction& function = profile_.functions[id];
  if (!own_modules_[function.module] || is_in_kernel_[id]) return false;
  if (function.is_script()) return !is_library_method(function.name, function.runtime);
  if (function.file != kNoFile) return has_own_source_[id];
  // Where the user's code has debug info, what lacks it was linked in: start-up code, stubs and static libraries.
  if (function.module != kNoModule && modules_with_own_source_[function.module]) return false;
  if (!function.has_symbol) return profile_.modules[function.module].kind == ModuleKind::file;
  return !is_library_function(function.name) && !(has_go_ && is_standard_go_package(function.name));
}

bool MyCode::has(FunctionId function) const {
  std::optional<bool>& verdict = verdicts_[function];
  if (!verdict) {
    const auto names_it = [&](const Pattern& pattern) { return matches(pattern, profile_.functions[function]); };
    verdict = function != kNoFunction && std::ranges::none_of(not_mine_, names_it) &&
              ((guesses_ && looks_mine(function)) || std::ranges::any_of(mine_, names_it));
  }
  return *verdict;
}

}  // namespace regprof
