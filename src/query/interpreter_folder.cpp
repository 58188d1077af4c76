// In a file that is the interpreter's, such as python3.11 or libruby.so, every frame is folded. Another program can
// have the interpreter linked in, and JIT code can be anybody's. There a frame is folded if it has one of the
// interpreter's names, or if it has no name and the interpreter called it. What is then left outside the outermost
// script frame goes too, if it is only the C library's start of a program or a thread.

#include "query/interpreter_folder.h"

#include <array>
#include <numeric>

#include "base/text/text.h"
#include "model/module.h"
#include "model/script_place.h"
#include "query/names.h"
#include "runtimes/own_code.h"

namespace regprof {
namespace {

/// The names are for a program's entry, and for a C library that is linked in.
bool can_start_thread(const Location& location) {
  static constexpr auto kFiles = std::to_array<std::string_view>({"libc.so", "libc-2.", "libpthread", "ld-musl-"});
  static constexpr auto kFunctions = std::to_array<std::string_view>(
      {"_start", "__libc_start_main", "__libc_start_call_main", "start_thread", "clone", "clone3"});
  const std::string_view file = location.module != nullptr ? base_name(location.module->path()) : "";
  return std::ranges::any_of(kFiles, [&](std::string_view start) { return file.starts_with(start); }) ||
         std::ranges::count(kFunctions, location.label) != 0;
}

bool is_program(const Module* module) {
  return module != nullptr && module->kind() == ModuleKind::file &&
         base_name(module->path()).find(".so") == std::string_view::npos;
}

}  // namespace

std::size_t reached_frames(const Sample& sample) {
  const std::size_t count = sample.locations.size();
  if (count < 2 || sample.frames[count - 2].script == nullptr) return count;
  const Frame& last = sample.frames[count - 1];
  return last.address == kUnreachedFrame.address && last.module == nullptr ? count - 1 : count;
}

const InterpreterFolder::Known& InterpreterFolder::learn(const Location& location, const OwnCode& own_code) {
  if (location.id >= known_.size()) known_.resize(std::size_t{location.id} + 1);
  Known& known = known_[location.id];
  if (known.own_code == &own_code) return known;
  known = {.own_code = &own_code, .can_start_thread = can_start_thread(location)};
  const std::string_view name = location.chain.back().function;
  if (location.module != nullptr && own_code.has_file(location.module->path())) {
    known.role = Role::interpreter_file;
  } else if (name.empty() || name.ends_with("@plt")) {
    known.role = Role::nameless;
  } else if (own_code.has_function(name)) {
    known.role = Role::interpreter_name;
  }
  for (const SourceFrame& source : location.chain) {
    known.is_asked_for |= std::ranges::any_of(options_.kept_functions, [&](const std::string& pattern) {
      return function_matches(pattern, source.function.empty() ? location.label : source.function);
    });
  }
  return known;
}

bool InterpreterFolder::is_interpreters(const Frame& frame, Role role, bool is_called_by_interpreter) const {
  if (role == Role::interpreter_file) return true;
  if (role == Role::other || frame.mode != Mode::user || frame.module == nullptr) return false;
  // Extensions have such names too, as numpy has PyArray_Sort.
  const bool may_be = frame.module->kind() == ModuleKind::anonymous || std::ranges::count(holders_, frame.module) != 0;
  return may_be && (role == Role::interpreter_name || is_called_by_interpreter);
}

/// Root first.
void InterpreterFolder::add_unfolded(const Sample& sample, std::size_t count, std::size_t outermost_script,
                                     const OwnCode& own_code) {
  const std::size_t probed = sample.event->traits().is_at_entry ? native_leaf(sample) : count;
  bool is_only_start = true;
  bool is_in_interpreter = false;
  for (std::size_t index = count; index-- > 0;) {
    const Frame& frame = sample.frames[index];
    if (frame.script != nullptr) {
      if (index == outermost_script && is_only_start) shown_.clear();
      shown_.push_back(index);
      is_in_interpreter = true;
      continue;
    }
    const Known& known = learn(*sample.locations[index], own_code);
    const bool is_holder = index > 0 && sample.frames[index - 1].script != nullptr;
    // A perf map's name for compiled code would only repeat the script's frame.
    const bool is_compiled_script =
        is_holder && frame.module != nullptr && frame.module->kind() == ModuleKind::anonymous;
    is_in_interpreter = is_compiled_script || is_interpreters(frame, known.role, is_in_interpreter || is_holder);
    const bool is_wanted = known.is_asked_for || index == probed;
    if (is_in_interpreter && !is_wanted) continue;
    const bool is_launcher = own_code.has_renamed_launcher && known.role == Role::nameless && is_program(frame.module);
    is_only_start &= (known.can_start_thread || is_launcher) && !is_wanted;
    shown_.push_back(index);
  }
}

std::span<const std::size_t> InterpreterFolder::fold(const Sample& sample) {
  const std::size_t count = reached_frames(sample);
  std::optional<std::size_t> outermost_script;
  holders_.clear();
  for (std::size_t index = 0; index < count; ++index) {
    const Frame& frame = sample.frames[index];
    if (frame.script == nullptr) continue;
    outermost_script = index;
    // A frame without a file is a remark, such as that of a wait, and can stand anywhere.
    const bool is_compiled = index + 1 < count && sample.frames[index + 1].code_name != nullptr;
    if ((is_compiled || !frame.script->file.empty()) && std::ranges::count(holders_, frame.module) == 0)
      holders_.push_back(frame.module);
  }
  const OwnCode* own_code =
      outermost_script && !options_.native ? own_code_of(sample.frames[*outermost_script].script->runtime) : nullptr;
  shown_.clear();
  if (outermost_script && own_code != nullptr) {
    add_unfolded(sample, count, *outermost_script, *own_code);
    std::ranges::reverse(shown_);
  } else {
    shown_.resize(count);
    std::iota(shown_.begin(), shown_.end(), 0);
  }
  return shown_;
}

}  // namespace regprof
