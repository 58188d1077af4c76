#include "regprof/unwind.h"

#include <sys/utsname.h>

#include "api/conversions.h"
#include "api/published_sample.h"
#include "api/released_values.h"
#include "base/os/file.h"
#include "base/text/text.h"
#include "binary/find/proc_maps.h"
#include "process/process_table.h"
#include "regprof/error.h"
#include "symbols/symbolizer.h"

namespace regprof::inline v1 {
namespace {

/// Without a sysroot the mappings are taken to be this machine's, and so is their vDSO.
RecordingInfo machine_info(const LookupOptions& options) {
  RecordingInfo info;
  if (utsname system{}; options.sysroot.empty() && uname(&system) == 0) {
    info.machine = system.machine;
    info.kernel_release = system.release;
  }
  return info;
}

}  // namespace

std::vector<CodeMapping> code_mappings(std::uint32_t pid) {
  const std::string path = "/proc/" + std::to_string(pid) + "/maps";
  const std::optional<std::string> maps = read_file(path);
  if (!maps)
    throw Error("cannot read " + path + ": " + errno_text(errno), "The process must be running, and be yours.");
  std::vector<CodeMapping> mappings;
  for (const std::string_view line : split(*maps, '\n')) {
    const std::optional<MmapRecord> mapping = parse_maps_line(line);
    if (!mapping || !mapping->executable) continue;
    mappings.push_back(
        {mapping->range.start.value, mapping->range.end.value, mapping->offset.value, std::string(mapping->path)});
  }
  return mappings;
}

struct StackUnwinder::State {
  static constexpr std::uint32_t kPid = 0;

  explicit State(const LookupOptions& options)
      : diagnostics(warning_listener(options)),
        info(machine_info(options)),
        modules(stream_options(options).search, info, diagnostics),
        symbolizer(stream_options(options).symbols, info, diagnostics) {}

  Diagnostics diagnostics;
  RecordingInfo info;
  ModuleStore modules;
  ProcessTable processes{modules};
  Unwinder unwinder{unwind_rules()};
  Symbolizer symbolizer;
};

StackUnwinder::StackUnwinder(std::span<const CodeMapping> mappings, const LookupOptions& options)
    : state_(std::make_unique<State>(options)) {
  for (const CodeMapping& mapping : mappings) {
    state_->processes.apply(
        {.body = MmapRecord{.pid = State::kPid,
                            .range = {{mapping.start}, {mapping.end}},
                            .offset = {mapping.file_offset},
                            .path = mapping.path.empty() ? std::string_view("//anon") : mapping.path}});
  }
}

StackUnwinder::StackUnwinder(StackUnwinder&&) noexcept = default;
StackUnwinder& StackUnwinder::operator=(StackUnwinder&&) noexcept = default;
StackUnwinder::~StackUnwinder() = default;

UnwoundStack StackUnwinder::unwind(const Registers& registers, MemoryView stack) {
  const RegisterSet start = RegistersAccess::to_internal(registers);
  std::vector<Frame> frames;
  UnwoundStack result;
  result.end = state_->unwinder.unwind(
      {start, {{{stack.address}, stack.bytes}}, *state_->processes.process(State::kPid).space}, frames);
  result.end = nearest_released(result.end);
  for (const Frame& frame : frames) append_named_frames(frame, state_->symbolizer.locate(frame, {}), result.frames);
  return result;
}

}  // namespace regprof::inline v1
