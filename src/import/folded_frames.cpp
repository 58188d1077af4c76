#include "import/folded_frames.h"

#include <algorithm>
#include <array>

#include "base/text/text.h"

namespace regprof {
namespace {

struct FoldedFrame {
  std::string_view function;
  std::string_view module;
  std::string_view file;
  std::uint32_t line = 0;
  std::string_view runtime;
  Mode mode = Mode::unknown;
};

std::optional<std::uint32_t> parse_small_number(std::string_view text) {
  const std::optional<std::uint64_t> number = parse_unsigned(text);
  return number && *number <= UINT32_MAX ? std::optional(static_cast<std::uint32_t>(*number)) : std::nullopt;
}

/// Takes "file:12", "file.py" or "library.so". False for anything else, such as a C++ function's parameters.
bool read_place(std::string_view place, FoldedFrame& frame) {
  const std::size_t colon = place.rfind(':');
  const std::optional<std::uint32_t> line =
      colon == std::string_view::npos ? std::nullopt : parse_small_number(place.substr(colon + 1));
  const std::string_view file = line ? place.substr(0, colon) : place;
  const bool is_python = file.ends_with(".py") || (file.starts_with('<') && file.ends_with('>'));
  const bool is_library = file.ends_with(".so") || file.find(".so.") != std::string_view::npos || file == "[vdso]";
  if (file.empty() || (!line && !is_python && !is_library)) return false;
  (is_library ? frame.module : frame.file) = file;
  frame.line = is_library ? 0 : line.value_or(0);
  frame.runtime = is_python ? "python" : file.ends_with(".rb") ? "ruby" : "";
  return true;
}

FoldedFrame parse_folded_frame(std::string_view text) {
  constexpr std::size_t kMarkSize = 4;
  FoldedFrame frame;
  const auto has_mark = [&](std::string_view mark) { return text.size() > kMarkSize && text.ends_with(mark); };
  if (has_mark("_[k]")) frame.mode = Mode::kernel;
  if (std::ranges::any_of(std::array{"_[k]", "_[j]", "_[i]", "_[w]", "_[0]", "_[1]"}, has_mark))
    text.remove_suffix(kMarkSize);
  frame.function = text;

  constexpr std::size_t kNone = std::string_view::npos;
  if (const std::size_t open = text.ends_with(')') ? text.find(" (") : kNone;
      open != kNone && read_place(text.substr(open + 2, text.size() - open - 3), frame)) {
    frame.function = text.substr(0, open);
  } else if (const std::size_t dash = text.find(" - "); dash != kNone && read_place(text.substr(dash + 3), frame)) {
    frame.function = text.substr(0, dash);
  } else if (const std::size_t tick = text.find('`'); tick != kNone && tick + 1 < text.size()) {
    // .NET names a generic type as in List`1.
    const bool is_generic = text[tick + 1] >= '1' && text[tick + 1] <= '9';
    if (!is_generic) frame.module = text.substr(0, tick);
    if (!is_generic) frame.function = text.substr(tick + 1);
  }
  return frame;
}

constexpr std::string_view kProcessMark = "process ";

/// The first frame's length. py-spy does not escape the semicolons in a process's quoted command line.
std::size_t first_frame_size(std::string_view stack) {
  const std::size_t size = std::min(stack.find(';'), stack.size());
  const std::size_t open = stack.starts_with(kProcessMark) ? stack.substr(0, size).find(":\"") : std::string_view::npos;
  if (open == std::string_view::npos) return size;
  const std::size_t close = stack.find("\";", open + 2);
  return close != std::string_view::npos ? close + 1 : stack.ends_with('"') ? stack.size() : size;
}

/// False unless `text` is one of py-spy's stand-ins for a process or a thread.
bool read_task(std::string_view text, ProfileThread& thread) {
  constexpr std::string_view kThread = "thread (";
  if (const std::size_t colon = text.find(":\""); text.starts_with(kProcessMark) && colon != std::string_view::npos) {
    const auto pid = parse_small_number(text.substr(kProcessMark.size(), colon - kProcessMark.size()));
    if (!pid) return false;
    const std::string_view command = text.substr(colon + 2);
    thread = {.pid = pid, .comm = std::string(base_name(command.substr(0, command.find_first_of(" \""))))};
    return true;
  }
  const std::size_t close = text.find(')');
  if (!text.starts_with(kThread) || close == std::string_view::npos) return false;
  const std::string_view id = text.substr(kThread.size(), close - kThread.size());
  if (!parse_unsigned(id)) return false;
  // An id in hex is pthread's, not the kernel's.
  if (!id.starts_with("0x")) thread.tid = parse_small_number(id);
  const std::string_view name = trim(text.substr(std::min(close + 2, text.size())));
  thread.comm = name.empty() ? text : name;
  return true;
}

}  // namespace

FoldedFrames::Stack FoldedFrames::intern(std::string_view text) {
  ProfileThread thread;
  StackId stack = kEmptyStack;
  while (!text.empty()) {
    const std::size_t size = stack == kEmptyStack ? first_frame_size(text) : std::min(text.find(';'), text.size());
    const std::string_view frame = trim(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
    if (frame.empty() || (stack == kEmptyStack && read_task(frame, thread))) continue;
    stack = tables_.stack_id(stack, frame_id(frame));
  }
  return {tables_.thread_id(0, thread.pid, thread.tid, thread.comm), stack};
}

FrameId FoldedFrames::frame_id(std::string_view text) {
  const auto [known, is_new] = frames_.try_emplace(text);
  if (!is_new) return known->second;
  const FoldedFrame frame = parse_folded_frame(text);
  const bool is_script = !frame.runtime.empty();
  ProfileModule module{
      std::string(is_script ? frame.file : frame.module), {}, ModuleKind::file, std::string(frame.runtime)};
  if (module.path.empty() && frame.mode == Mode::kernel) module = {"[kernel.kallsyms]", {}, ModuleKind::kernel};
  const ModuleId module_id = module.path.empty() ? kNoModule : tables_.module_id(module);
  const FileId file = tables_.file_id(frame.file);
  const FunctionId function = tables_.function_id({.name = std::string(frame.function),
                                                   .module = module_id,
                                                   .file = file,
                                                   .has_symbol = true,
                                                   .runtime = module.runtime,
                                                   .local_to = std::string(frame.file)});
  const SourceLine line{function, file, frame.line};
  return known->second = tables_.frame_id(
             {.module = is_script ? kNoModule : module_id, .mode = frame.mode, .via = Via::recorded}, {&line, 1});
}

}  // namespace regprof
