#include "capture/scripts/interpreter_files.h"

#include <fmt/format.h>

#include "runtimes/runtime.h"

namespace regprof {

std::optional<Interpreter> InterpreterFiles::find(const MmapRecord& mapping) {
  constexpr std::size_t kMostFiles = 4096;
  if (mapping.build_id.empty() && mapping.inode == 0) return std::nullopt;
  const std::string identity = fmt::format("{} {}:{} {} {}", mapping.build_id.hex(), mapping.device_major,
                                           mapping.device_minor, mapping.inode, mapping.inode_generation);
  auto known = by_identity_.find(identity);
  if (known == by_identity_.end()) {
    const LiveFile file = files_.open(mapping, std::nullopt);
    files_.release(file.copied_bytes);
    if (!file.was_reached) return std::nullopt;
    if (by_identity_.size() == kMostFiles) by_identity_.clear();
    known = by_identity_.emplace(identity, file.elf ? look_in(*file.elf) : std::nullopt).first;
  }
  const std::optional<Found>& found = known->second;
  if (!found || found->loop_offset - mapping.offset >= mapping.range.size()) return std::nullopt;
  Interpreter loaded = found->interpreter;
  const Address loop = mapping.range.start + (found->loop_offset - mapping.offset);
  loaded.description.load_bias = loop.value - loaded.description.loop_start;
  return loaded;
}

std::optional<InterpreterFiles::Found> InterpreterFiles::look_in(const ElfFile& elf) {
  for (const Runtime* runtime : all_runtimes()) {
    std::optional<Interpreter> found = runtime->find_interpreter(elf);
    if (!found) continue;
    if (!has_walkable_abi(elf)) found->obstacle = "regprof reads those of x86-64 and arm64 builds only";
    const std::optional<FileOffset> loop_offset = elf.offset_of({found->description.loop_start});
    if (!found->obstacle.empty() || !loop_offset) {
      diagnostics_.warn(fmt::format("{} ({}) gets native stacks without script frames: {}", found->name, elf.path(),
                                    found->obstacle.empty() ? "its file is damaged" : found->obstacle));
      return std::nullopt;
    }
    found->description.file_number = ++file_count_;
    return Found{std::move(*found), *loop_offset};
  }
  return std::nullopt;
}

}  // namespace regprof
