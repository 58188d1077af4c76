#include "capture/scripts/interpreter_files.h"

#include <fmt/format.h>

#include "runtimes/runtime.h"

namespace regprof {

InterpreterFiles::Loaded InterpreterFiles::find(const MmapRecord& mapping) {
  constexpr std::size_t kMostFiles = 4096;
  if (mapping.build_id.empty() && mapping.inode == 0) return {};
  const std::string identity = fmt::format("{} {}:{} {} {}", mapping.build_id.hex(), mapping.device_major,
                                           mapping.device_minor, mapping.inode, mapping.inode_generation);
  auto known = by_identity_.find(identity);
  if (known == by_identity_.end()) {
    const LiveFile file = files_.open(mapping, std::nullopt);
    files_.release(file.copied_bytes);
    if (!file.was_reached) return {};
    if (by_identity_.size() == kMostFiles) by_identity_.clear();
    const Found found = file.elf ? look_in(*file.elf) : Found{};
    known =
        by_identity_.emplace(identity, found.interpreter || found.vm ? std::make_unique<Found>(found) : nullptr).first;
  }
  const Found* found = known->second.get();
  if (found == nullptr) return {};

  Loaded loaded;
  const auto is_mapped = [&](FileOffset offset) { return offset - mapping.offset < mapping.range.size(); };
  const auto address_of = [&](FileOffset offset) { return mapping.range.start + (offset - mapping.offset); };
  if (found->interpreter && is_mapped(found->loop_offset)) {
    interpreter& description = loaded.interpreter.emplace(*found->interpreter).description;
    description.load_bias = address_of(found->loop_offset).value - description.loop_start;
  }
  if (found->vm && is_mapped(found->vm_offset)) loaded.vm.emplace(*found->vm).code = address_of(found->vm_offset);
  return loaded;
}

InterpreterFiles::Found InterpreterFiles::look_in(const ElfFile& elf) {
  Found found;
  const RuntimeList runtimes = all_runtimes();
  for (std::size_t index = 0; index < runtimes.size(); ++index) {
    if (std::optional<Interpreter> one = found.interpreter ? std::nullopt : runtimes[index]->find_interpreter(elf)) {
      const std::optional<FileOffset> offset = check(elf, one->name, one->obstacle, {one->description.loop_start});
      if (!offset) continue;
      one->description.file_number = ++file_count_;
      found.interpreter = std::move(one);
      found.loop_offset = *offset;
    } else if (const std::optional<VmFile> vm = found.vm ? std::nullopt : runtimes[index]->find_vm(elf)) {
      const std::optional<FileOffset> offset = check(elf, vm->name, vm->obstacle, vm->code);
      if (!offset) continue;
      found.vm = {*vm, index};
      found.vm_offset = *offset;
    }
  }
  return found;
}

std::optional<FileOffset> InterpreterFiles::check(const ElfFile& elf, std::string_view name, std::string obstacle,
                                                  ElfAddress address) {
  const std::optional<FileOffset> offset = elf.offset_of(address);
  if (!has_walkable_abi(elf)) obstacle = "regprof reads those of x86-64 and arm64 builds only";
  if (obstacle.empty() && !offset) obstacle = "its file is damaged";
  if (obstacle.empty()) return offset;
  diagnostics_.warn(fmt::format("{} ({}) gets native stacks without script frames: {}", name, elf.path(), obstacle));
  return std::nullopt;
}

}  // namespace regprof
