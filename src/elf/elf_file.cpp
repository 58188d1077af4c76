#include "elf/elf_file.h"

#include <gelf.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "abi/abi.h"
#include "base/byte_reader.h"
#include "base/os/mapped_file.h"
#include "elf/decompress.h"
#include "elf/elf_notes.h"

namespace regprof {
namespace {

/// ELFCOMPRESS_ZSTD. Older versions of <elf.h> and libelf do not have it.
constexpr std::uint32_t kZstdSection = 2;
constexpr std::size_t kLongestSectionName = 256;

Bytes file_part(Bytes file, std::uint64_t offset, std::uint64_t size) {
  if (offset > file.size()) return {};
  return file.subspan(offset, std::min(size, file.size() - offset));
}

std::optional<ByteBuffer> inflate_section(const ElfSection& section, bool is_64_bit, std::endian order) {
  if ((section.flags & SHF_COMPRESSED) == 0) {
    ByteReader reader(section.stored, std::endian::big);
    if (text_of(reader.bytes(4)) != "ZLIB") return std::nullopt;
    const std::uint64_t size = reader.u64();
    return decompress_zlib(reader.rest(), std::min(size, limits::kSectionBytes));
  }
  ByteReader reader(section.stored, order);
  const std::uint32_t method = reader.u32();
  if (is_64_bit) reader.skip(4);
  const std::uint64_t size = is_64_bit ? reader.u64() : reader.u32();
  reader.skip(is_64_bit ? 8 : 4);
  if (size > limits::kSectionBytes) return std::nullopt;
  if (method == ELFCOMPRESS_ZLIB) return decompress_zlib(reader.rest(), size);
  if (method == kZstdSection) return decompress_zstd(reader.rest(), size);
  return std::nullopt;
}

}  // namespace

struct ElfFile::State {
  std::string path;
  std::optional<MappedFile> mapping;
  ByteBuffer image;
  Bytes bytes;

  GElf_Ehdr header{};
  /// The executable ones first.
  std::vector<GElf_Phdr> segments;
  std::vector<ElfSection> sections;
  BuildId build_id;
  Bytes build_id_in_file;
  /// Copies of the file's first and last bytes, which hold its headers. `is_intact` compares them to notice an
  /// overwrite.
  std::string first_bytes;
  std::string last_bytes;

  std::mutex mutex;
  std::map<const ElfSection*, std::optional<ByteBuffer>> inflated;

  [[nodiscard]] std::endian order() const {
    return header.e_ident[EI_DATA] == ELFDATA2MSB ? std::endian::big : std::endian::little;
  }

  void read_segments(Elf* elf) {
    std::size_t count = 0;
    if (elf_getphdrnum(elf, &count) != 0) return;
    GElf_Phdr segment;
    for (std::size_t i = 0; i < count && gelf_getphdr(elf, static_cast<int>(i), &segment) != nullptr; ++i) {
      segments.push_back(segment);
    }
    std::partition(segments.begin(), segments.end(), [](const GElf_Phdr& s) { return (s.p_flags & PF_X) != 0; });
  }

  void read_sections(Elf* elf) {
    std::size_t count = 0;
    std::size_t names_index = 0;
    GElf_Shdr section;
    if (elf_getshdrnum(elf, &count) != 0 || elf_getshdrstrndx(elf, &names_index) != 0) return;
    if (gelf_getshdr(elf_getscn(elf, names_index), &section) == nullptr) return;
    const Bytes names = file_part(bytes, section.sh_offset, section.sh_size);
    for (std::size_t i = 0; i < count && gelf_getshdr(elf_getscn(elf, i), &section) != nullptr; ++i) {
      sections.push_back({
          .name = std::string(ByteReader(file_part(names, section.sh_name, kLongestSectionName)).c_string()),
          .type = section.sh_type,
          .link = section.sh_link,
          .flags = section.sh_flags,
          .range = {{section.sh_addr}, {section.sh_addr + section.sh_size}},
          .stored = section.sh_type == SHT_NOBITS ? Bytes{} : file_part(bytes, section.sh_offset, section.sh_size),
      });
    }
  }

  /// Sections are searched before segments, because a debug file's segments describe the binary that it was split from.
  [[nodiscard]] Bytes find_build_id() const {
    for (const ElfSection& section : sections) {
      if (section.type != SHT_NOTE) continue;
      if (const Bytes id = find_build_id_note(section.stored, order()); !id.empty()) return id;
    }
    for (const GElf_Phdr& segment : segments) {
      if (segment.p_type != PT_NOTE) continue;
      const Bytes notes = file_part(bytes, segment.p_offset, segment.p_filesz);
      if (const Bytes id = find_build_id_note(notes, order(), segment.p_align == 8 ? 8 : 4); !id.empty()) return id;
    }
    return {};
  }

  [[nodiscard]] const GElf_Phdr* segment_at(ElfAddress address) const {
    for (const GElf_Phdr& segment : segments) {
      if (segment.p_type == PT_LOAD && address.value - segment.p_vaddr < segment.p_filesz) return &segment;
    }
    return nullptr;
  }
};

std::unique_ptr<ElfFile> ElfFile::open(FileDescriptor file, std::string path, std::uint64_t start) {
  auto state = std::make_unique<State>();
  state->path = std::move(path);
  state->mapping = MappedFile::map(file.get());
  if (!state->mapping) return nullptr;
  state->bytes = file_part(state->mapping->bytes(), start, UINT64_MAX);
  return parse(std::move(state));
}

std::unique_ptr<ElfFile> ElfFile::open(const std::string& path, const std::string& root) {
  FileDescriptor file = open_regular_file(path, root);
  return file ? open(std::move(file), path) : nullptr;
}

std::unique_ptr<ElfFile> ElfFile::from_image(ByteBuffer image, std::string path) {
  auto state = std::make_unique<State>();
  state->path = std::move(path);
  state->image = std::move(image);
  state->bytes = state->image;
  return parse(std::move(state));
}

// libelf is not thread-safe, so it is used only here, and the headers are copied out of it.
std::unique_ptr<ElfFile> ElfFile::parse(std::unique_ptr<State> state) {
  static const bool has_libelf = elf_version(EV_CURRENT) != EV_NONE;
  const std::string_view text = text_of(state->bytes);
  if (!has_libelf || !text.starts_with(ELFMAG)) return nullptr;
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_memory(const_cast<char*>(text.data()), text.size()), elf_end);
  if (!elf || gelf_getehdr(elf.get(), &state->header) == nullptr) return nullptr;
  state->read_segments(elf.get());
  state->read_sections(elf.get());
  state->build_id_in_file = state->find_build_id();
  state->build_id = BuildId(state->build_id_in_file);
  const std::size_t witness_size = std::min<std::size_t>(text.size(), 512);
  state->first_bytes = text.substr(0, witness_size);
  state->last_bytes = text.substr(text.size() - witness_size);
  return std::unique_ptr<ElfFile>(new ElfFile(std::move(state)));
}

ElfFile::ElfFile(std::unique_ptr<State> state) : state_(std::move(state)) {}
ElfFile::~ElfFile() = default;

const std::string& ElfFile::path() const { return state_->path; }
Bytes ElfFile::bytes() const { return state_->bytes; }
const BuildId& ElfFile::build_id() const { return state_->build_id; }
std::optional<Abi> ElfFile::abi() const { return abi_of_elf_machine(machine()); }
std::endian ElfFile::byte_order() const { return state_->order(); }
ElfAddress ElfFile::entry() const { return {state_->header.e_entry}; }
bool ElfFile::is_64_bit() const { return state_->header.e_ident[EI_CLASS] == ELFCLASS64; }
std::uint16_t ElfFile::type() const { return state_->header.e_type; }
std::uint16_t ElfFile::machine() const { return state_->header.e_machine; }
std::span<const ElfSection> ElfFile::sections() const { return state_->sections; }

bool ElfFile::is_intact() const {
  const std::string_view text = text_of(bytes());
  return text.starts_with(state_->first_bytes) && text.ends_with(state_->last_bytes) &&
         BuildId(state_->build_id_in_file) == build_id();
}

std::optional<ElfAddress> ElfFile::address_of(FileOffset offset) const {
  for (const GElf_Phdr& segment : state_->segments) {
    const std::uint64_t distance = offset.value - segment.p_offset;
    if (segment.p_type == PT_LOAD && distance < segment.p_filesz) return ElfAddress{segment.p_vaddr + distance};
  }
  return std::nullopt;
}

std::optional<FileOffset> ElfFile::offset_of(ElfAddress address) const {
  const GElf_Phdr* segment = state_->segment_at(address);
  if (segment == nullptr) return std::nullopt;
  return FileOffset{segment->p_offset + (address.value - segment->p_vaddr)};
}

Bytes ElfFile::bytes_at(ElfAddress address) const {
  const GElf_Phdr* segment = state_->segment_at(address);
  if (segment == nullptr) return {};
  const std::uint64_t distance = address.value - segment->p_vaddr;
  return file_part(bytes(), segment->p_offset + distance, segment->p_filesz - distance);
}

bool ElfFile::is_code(ElfAddress address) const {
  return std::ranges::any_of(state_->segments, [&](const GElf_Phdr& segment) {
    return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
           address.value - segment.p_vaddr < segment.p_memsz;
  });
}

const ElfSection* ElfFile::find_section(std::string_view name) const {
  for (const ElfSection& section : state_->sections) {
    if (section.name == name && !section.stored.empty()) return &section;
  }
  return name.starts_with(".debug_") ? find_section(".z" + std::string(name.substr(1))) : nullptr;
}

std::optional<ElfRegion> ElfFile::section(std::string_view name) const {
  const ElfSection* found = find_section(name);
  if (found == nullptr) return std::nullopt;
  if ((found->flags & SHF_COMPRESSED) == 0 && !found->name.starts_with(".zdebug_")) {
    return ElfRegion{found->range.start, found->stored};
  }
  const std::lock_guard lock(state_->mutex);
  const auto [entry, is_new] = state_->inflated.try_emplace(found);
  if (is_new) entry->second = inflate_section(*found, is_64_bit(), byte_order());
  if (!entry->second) return std::nullopt;
  return ElfRegion{found->range.start, *entry->second};
}

std::optional<ElfRegion> ElfFile::segment(std::uint32_t type) const {
  for (const GElf_Phdr& found : state_->segments) {
    if (found.p_type == type) return ElfRegion{{found.p_vaddr}, file_part(bytes(), found.p_offset, found.p_filesz)};
  }
  return std::nullopt;
}

std::vector<ElfSegment> ElfFile::loadable_segments() const {
  std::vector<ElfSegment> loads;
  for (const GElf_Phdr& segment : state_->segments) {
    if (segment.p_type != PT_LOAD) continue;
    loads.push_back({{segment.p_vaddr},
                     {{segment.p_offset}, {segment.p_offset + segment.p_filesz}},
                     (segment.p_flags & PF_X) != 0});
  }
  return loads;
}

}  // namespace regprof
