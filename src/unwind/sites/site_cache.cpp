#include "unwind/sites/site_cache.h"

#include <absl/container/flat_hash_map.h>

#include <utility>

#include "unwind/exception_landing.h"
#include "unwind/sites/module_sites.h"

namespace regprof::unwind {
namespace {

/// The three calls of x86-64's vsyscall page are emulated, and return as a leaf function does.
const Step& vsyscall_step() {
  static const Step step = entry_step(abi_info(Abi::x86_64));
  return step;
}

std::uint64_t key_of(CodePosition position, bool at_call) { return position << 1 | (at_call ? 1U : 0U); }

Site site_without_elf(const Module& module, Abi abi) {
  using enum Site::Method;
  const Site signal_or_leaf{
      .method = signal_or_link_register, .end = StackEnd::missing_binary, .origin = Site::Origin::planted};
  switch (module.kind()) {
    case ModuleKind::anonymous: return {.method = frame_pointer};
    case ModuleKind::vdso:
      return abi_info(abi).link_register ? signal_or_leaf : Site::stopping(StackEnd::missing_binary);
    case ModuleKind::kernel_page:
      if (abi == Abi::arm32 && module.path() != "[uprobes]") return signal_or_leaf;
      if (abi == Abi::x86_64 && module.path() == "[vsyscall]") return {.step = &vsyscall_step(), .method = step};
      return Site::stopping(StackEnd::no_unwind_info);
    default: return Site::stopping(module.elf() != nullptr ? StackEnd::no_unwind_info : StackEnd::missing_binary);
  }
}

void note_fixed_frame(Site& site, const AbiInfo& abi) {
  if (site.method != Site::Method::step) return;
  const Step& step = *site.step;
  const Register base = step.cfa.source == abi.frame_pointer ? abi.frame_pointer : abi.sp;
  const bool is_fixed = step.via == Via::cfi && !step.interrupts_caller && step.only_saves() &&
                        step.cfa == Rule::register_plus(base, step.cfa.operand) &&
                        step.return_address.kind == Rule::Kind::saved && (step.targets() & bit_of(abi.sp)) == 0;
  const std::int32_t slot = step.cfa.operand + step.return_address.operand;
  if (!is_fixed || may_land_in_handler(&step) || !std::in_range<std::uint16_t>(step.cfa.operand) ||
      !std::in_range<std::uint16_t>(slot)) {
    return;
  }
  site.is_based_on_frame_pointer = base != abi.sp;
  site.frame_bytes = static_cast<std::uint16_t>(step.cfa.operand);
  site.return_slot = static_cast<std::uint16_t>(slot);
}

}  // namespace

struct SiteCache::Modules {
  struct Known {
    /// Both are null unless the module has a file that can be unwound.
    std::unique_ptr<UnwindTables> tables;
    std::unique_ptr<ModuleSites> source;
    /// Both by `key_of`.
    absl::flat_hash_map<std::uint64_t, Site> sites;
    absl::flat_hash_map<std::uint64_t, const Step*> steps_by_code;
  };

  Known& of(const Module& module) {
    const auto [entry, is_new] = known.try_emplace(&module);
    Known& found = entry->second;
    if (is_new) found.tables = UnwindTables::of(module, runtimes);
    if (is_new && found.tables) found.source = std::make_unique<ModuleSites>(module, *found.tables);
    return found;
  }

  std::span<const RuntimeRules* const> runtimes;
  absl::flat_hash_map<const Module*, Known> known;
};

SiteCache::SiteCache(std::span<const RuntimeRules* const> runtimes)
    : entries_(std::size_t{1} << kIndexBits), modules_(std::make_unique<Modules>()) {
  modules_->runtimes = runtimes;
}
SiteCache::~SiteCache() = default;

MappedSite SiteCache::look_up(const AddressSpace& space, Abi abi, Address address, bool at_call) {
  const std::uint64_t thumb_bit = abi == Abi::arm32 ? address.value & 1 : 0;
  const Address plain = address - thumb_bit;
  const Mapping* mapping = space.find(plain);
  // The last instruction of a mapping can be a call.
  if (mapping == nullptr && at_call) mapping = space.find(plain - 1);
  if (mapping == nullptr || mapping->module == nullptr) {
    return {.site = Site::stopping(StackEnd::no_unwind_info, Site::Origin::none)};
  }

  const Module& module = *mapping->module;
  const FileOffset offset = mapping->offset_of(plain);
  Modules::Known& known = modules_->of(module);
  if (!known.source || known.source->abi().abi != abi) return {site_without_elf(module, abi), &module, offset};

  const CodePosition position = offset.value | (at_call ? thumb_bit : 0);
  // The table's control bytes, its slot and the code are all seldom in the CPU's cache, so wait for them at once.
  known.sites.prefetch(key_of(position, at_call));
  known.source->prefetch_code(position);
  const auto [entry, is_new] = known.sites.try_emplace(key_of(position, at_call));
  Site& site = entry->second;
  if (is_new) {
    site = known.source->describe(position, at_call);
    if (at_call) note_fixed_frame(site, known.source->abi());
  }
  return {site, &module, offset, true};
}

const Step* SiteCache::step_by_code(const Module& module, CodePosition position, bool at_call) {
  Modules::Known& known = modules_->of(module);
  const auto [entry, is_new] = known.steps_by_code.try_emplace(key_of(position, at_call));
  if (is_new && known.source) entry->second = known.source->step_by_code(position, at_call);
  return entry->second;
}

std::optional<Range<FileOffset>> SiteCache::function_range(const Module& module, FileOffset offset) {
  UnwindTables* tables = modules_->of(module).tables.get();
  return tables != nullptr ? tables->function_range(offset) : std::nullopt;
}

FileRules* SiteCache::runtime_rules(const Module& module) {
  const UnwindTables* tables = modules_->of(module).tables.get();
  return tables != nullptr ? tables->runtime() : nullptr;
}

// The direct-mapped table may keep its entries: their tags are those of address spaces that are gone.
void SiteCache::forget(const Module& module) { modules_->known.erase(&module); }

}  // namespace regprof::unwind
