// A ReadyToRun image lists its code in RuntimeFunctions, in address order: each method, and then its exception
// handlers. Two tables lead from methods to that list: a sparse array by MethodDef row, and a hash table of the
// signatures of generic instantiations. Both are read once, to get the way back.

#include "runtimes/dotnet/precompiled/ready_to_run.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "runtimes/dotnet/method_names.h"
#include "runtimes/dotnet/precompiled/signatures.h"

namespace regprof::dotnet {
namespace {

/// An integer of the runtime's NativeFormat, whose first byte has a low bit set for each further byte. A signed one
/// comes back in two's complement.
std::uint32_t read_native(ByteReader& in, bool is_signed = false) {
  std::uint32_t value = in.u8();
  const auto more = static_cast<unsigned>(std::countr_one(value));
  if (more > 4) in.fail();
  if (more >= 4) return in.u32();
  for (unsigned index = 1; index <= more; ++index) value |= std::uint32_t{in.u8()} << (8 * index);
  value >>= more + 1;
  const std::uint32_t sign = is_signed ? 1U << (7 * more + 6) : 0;
  return (value ^ sign) - sign;
}

/// Both tables start with offsets of 1, 2 or 4 bytes, which count from the first of them.
std::uint64_t indexed_offset(ByteReader& in, std::size_t base, std::uint64_t index, unsigned size_shift) {
  in.seek(base + (index << size_shift));
  return base + (size_shift == 0 ? in.u8() : size_shift == 1 ? in.u16() : in.u32());
}

constexpr std::uint32_t kArrayBlockSize = 16;

/// A block of the sparse array is a binary tree over the bits of an index. Moves `in` from its root to the element.
bool descend_to_element(ByteReader& in, std::uint32_t index) {
  for (std::uint32_t bit = kArrayBlockSize / 2; bit != 0; bit /= 2) {
    const std::size_t node = in.offset();
    const std::uint32_t value = read_native(in);
    const bool is_only_element = (value & 3) == 0;
    if (is_only_element) return value >> 2 == index;
    const bool goes_right = (index & bit) != 0;
    if ((value & (goes_right ? 2 : 1)) == 0) return false;
    if (goes_right) in.seek(node + (value >> 2));
  }
  return true;
}

}  // namespace

std::optional<ReadyToRunImage> ReadyToRunImage::parse(Bytes bytes, bool is_x86_64) {
  constexpr std::uint32_t kSignature = 0x525452;
  constexpr std::uint32_t kRuntimeFunctions = 102;
  constexpr std::uint32_t kMethodDefEntryPoints = 103;
  constexpr std::uint32_t kInstanceMethodEntryPoints = 109;
  constexpr std::uint32_t kManifestMetadata = 112;
  constexpr std::uint32_t kHotColdMap = 120;
  const std::optional<PeImage> pe = PeImage::parse(bytes);
  const std::optional<Metadata> metadata = pe ? Metadata::parse(pe->metadata()) : std::nullopt;
  if (!pe || !metadata) return std::nullopt;
  ByteReader header(pe->ready_to_run_header(), std::endian::little);
  if (header.u32() != kSignature) return std::nullopt;

  ReadyToRunImage image(*pe, *metadata);
  const std::pair<unsigned, unsigned> version{header.u16(), header.u16()};
  image.numbers_manifest_ = version >= std::pair(6U, 3U);
  header.skip(4);  // flags
  Bytes methods;
  for (std::uint32_t count = header.u32(); count > 0 && header.ok(); --count) {
    const std::uint32_t type = header.u32();
    const Bytes section = pe->directory(header.bytes(8), 0);
    if (type == kRuntimeFunctions) image.functions_ = section;
    if (type == kMethodDefEntryPoints) methods = section;
    if (type == kInstanceMethodEntryPoints) image.instances_ = section;
    if (type == kManifestMetadata) image.manifest_ = Metadata::parse(section);
    // The cold parts would be taken for handlers of the last method.
    if (type == kHotColdMap && !section.empty()) return std::nullopt;
  }
  image.function_bytes_ = is_x86_64 ? 12 : 8;
  image.entry_points_.resize(image.functions_.size() / image.function_bytes_);
  // A method that is missed would go by the name of the one before, so any fault spoils the whole.
  if (!header.ok() || !image.index_methods(methods) || !image.index_instances()) return std::nullopt;
  return image;
}

bool ReadyToRunImage::add_entry_point(ByteReader& in, EntryPoint entry) {
  const std::uint32_t value = read_native(in);
  const bool has_fixups = (value & 1) != 0;
  const std::uint32_t index = value >> (has_fixups ? 2 : 1);
  if (!in.ok() || index >= entry_points_.size()) return false;
  entry_points_[index] = entry;
  return true;
}

bool ReadyToRunImage::index_methods(Bytes section) {
  ByteReader in(section, std::endian::little);
  const std::uint32_t header = read_native(in);
  const std::size_t base = in.offset();
  for (std::uint32_t index = 0; index < header >> 2 && in.ok(); ++index) {
    in.seek(indexed_offset(in, base, index / kArrayBlockSize, header & 3));
    if (descend_to_element(in, index % kArrayBlockSize) && !add_entry_point(in, {.method_row = index + 1}))
      return false;
  }
  return in.ok();
}

bool ReadyToRunImage::index_instances() {
  if (instances_.empty()) return true;
  ByteReader in(instances_, std::endian::little);
  const std::uint8_t header = in.u8();
  // The buckets follow each other, so their entries can be read as one list.
  const std::uint64_t end = indexed_offset(in, 1, std::uint64_t{1} << std::min(header >> 2, 32), header & 3);
  // Entries could all name one long signature.
  std::size_t budget = 16 * instances_.size();
  for (in.seek(indexed_offset(in, 1, 0, header & 3)); in.ok() && in.offset() < end;) {
    in.skip(1);  // the low byte of its hash
    auto offset = static_cast<std::uint32_t>(in.offset());
    offset += read_native(in, true);
    ByteReader entry(instances_, std::endian::little);
    entry.seek(offset);
    if (!read_method_signature(entry) || entry.offset() - offset > budget) return false;
    budget -= entry.offset() - offset;
    if (!add_entry_point(entry, {.instance_offset = offset})) return false;
  }
  return in.ok();
}

std::uint32_t ReadyToRunImage::function_field(std::size_t index, std::size_t field) const {
  return load<std::uint32_t>(functions_.data() + index * function_bytes_ + 4 * field, std::endian::little);
}

std::uint32_t ReadyToRunImage::function_end(std::size_t index) const {
  const std::uint32_t second = function_field(index, 1);
  if (function_bytes_ == 12) return second;
  // On arm64 it leads to the unwind data, whose first word has the number of instructions.
  constexpr std::uint32_t kLengthMask = (1U << 18) - 1;
  return function_field(index, 0) + 4 * (ByteReader(pe_.at(second), std::endian::little).u32() & kLengthMask);
}

std::optional<ReadyToRunImage::Method> ReadyToRunImage::method_at(std::uint32_t rva,
                                                                  const AssemblyFinder& find_assembly) const {
  const auto indices = std::views::iota(std::size_t{0}, entry_points_.size());
  std::size_t after = *std::ranges::partition_point(indices, [&](auto one) { return function_field(one, 0) <= rva; });
  if (after == 0 || rva >= function_end(after - 1)) return std::nullopt;
  std::size_t first = after - 1;
  while (first > 0 && !entry_points_[first].is_set()) --first;
  while (after < entry_points_.size() && !entry_points_[after].is_set()) ++after;

  Method method{function_field(first, 0), function_end(after - 1)};
  if (rva < method.start || rva >= method.end) return std::nullopt;
  const EntryPoint entry = entry_points_[first];
  method.name = entry.instance_offset != 0 ? instance_name(entry.instance_offset, find_assembly)
                                           : metadata_.method_name(entry.method_row);
  return method;
}

std::string ReadyToRunImage::instance_name(std::uint32_t offset, const AssemblyFinder& find_assembly) const {
  ByteReader in(instances_.subspan(offset), std::endian::little);
  const std::optional<MethodSignature> signature = read_method_signature(in);
  const Metadata* module = signature ? module_numbered(signature->module, find_assembly) : nullptr;
  if (!signature || module == nullptr) return {};
  if (!signature->is_member_ref) return module->method_name(signature->row);
  const Metadata* owners = module_numbered(signature->owner.module, find_assembly);
  if (owners == nullptr) return {};
  return full_method_name(owners->type_name(signature->owner.coded_index), module->member_name(signature->row));
}

/// The numbers run over the assembly itself, its references, the manifest, and the manifest's references.
const Metadata* ReadyToRunImage::module_numbered(std::uint32_t number, const AssemblyFinder& find_assembly) const {
  if (number == 0) return &metadata_;
  if (number <= metadata_.assembly_ref_count()) return find_assembly(metadata_.assembly_ref_name(number));
  if (!manifest_) return nullptr;
  number -= metadata_.assembly_ref_count() + (numbers_manifest_ ? 1 : 0);
  return number == 0 ? &*manifest_ : find_assembly(manifest_->assembly_ref_name(number));
}

}  // namespace regprof::dotnet
