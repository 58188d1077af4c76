#include "process/copied_text.h"

#include <elf.h>

#include <algorithm>

#include "base/text/text.h"
#include "binary/find/live_files.h"
#include "binary/find/proc_maps.h"
#include "binary/find/process_memory.h"

namespace regprof {
namespace {

std::optional<Mapping> part_within(const Mapping& mapping, Range<Address> range) {
  const Range<Address> part{std::max(mapping.range.start, range.start), std::min(mapping.range.end, range.end)};
  return part.start < part.end ? std::optional(Mapping{part, mapping.offset_of(part.start), mapping.module})
                               : std::nullopt;
}

/// A packer's stub overwrites itself with other code, and has no unwind tables. libc can be run, but has a name.
bool is_ordinary_program(const Module& module) {
  const ElfFile& elf = *module.elf();
  const bool is_program = elf.type() == ET_EXEC ||
                          (elf.segment(PT_INTERP) && base_name(module.path()).find(".so") == std::string_view::npos);
  return is_program && elf.find_section(".eh_frame") != nullptr;
}

/// The code of `neighbour`'s file, at the addresses that follow from where its other part is mapped.
void add_text_beside(const MmapRecord& neighbour, const MmapRecord& copy, ModuleStore& modules,
                     std::vector<Mapping>& found) {
  const Module& module = modules.module_for(neighbour);
  if (module.kind() != ModuleKind::file || module.elf() == nullptr) return;
  const std::vector<ElfSegment> segments = module.elf()->loadable_segments();
  // A page of the file can belong to two segments, so each is tried.
  for (const ElfSegment& mapped : segments) {
    if (mapped.in_file.end <= neighbour.offset || neighbour.offset + neighbour.range.size() <= mapped.in_file.start)
      continue;
    const std::uint64_t bias =
        neighbour.range.start.value + (mapped.in_file.start - neighbour.offset) - mapped.address.value;
    for (const ElfSegment& code : segments) {
      const Address start{code.address.value + bias};
      const auto part =
          code.is_code ? part_within({{start, start + code.in_file.size()}, code.in_file.start, &module}, copy.range)
                       : std::nullopt;
      if (part && holds_copy_of(copy.pid, part->range, *module.elf(), part->offset) == true) found.push_back(*part);
    }
  }
}

}  // namespace

bool may_hold_copied_text(const MmapRecord& mapping) {
  const std::string_view path = mapping.path;
  const bool has_no_code_file = path.starts_with("//anon") || path.starts_with("[anon") ||
                                path.starts_with("/anon_hugepage") || path.starts_with("/memfd:") ||
                                path.find("libhugetlbfs.tmp") != std::string_view::npos;
  return mapping.executable && mapping.mode == Mode::user && has_no_code_file;
}

std::vector<Mapping> text_still_under(const MmapRecord& mapping, const AddressSpace& before, bool is_live) {
  std::vector<Mapping> found;
  const AddressSpace::Mappings& all = before.mappings();
  const auto first = all.upper_bound(mapping.range.start.value);
  for (auto covered = first; covered != all.end() && covered->range.start < mapping.range.end; ++covered) {
    const Module& module = *covered->module;
    const std::optional<Mapping> part = part_within(*covered, mapping.range);
    if (!part || module.kind() != ModuleKind::file || module.elf() == nullptr) continue;
    const std::optional<bool> is_copy =
        is_live ? holds_copy_of(mapping.pid, part->range, *module.elf(), part->offset) : std::nullopt;
    if (is_copy.value_or(is_ordinary_program(module))) found.push_back(*part);
  }
  return found;
}

std::vector<Mapping> text_copied_earlier(const MmapRecord& mapping, ModuleStore& modules) {
  // Linkers align the segments of such a program to a huge page, which leaves gaps between them.
  constexpr std::uint64_t kWidestGap = 4 << 20;
  const std::string maps = read_file(live_task_folder(mapping.pid) + "/maps").value_or("");
  std::optional<MmapRecord> below;
  std::optional<MmapRecord> above;
  for (const std::string_view line : split(maps, '\n')) {
    std::optional<MmapRecord> other = parse_maps_line(line);
    if (!other || other->inode == 0 || other->range.start == mapping.range.start) continue;
    other->pid = other->tid = mapping.pid;
    if (mapping.range.start - other->range.end <= kWidestGap) below = other;
    if (!above && other->range.start - mapping.range.end <= kWidestGap) above = other;
  }
  std::vector<Mapping> found;
  for (const std::optional<MmapRecord>& neighbour : {below, above}) {
    if (neighbour && found.empty()) add_text_beside(*neighbour, mapping, modules, found);
  }
  return found;
}

}  // namespace regprof
