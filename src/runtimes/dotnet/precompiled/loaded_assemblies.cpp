#include "runtimes/dotnet/precompiled/loaded_assemblies.h"

#include <fmt/format.h>

#include <algorithm>

namespace regprof::dotnet {
namespace {

std::string_view as_when_opened(std::string_view path) {
  constexpr std::string_view kMark = " (deleted)";
  return path.substr(0, path.size() - (path.ends_with(kMark) ? kMark.size() : 0));
}

/// Where the assembly that holds `offset` starts. A single-file program has them behind its own code.
std::optional<std::uint64_t> start_of_assembly(Bytes file, FileOffset offset) {
  constexpr std::uint64_t kAlignment = 16;
  if (text_of(file).starts_with("MZ")) return 0;
  for (std::uint64_t start = offset.value / kAlignment * kAlignment; start != 0 && start < file.size();
       start -= kAlignment) {
    const std::optional<PeImage> image = PeImage::parse(file.subspan(start));
    if (image && image->rva_of(offset.value - start)) return start;
  }
  return std::nullopt;
}

}  // namespace

LoadedAssemblies::Found LoadedAssemblies::find(const Mapping& mapping, Address address) {
  const Assembly* assembly = assembly_at(mapping, address);
  if (assembly == nullptr) return {};
  const std::optional<std::uint32_t> rva =
      assembly->image.pe().rva_of(mapping.offset_in_mapped_file(address).value - assembly->start);
  if (!rva) return {};
  std::optional<ReadyToRunImage::Method> method =
      assembly->image.method_at(*rva, [this](std::string_view name) { return metadata_of(name); });
  if (!method) return {.is_readable = true};
  return {true, Method{{address - (*rva - method->start), address + (method->end - *rva)}, std::move(method->name)}};
}

Bytes LoadedAssemblies::code_at(const Mapping& mapping, Address address) {
  const Assembly* assembly = assembly_at(mapping, address);
  const Bytes file = assembly != nullptr ? assembly->file.bytes() : Bytes{};
  return file.subspan(std::min<std::uint64_t>(mapping.offset_in_mapped_file(address).value, file.size()));
}

const LoadedAssemblies::Assembly* LoadedAssemblies::assembly_at(const Mapping& mapping, Address address) {
  const auto [entry, is_new] = by_mapping_.try_emplace({mapping.module->id(), mapping.offset_in_mapped_file({})});
  if (is_new) entry->second = load(mapping, address);
  return entry->second.get();
}

std::unique_ptr<LoadedAssemblies::Assembly> LoadedAssemblies::load(const Mapping& mapping, Address address) {
  const std::string& path = mapping.module->path();
  std::vector<FileDescriptor> files = open_candidates(path);
  if (files.empty()) files.push_back(process_.open_by_path(path));
  const FileOffset offset = mapping.offset_in_mapped_file(address);
  for (const FileDescriptor& file : files) {
    std::unique_ptr<Assembly> assembly = parse(file, offset);
    if (assembly && is_in_memory(*assembly, offset, address)) return assembly;
  }
  return nullptr;
}

std::unique_ptr<LoadedAssemblies::Assembly> LoadedAssemblies::parse(const FileDescriptor& file,
                                                                    FileOffset offset) const {
  std::optional<MappedFile> mapped = MappedFile::map(file.get());
  const std::optional<std::uint64_t> start = mapped ? start_of_assembly(mapped->bytes(), offset) : std::nullopt;
  if (!mapped || !start) return nullptr;
  std::optional<ReadyToRunImage> image = ReadyToRunImage::parse(mapped->bytes().subspan(*start), is_x86_64_);
  return image ? std::make_unique<Assembly>(Assembly{std::move(*mapped), *start, std::move(*image)}) : nullptr;
}

/// Memory that cannot be read says nothing against it.
bool LoadedAssemblies::is_in_memory(const Assembly& assembly, FileOffset offset, Address address) const {
  constexpr std::size_t kComparedBytes = 64;
  const Bytes file = assembly.file.bytes();
  if (offset.value >= file.size()) return false;
  const ByteBuffer loaded = memory_.copy(address, std::min<std::size_t>(kComparedBytes, file.size() - offset.value));
  return std::ranges::equal(loaded, file.subspan(offset.value, loaded.size()));
}

std::vector<FileDescriptor> LoadedAssemblies::open_candidates(const std::string& path) {
  std::vector<FileDescriptor> files;
  const auto open_known = [&] {
    for (const ProcessFolder::OpenFile& open : open_files_) {
      if (!as_when_opened(open.path).ends_with(as_when_opened(path))) continue;
      if (FileDescriptor file = process_.reopen(open)) files.push_back(std::move(file));
    }
  };
  open_known();
  if (!files.empty()) return files;
  open_files_ = process_.open_files();
  std::erase_if(open_files_, [](const ProcessFolder::OpenFile& open) { return !open.path.starts_with('/'); });
  open_known();
  return files;
}

const Metadata* LoadedAssemblies::metadata_of(std::string_view name) {
  const auto [entry, is_new] = by_name_.try_emplace(std::string(name));
  if (is_new) {
    const std::vector<FileDescriptor> files = open_candidates(fmt::format("/{}.dll", name));
    // Of two assemblies of one name, nothing tells which is meant.
    if (files.size() == 1) entry->second = parse(files.front(), {});
  }
  return entry->second ? &entry->second->image.metadata() : nullptr;
}

}  // namespace regprof::dotnet
