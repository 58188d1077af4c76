#include "runtimes/v8/builtins.h"

#include <elf.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "elf/elf_symbols.h"
#include "elf/symbol_table.h"
#include "unwind/cfi/cfi_table.h"

namespace regprof::v8 {
namespace {

constexpr std::uint64_t kBlobAlignment = 4096;
constexpr std::uint64_t kSmallestBlob = 512 << 10;

std::optional<Range<ElfAddress>> blob_by_symbols(const ElfFile& elf) {
  std::optional<ElfAddress> start;
  std::optional<std::uint32_t> size;
  const ElfSymbols symbols(elf, SHT_SYMTAB);
  for (std::size_t index = 0; index < symbols.size() && !(start && size); ++index) {
    const ElfSymbol symbol = symbols[index];
    if (symbol.binding != STB_LOCAL || symbol.type == STT_FUNC) continue;
    const std::string_view name = symbols.name_of(symbol);
    // In Node 18, the shorter name is that of a pointer to it.
    const bool is_start = name == "v8_Default_embedded_blob_code_" || name == "v8_Default_embedded_blob_code_data_";
    if (is_start && elf.is_code({symbol.value})) start = {symbol.value};
    if (name == "v8_Default_embedded_blob_code_size_") size = ByteReader(elf.bytes_at({symbol.value})).u32();
  }
  return start && size ? std::optional(Range{*start, *start + *size}) : std::nullopt;
}

/// In a stripped file, the blob is by far the largest gap between the functions that have unwind tables.
std::optional<Range<ElfAddress>> blob_by_unwind_tables(const ElfFile& elf) {
  const std::optional<ElfRegion> header = elf.segment(PT_GNU_EH_FRAME);
  const std::optional<unwind::CfiTable> table = unwind::CfiTable::eh_frame(elf, abi_info(Abi::x86_64));
  if (!header || !table) return std::nullopt;
  // After three words come pairs of distances from the header: to a function, and to its entry.
  ByteReader in(header->bytes);
  in.skip(12);
  Range<ElfAddress> widest{};
  for (std::optional<ElfAddress> previous; in.remaining() >= 8; in.skip(4)) {
    const ElfAddress start = header->address + static_cast<std::uint64_t>(std::int64_t{in.read<std::int32_t>()});
    if (previous && start > *previous && start - *previous > widest.size()) widest = {*previous, start};
    previous = start;
  }
  const std::optional<Range<ElfAddress>> before = table->function_range(widest.start);
  if (!before) return std::nullopt;
  const ElfAddress start{(before->end.value + kBlobAlignment - 1) & ~(kBlobAlignment - 1)};
  return start < widest.end ? std::optional(Range{start, widest.end}) : std::nullopt;
}

}  // namespace

std::optional<Range<ElfAddress>> find_builtins(const ElfFile& elf) {
  std::optional<Range<ElfAddress>> blob = blob_by_symbols(elf);
  if (!blob) blob = blob_by_unwind_tables(elf);
  if (!blob || blob->size() < kSmallestBlob || elf.bytes_at(blob->start).size() < blob->size()) return std::nullopt;
  return blob;
}

Builtins::Builtins(const VmProcess& process, Range<ElfAddress> blob)
    : memory_(process.memory),
      blob_(blob),
      loaded_{{blob.start.value + process.load_bias}, {blob.end.value + process.load_bias}},
      file_(loaded_),
      file_offset_(process.elf.offset_of(blob.start).value_or(FileOffset{})),
      file_size_(process.elf.bytes().size()),
      build_id_(process.elf.build_id()) {
  for (const ElfSegment& segment : process.elf.loadable_segments()) {
    const Address start{segment.address.value + process.load_bias};
    file_ = {std::min(file_.start, start), std::max(file_.end, start + segment.in_file.size())};
  }
  std::ranges::copy(process.elf.bytes_at(blob.start).subspan(blob.size() / 2, excerpt_.size()), excerpt_.begin());
}

bool Builtins::is_own_file(const Module& module) {
  const auto [known, is_new] = is_own_file_.try_emplace(module.id());
  if (is_new) {
    const ElfFile* elf = module.elf();
    known->second = elf != nullptr && elf->bytes().size() == file_size_ && elf->build_id() == build_id_;
  }
  return known->second;
}

bool Builtins::is_generated(Address address, const Module* module) {
  // With --use-largepages, node moves its own code into memory that no file backs.
  if (file_.contains(address)) return loaded_.contains(address);
  if (module == nullptr) return false;
  return module->kind() == ModuleKind::anonymous || (module->kind() == ModuleKind::file && is_own_file(*module));
}

/// None if the memory cannot be read.
std::optional<bool> Builtins::starts_copy(Address start) const {
  const auto found = memory_.get<decltype(excerpt_)>(start + blob_.size() / 2);
  return found ? std::optional(*found == excerpt_) : std::nullopt;
}

std::optional<std::uint64_t> Builtins::offset_of(const Frame& frame, std::uint64_t time_ns) {
  if (loaded_.contains(frame.address)) return frame.address - loaded_.start;
  if (frame.module != nullptr && frame.module->kind() == ModuleKind::file) return frame.offset - file_offset_;
  const auto copy =
      std::ranges::find_if(copies_, [&](const Copy& known) { return frame.address - known.start < blob_.size(); });
  if (copy == copies_.end()) return std::nullopt;
  // A worker's copy goes when the worker ends.
  constexpr std::uint64_t kCheckEveryNs = 5'000'000;
  if (time_ns > copy->checked_ns + kCheckEveryNs) {
    copy->checked_ns = time_ns;
    if (starts_copy(copy->start) == false) {
      copies_.erase(copy);
      return std::nullopt;
    }
  }
  return frame.address - copy->start;
}

std::optional<std::uint64_t> Builtins::find_copy(Address address, const AddressSpace& space, std::uint64_t time_ns) {
  constexpr std::size_t kMostCopies = 256;
  const Bytes blob = bytes(space);
  const auto here = memory_.get<std::array<std::byte, 16>>(address);
  if (!here) return std::nullopt;
  for (std::uint64_t offset = address.value % kBlobAlignment; offset + here->size() <= blob.size();
       offset += kBlobAlignment) {
    if (!std::ranges::equal(*here, blob.subspan(offset, here->size())) || starts_copy(address - offset) != true)
      continue;
    if (copies_.size() == kMostCopies) copies_.erase(copies_.begin());
    copies_.push_back({address - offset, time_ns});
    return offset;
  }
  return std::nullopt;
}

const Module* Builtins::module_in(const AddressSpace& space) const {
  const Mapping* mapping = space.find(loaded_.start);
  return mapping != nullptr ? mapping->module : nullptr;
}

Bytes Builtins::bytes(const AddressSpace& space) {
  const Module* module = module_in(space);
  const ElfFile* elf = module != nullptr ? module->elf() : nullptr;
  const Bytes rest = elf != nullptr ? elf->bytes_at(blob_.start) : Bytes();
  if (rest.size() >= blob_.size()) return rest.first(blob_.size());
  if (read_from_memory_.empty() && starts_copy(loaded_.start) == true)
    read_from_memory_ = memory_.copy(loaded_.start, blob_.size());
  return read_from_memory_;
}

std::string_view Builtins::name_at(std::uint64_t offset, const AddressSpace& space) const {
  const Module* module = module_in(space);
  const Symbol* symbol = module != nullptr ? module->symbols().find(blob_.start + offset) : nullptr;
  return symbol != nullptr ? symbol->name : std::string_view();
}

}  // namespace regprof::v8
