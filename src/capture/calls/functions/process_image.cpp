#include "capture/calls/functions/process_image.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "abi/abi.h"
#include "base/text/text.h"
#include "binary/find/file_finder.h"
#include "binary/find/proc_maps.h"
#include "elf/load_bias.h"

namespace regprof {
namespace {

/// Ends the walk of a list that a faulty program has made circular.
constexpr std::size_t kMostLinkMapEntries = 65536;

}  // namespace

ProcessImage::ProcessImage(std::uint32_t tid, ModuleStore& store)
    : memory_(open(fmt::format("/proc/{}/mem", tid).c_str(), O_RDONLY | O_CLOEXEC)) {
  const std::string maps = read_file(fmt::format("/proc/{}/maps", tid)).value_or("");
  for (const std::string_view line : lines_of(maps)) {
    MmapRecord mapping = parse_maps_line(line).value_or(MmapRecord{.executable = false});
    if (mapping.inode != 0 && line.substr(line.find(' ') + 1).starts_with("rw-p")) {
      writable_.push_back({mapping.range, mapping.offset, mapping.inode});
    }
    if (!mapping.executable) continue;
    mapping.pid = mapping.tid = tid;
    CodeSite& first = mappings_.emplace_back(CodeSite{.address = mapping.range.start, .mapping = mapping.range});
    if (mapping.inode == 0) continue;
    // A file that was deleted since it was first seen is still the same module.
    const bool is_deleted = without_deleted_mark(mapping.path) != mapping.path;
    mapping.path = without_deleted_mark(mapping.path);
    const Module& module = store.module_for(mapping);
    const ElfFile* elf = module.kind() == ModuleKind::file ? module.elf() : nullptr;
    const auto bias = elf != nullptr && elf->abi() ? load_bias(*elf, mapping.range, mapping.offset) : std::nullopt;
    if (is_deleted && elf == nullptr && module.kind() == ModuleKind::file) unreadable_.push_back(&module);
    if (!bias) continue;
    first.module = &module;
    first.offset = mapping.offset;
    first.device = std::uint64_t{mapping.device_major} << 32 | mapping.device_minor;
    first.inode = mapping.inode;
    abi_ = *elf->abi();
    const LoadedModule loaded{&module, *bias};
    if (modules_.empty() || modules_.back() != loaded) modules_.push_back(loaded);
  }
}

std::optional<CodeSite> ProcessImage::site_at(std::uint64_t code_pointer) const {
  const bool is_thumb = abi_ == Abi::arm32 && (code_pointer & 1) != 0;
  const Address address{code_pointer - (is_thumb ? 1 : 0)};
  const auto first =
      std::ranges::find_if(mappings_, [&](const CodeSite& site) { return site.mapping.contains(address); });
  if (first == mappings_.end()) return std::nullopt;
  CodeSite site = *first;
  if (site.module != nullptr) site.offset = site.offset + (address - site.address);
  site.address = address;
  site.abi = abi_;
  site.is_thumb = is_thumb;
  return site;
}

std::optional<std::uint64_t> ProcessImage::read_pointer(Address address) const {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t value = 0;
  const std::uint8_t size = abi_info(abi_).pointer_bytes;
  if (pread(memory_.get(), &value, size, static_cast<off_t>(address.value)) != size) return std::nullopt;
  return value;
}

std::optional<Address> ProcessImage::first_writable_copy(const CodeSite& site, FileOffset offset) const {
  for (const WritableMapping& mapping : writable_) {
    const std::uint64_t distance = offset - mapping.offset;
    if (mapping.inode == site.inode && distance < mapping.range.size()) return mapping.range.start + distance;
  }
  return std::nullopt;
}

std::vector<std::uint64_t> ProcessImage::search_order(Address r_debug) const {
  // r_debug is {version, first entry, ...}, and an entry is {bias, name, dynamic section, next, ...}.
  const std::uint64_t word = abi_info(abi_).pointer_bytes;
  std::vector<std::uint64_t> biases;
  Address entry{read_pointer(r_debug + word).value_or(0)};
  while (const auto bias = biases.size() < kMostLinkMapEntries ? read_pointer(entry) : std::nullopt) {
    biases.push_back(*bias);
    entry = {read_pointer(entry + 3 * word).value_or(0)};
  }
  return biases;
}

}  // namespace regprof
