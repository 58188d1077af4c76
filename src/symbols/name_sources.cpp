#include "symbols/name_sources.h"

#include <fmt/format.h>

#include "elf/elf_file.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// After the key of a file, for the functions that its calls to folded code mean.
constexpr const char* kCalleesSuffix = " callees";

std::string path_key(const Module& module) {
  const std::uint32_t number = module.file_identity().number;
  return number == 0 ? module.path() : fmt::format("{}#{}", module.path(), number);
}

std::string storage_key(const Frame& frame) {
  if (frame.mode == Mode::kernel) return "[kernel]";
  if (is_guest(frame.mode)) return "[guest]";
  // A reader that lacks the image may not know its build id, and a recording has at most these two.
  if (frame.module->kind() == ModuleKind::vdso) return frame.address.value > UINT32_MAX ? "[vdso]" : "[vdso32]";
  const BuildId build_id = frame.module->build_id();
  return build_id.empty() ? path_key(*frame.module) : build_id.hex();
}

const Naming* naming_at(const StoredNames::Code* code, std::uint64_t position) {
  if (code == nullptr) return nullptr;
  const auto entry = code->namings.find(position);
  return entry != code->namings.end() ? &entry->second : nullptr;
}

}  // namespace

CodeOrigin origin_of(const Frame& frame) {
  if (is_guest(frame.mode)) return CodeOrigin::guest;
  if (frame.mode == Mode::kernel) return CodeOrigin::kernel;
  if (frame.module == nullptr) return frame.mode == Mode::user ? CodeOrigin::jit : CodeOrigin::unknown;
  switch (frame.module->kind()) {
    case ModuleKind::file:
    case ModuleKind::vdso: return CodeOrigin::file;
    case ModuleKind::anonymous: return CodeOrigin::jit;
    case ModuleKind::kernel:
    case ModuleKind::kernel_page: break;
  }
  return CodeOrigin::unknown;
}

NameSources::NameSources(const SymbolOptions& options, const RecordingInfo& info, NamePool& pool,
                         Diagnostics& diagnostics)
    : info_(info),
      context_{pool, diagnostics, options.inlines || options.lines},
      host_(
          {.live = options.live, .sysroot = options.sysroot, .kallsyms = options.kallsyms, .vmlinux = options.vmlinux},
          info, context_),
      guest_({.is_guest = true, .kallsyms = options.guest_kallsyms, .vmlinux = options.guest_vmlinux}, info, context_),
      jit_({.live = options.live, .sysroot = options.sysroot}, diagnostics),
      embedded_(info, pool) {}

void NameSources::observe(const Record& record) {
  jit_.observe(record);
  if (const auto* symbol = std::get_if<KernelSymbolRecord>(&record.body)) host_.observe(*symbol);
  if (const auto* mapping = std::get_if<MmapRecord>(&record.body)) {
    embedded_.observe(*mapping);
    if (mapping->mode == Mode::kernel) host_.observe(*mapping);
    if (mapping->mode == Mode::guest_kernel) guest_.observe(*mapping);
  }
}

const StoredNames& NameSources::stored() {
  static const StoredNames none;
  if (info_.stored_names.empty()) return none;
  if (!stored_) {
    try {
      stored_ = StoredNames::decode(info_.stored_names, context_.pool);
    } catch (const Error& error) {
      context_.diagnostics.warn(fmt::format("{}, so names come only from the binaries that are here", error.what()));
      stored_.emplace();
    }
  }
  return *stored_;
}

const StoredNames::Code* NameSources::stored_code(std::string_view key) {
  const auto code = stored().code.find(key);
  return code != stored().code.end() ? &code->second : nullptr;
}

NameSources::KnownFile& NameSources::known_file(const Frame& frame) {
  const auto [entry, is_new] = files_.try_emplace(frame.module);
  KnownFile& file = entry->second;
  if (is_new && !stored().code.empty()) {
    const StoredNames::Code* by_path =
        frame.module->kind() == ModuleKind::file ? stored_code(path_key(*frame.module)) : nullptr;
    // A numbered file had no build id, whatever the one that is at its path now may have.
    if (by_path == nullptr || frame.module->file_identity().number == 0) file.stored = stored_code(storage_key(frame));
    if (file.stored == nullptr) file.stored = by_path;
    file.trusts_only_stored = by_path != nullptr && file.stored == by_path;
  }
  return file;
}

std::optional<ElfAddress> NameSources::elf_address(const Frame& frame) {
  if (const ElfFile* elf = frame.module->elf()) return elf->address_of(frame.lookup_offset());
  const StoredNames::Code* code = known_file(frame).stored;
  if (code == nullptr || !code->address_bias) return std::nullopt;
  return ElfAddress{frame.lookup_offset().value + *code->address_bias};
}

ModuleNames& NameSources::names_of(const Module& module, KnownFile& file) {
  if (!file.names) {
    file.pool = std::make_unique<NamePool>();
    file.names =
        std::make_unique<ModuleNames>(module, NamingContext{*file.pool, context_.diagnostics, context_.reads_dwarf});
  }
  return *file.names;
}

std::optional<Naming> NameSources::folded_callee(const Frame& caller) {
  if (origin_of(caller) != CodeOrigin::file || !caller.is_return_address) return std::nullopt;
  KnownFile& file = known_file(caller);
  const std::string key = (file.trusts_only_stored ? path_key(*caller.module) : storage_key(caller)) + kCalleesSuffix;
  if (const Naming* stored_naming = naming_at(stored_code(key), caller.offset.value)) return *stored_naming;
  return file.trusts_only_stored ? std::nullopt : names_of(*caller.module, file).folded_callee(caller.offset);
}

Naming NameSources::name_in_file(const Frame& frame) {
  KnownFile& file = known_file(frame);
  const Naming* stored_naming = naming_at(file.stored, frame.lookup_offset().value);
  const Detail enough = context_.reads_dwarf ? Detail::inline_chain : Detail::symbol;
  if (stored_naming != nullptr && stored_naming->detail >= enough) return *stored_naming;

  Naming naming;
  if (const std::optional<ElfAddress> address = file.trusts_only_stored ? std::nullopt : elf_address(frame)) {
    ModuleNames& names = names_of(*frame.module, file);
    // A recorder that found the function had the binary too, and so all that a stripped one can tell.
    if (stored_naming != nullptr && stored_naming->bytes_into_function) {
      if (!file.is_richer_than_stripped) file.is_richer_than_stripped = names.is_richer_than_stripped();
      if (!*file.is_richer_than_stripped) return *stored_naming;
    }
    naming = names.name(*address);
  }
  return stored_naming != nullptr && stored_naming->detail >= naming.detail ? *stored_naming : naming;
}

std::optional<Range<FileOffset>> NameSources::range_named_alike(const Frame& frame) {
  if (origin_of(frame) != CodeOrigin::file || !info_.embedded_symbols.empty()) return std::nullopt;
  KnownFile& file = known_file(frame);
  // Stored names are of single addresses.
  const std::optional<ElfAddress> address = file.stored == nullptr ? elf_address(frame) : std::nullopt;
  const auto range = address ? names_of(*frame.module, file).range_named_alike(*address) : std::nullopt;
  if (!range || *address - range->start > frame.lookup_offset().value) return std::nullopt;
  const Range offsets{frame.lookup_offset() - (*address - range->start),
                      frame.lookup_offset() + (range->end - *address)};
  // A damaged symbol's size can reach into another segment.
  return frame.module->elf()->address_of(offsets.end - 1) == range->end - 1 ? std::optional(offsets) : std::nullopt;
}

Naming NameSources::name_in_kernel(const Frame& frame, KernelNames& kernel) {
  if (std::optional<Naming> made = kernel.name_generated_code(frame.lookup_address())) return *made;
  const Naming* stored_naming = naming_at(stored_code(storage_key(frame)), frame.lookup_address().value);
  if (stored_naming != nullptr && !kernel.has_given_files()) return *stored_naming;
  Naming naming = kernel.name(frame);
  return stored_naming != nullptr && naming.detail == Detail::nothing ? *stored_naming : naming;
}

Naming NameSources::name(const Frame& frame) {
  const CodeOrigin origin = origin_of(frame);
  if (origin == CodeOrigin::guest) return name_in_kernel(frame, guest_);
  Naming embedded = embedded_.name(frame);
  if (origin == CodeOrigin::kernel) {
    return embedded.detail != Detail::nothing && !host_.has_given_files() ? embedded : name_in_kernel(frame, host_);
  }
  Naming naming = origin == CodeOrigin::file ? name_in_file(frame) : Naming{};
  return naming.detail < embedded.detail ? embedded : naming;
}

std::unique_ptr<NamePool> NameSources::forget(const Module& module) {
  auto file = files_.extract(&module);
  return file ? std::move(file.mapped().pool) : nullptr;
}

const JitTable& NameSources::jit_table(std::uint32_t pid) {
  const auto table = stored().jit.find(pid);
  return table != stored().jit.end() ? table->second : jit_.table_of(pid);
}

void NameSources::store(const Frame& frame, StoredNames& names) {
  const CodeOrigin origin = origin_of(frame);
  if (origin == CodeOrigin::unknown) return;
  const Naming naming = name(frame);
  if (naming.detail == Detail::nothing && origin != CodeOrigin::file) return;

  const bool keeps_path = origin == CodeOrigin::file && known_file(frame).trusts_only_stored;
  const bool is_unknown = naming.detail == Detail::nothing && !naming.bytes_into_function;
  if (is_unknown && !keeps_path && frame.module->elf() == nullptr) return;
  const std::string key = keeps_path ? path_key(*frame.module) : storage_key(frame);
  if (const std::optional<Naming> callee = folded_callee(frame))
    names.code[key + kCalleesSuffix].namings[frame.offset.value] = *callee;
  StoredNames::Code& code = names.code[key];
  const std::uint64_t position =
      origin == CodeOrigin::file ? frame.lookup_offset().value : frame.lookup_address().value;
  if (origin == CodeOrigin::file) {
    const std::optional<ElfAddress> address = keeps_path ? std::nullopt : elf_address(frame);
    const auto bias = address ? std::optional(address->value - position) : std::nullopt;
    code.address_bias = code.namings.empty() || code.address_bias == bias ? bias : std::nullopt;
  }

  // Files with one key are copies of one build, which differ only in detail.
  Naming& kept = code.namings.try_emplace(position, naming).first->second;
  if (naming.detail > kept.detail) kept = naming;
}

}  // namespace regprof
