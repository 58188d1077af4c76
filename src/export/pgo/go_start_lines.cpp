#include "export/pgo/go_start_lines.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text/escape.h"
#include "export/pgo/recorded_binaries.h"
#include "export/pprof_layout.h"
#include "symbols/dwarf/compiler_places.h"

namespace regprof {
namespace {

/// Without DWARF a Go program has no file names here, but every goroutine ends in one function.
std::map<ModuleId, std::vector<FrameId>> frames_of_go_programs(const Profile& profile) {
  std::map<ModuleId, std::vector<FrameId>> frames;
  for (const ProfileFunction& function : profile.functions) {
    if (profile.files[function.file].ends_with(".go") || function.name.starts_with("runtime.goexit"))
      frames.try_emplace(function.module);
  }
  for (FrameId id = 0; id < profile.frames.size(); ++id) {
    if (const auto program = frames.find(profile.frames[id].module); program != frames.end())
      program->second.push_back(id);
  }
  return frames;
}

/// False if it found none.
bool read_start_lines(const Profile& profile, std::span<const FrameId> frames, const Module& module,
                      std::vector<std::uint32_t>& start_lines, Diagnostics& diagnostics) {
  CompilerPlaces debug_info(module, diagnostics);
  bool has_any = false;
  for (const FrameId frame : frames) {
    const auto address = module.elf()->address_of(FileOffset{offset_in_call(profile.frames[frame])});
    const std::vector<CompilerPlace> places = address ? debug_info.at(*address) : std::vector<CompilerPlace>{};
    const std::span<const SourceLine> chain = profile.chain(frame);
    for (std::size_t depth = 0; depth < std::min(places.size(), chain.size()); ++depth) {
      const FunctionId function = chain[chain.size() - 1 - depth].function;
      // Go's own profiles may have no build id, and then only the names show that the program was rebuilt.
      if (profile.has_imports() && profile.functions[function].name != places[depth].linkage_name) continue;
      start_lines[function] = places[depth].first_line;
      has_any |= places[depth].first_line != 0;
    }
  }
  return has_any;
}

}  // namespace

std::vector<std::uint32_t> go_start_lines(const Profile& profile, const std::string& sysroot,
                                          Diagnostics& diagnostics) {
  std::vector<std::uint32_t> start_lines(profile.functions.size());
  // Go optimizes only by CPU time.
  const auto is_cpu = [](const PprofColumn& column) { return column.type == "cpu"; };
  if (profile.has_imports() && std::ranges::none_of(pprof_columns(profile), is_cpu)) return start_lines;
  RecordedBinaries binaries(sysroot);
  for (const auto& [id, frames] : frames_of_go_programs(profile)) {
    const Module* module = binaries.open(profile.modules[id]);
    if (module != nullptr && read_start_lines(profile, frames, *module, start_lines, diagnostics)) continue;
    diagnostics.notice(fmt::format(
        "`go build -pgo` will refuse this file, since the recorded {} {}", printable(profile.modules[id].path),
        module == nullptr
            ? "is missing or was rebuilt"
            : "does not give its functions' first lines; build it with Go 1.21 or later, without -s and -w"));
  }
  return start_lines;
}

}  // namespace regprof
