#include "elf/symbol_table.h"

#include <elf.h>

#include <algorithm>
#include <tuple>

#include "elf/decompress.h"
#include "elf/elf_symbols.h"
#include "elf/plt.h"

namespace regprof {
namespace {

/// Lower is better: malloc before __libc_malloc, free before cfree, and either before a hidden __GI_ alias.
auto alias_rank(const Symbol& symbol) {
  return std::tuple(!symbol.has_size, bool{symbol.is_old_version}, bool{symbol.is_ifunc}, bool{symbol.is_local},
                    symbol.name.find_first_not_of('_'), symbol.name.size(), symbol.name);
}

std::optional<ArmContent> arm_mapping_symbol(std::string_view name) {
  if (name.starts_with("$a")) return ArmContent::arm;
  if (name.starts_with("$t")) return ArmContent::thumb;
  if (name.starts_with("$d")) return ArmContent::data;
  return std::nullopt;
}

/// Local labels of assemblers, and mold's own symbols for PLT stubs, which are named "name@plt" here instead.
bool is_tool_label(std::string_view name) {
  return name.empty() || name.starts_with('$') || name.starts_with(".L") || name.ends_with("$plt") ||
         name.ends_with("$pltgot");
}

/// The end of the symbol's section, which bounds a symbol that has no size. None if the symbol is not in code.
std::optional<ElfAddress> end_of_code(const ElfFile& elf, const ElfSymbol& symbol, ElfAddress start) {
  if (symbol.section == SHN_UNDEF) return std::nullopt;
  if (symbol.section >= elf.sections().size()) {
    if (symbol.type == STT_NOTYPE || !elf.is_code(start)) return std::nullopt;
    return start + std::max<std::uint64_t>(symbol.size, 1);
  }
  const ElfSection& section = elf.sections()[symbol.section];
  if ((section.flags & SHF_EXECINSTR) == 0 || !section.range.contains(start)) return std::nullopt;
  // Every section of a kernel module starts at zero.
  if (elf.type() == ET_REL && section.name != ".text") return std::nullopt;
  return section.range.end;
}

/// Whether the last instruction before `address`, padding aside, is a return.
bool follows_return(const ElfFile& elf, ElfAddress address) {
  constexpr std::uint64_t kMostPadding = 64;
  const std::uint64_t end = elf.offset_of(address).value_or(FileOffset{}).value;
  if (end < kMostPadding || end > elf.bytes().size()) return true;
  const std::string_view code = text_of(elf.bytes().subspan(end - kMostPadding, kMostPadding));
  using namespace std::string_view_literals;
  if (elf.machine() == EM_AARCH64) {
    std::string_view rest = code;
    while (rest.ends_with("\x1f\x20\x03\xd5") || rest.ends_with("\0\0\0\0"sv)) rest.remove_suffix(4);
    return rest.ends_with("\xc0\x03\x5f\xd6");
  }
  if (elf.machine() != EM_X86_64 && elf.machine() != EM_386) return true;
  // The bytes that int3 and the nops of every length are made of.
  const std::size_t last = code.find_last_not_of("\x90\xcc\x66\x2e\x0f\x1f\x40\x44\x80\x84\0"sv);
  return last == std::string_view::npos || code[last] == '\xc3';
}

bool is_label_in(const Symbol& symbol, const Symbol& function, const ElfFile* code) {
  if (!symbol.is_local || symbol.has_size || function.has_size || !function.range.contains(symbol.range.start))
    return false;
  // NASM calls a function's labels "FUNCTION.LABEL". A macro's are "..@N.LABEL", which has been cut like a version.
  const bool is_named_for_it =
      symbol.name.starts_with(function.name) && symbol.name.substr(function.name.size()).starts_with('.');
  if (is_named_for_it || symbol.name == "..") return true;
  // An author who gives functions a type would have given this one. But a local function can be the compiler's own
  // frame_dummy, which ends in a jump and comes just before the program's first object.
  return symbol.is_untyped && !function.is_untyped && !function.is_local && code != nullptr &&
         !follows_return(*code, symbol.range.start);
}

std::unique_ptr<ElfFile> open_mini_debug_info(const ElfFile& elf) {
  const std::optional<ElfRegion> packed = elf.section(".gnu_debugdata");
  if (!packed) return nullptr;
  std::optional<ByteBuffer> image = decompress_xz(packed->bytes, limits::kMiniDebugInfoBytes);
  return image ? ElfFile::from_image(std::move(*image), elf.path()) : nullptr;
}

}  // namespace

SymbolTable::SymbolTable(const ElfFile* elf, const ElfFile* debug_elf, const Fallback& if_stripped) {
  if (debug_elf != nullptr) add_symbols(*debug_elf, SHT_SYMTAB);
  if (elf != nullptr) {
    if (symbols_.empty()) add_symbols(*elf, SHT_SYMTAB);
    if (symbols_.empty()) mini_debug_info_ = open_mini_debug_info(*elf);
    if (mini_debug_info_) add_symbols(*mini_debug_info_, SHT_SYMTAB);
    if (symbols_.empty() && if_stripped) symbols_ = if_stripped();
    add_symbols(*elf, SHT_DYNSYM);
    add_plt_stubs(*elf);
  }
  sort_and_index(elf);
}

SymbolTable::~SymbolTable() = default;

void SymbolTable::add_symbols(const ElfFile& elf, std::uint32_t table_type) {
  const ElfSymbols table(elf, table_type);
  const bool is_arm32 = elf.machine() == EM_ARM;
  symbols_.reserve(symbols_.size() + table.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    const ElfSymbol raw = table[i];
    if (raw.type != STT_FUNC && raw.type != STT_GNU_IFUNC && raw.type != STT_NOTYPE) continue;
    const bool is_thumb = is_arm32 && raw.type != STT_NOTYPE && (raw.value & 1) != 0;
    const ElfAddress start{raw.value - (is_thumb ? 1 : 0)};
    const std::optional<ElfAddress> code_end = end_of_code(elf, raw, start);
    if (!code_end) continue;

    const std::string_view name = table.name_of(raw);
    if (const auto content = is_arm32 ? arm_mapping_symbol(name) : std::nullopt) {
      arm_marks_.push_back({{start, *code_end}, *content});
    }
    if (is_tool_label(name)) continue;
    // .symtab spells a version into the name: "name@@current" or "name@old".
    const std::size_t at = name.find('@', 1);
    const bool is_old = at != std::string_view::npos && !name.substr(at).starts_with("@@");
    const ElfAddress unsized_end = table_type == SHT_SYMTAB ? *code_end : start + 1;
    symbols_.push_back({.name = name.substr(0, at),
                        .range = {start, raw.size != 0 ? start + raw.size : unsized_end},
                        .has_size = raw.size != 0,
                        .is_local = raw.binding == STB_LOCAL,
                        .is_weak = raw.binding == STB_WEAK,
                        .is_untyped = raw.type == STT_NOTYPE,
                        .is_thumb = is_thumb,
                        .is_ifunc = raw.type == STT_GNU_IFUNC,
                        .is_old_version = is_old || table.is_hidden_version(i)});
  }
}

void SymbolTable::add_plt_stubs(const ElfFile& elf) {
  // A stub for a local IFUNC is known only by its resolver's address, which the IFUNC's symbol has too.
  std::vector<Symbol> ifuncs;
  std::ranges::copy_if(symbols_, std::back_inserter(ifuncs), [](const Symbol& symbol) { return symbol.is_ifunc; });
  std::ranges::sort(ifuncs, {}, [](const Symbol& symbol) { return std::pair(symbol.range.start, alias_rank(symbol)); });

  for (PltStub stub : find_plt_stubs(elf)) {
    if (stub.target.empty()) {
      const auto ifunc = std::ranges::lower_bound(ifuncs, stub.resolver, {}, [](auto& s) { return s.range.start; });
      if (ifunc == ifuncs.end() || ifunc->range.start != stub.resolver) continue;
      stub.target = ifunc->name;
    }
    const std::string& name = stub_names_.emplace_back(std::string(stub.target) + "@plt");
    symbols_.push_back({.name = name, .range = stub.range, .is_plt_stub = true});
  }
}

/// An assembler keeps its labels as symbols. One inside a function that has a size is passed over by the index. This
/// removes those that would cut a function without a size into pieces.
void SymbolTable::drop_inner_labels(const ElfFile* code) {
  std::optional<Symbol> function;
  std::erase_if(symbols_, [&](const Symbol& symbol) {
    if (function && function->range.start == symbol.range.start) return false;
    if (function && is_label_in(symbol, *function, code)) return true;
    function = symbol;
    return false;
  });
}

void SymbolTable::sort_and_index(const ElfFile* code) {
  std::ranges::sort(arm_marks_, {}, [](const ArmMark& mark) { return mark.range.start; });
  std::sort(symbols_.begin(), symbols_.end(), [](const Symbol& a, const Symbol& b) {
    return a.range.start.value != b.range.start.value ? a.range.start.value < b.range.start.value
                                                      : alias_rank(a) < alias_rank(b);
  });

  drop_inner_labels(code);
  entries_.reserve(symbols_.size());
  std::vector<std::uint32_t> open_entries;
  for (std::uint32_t i = 0; i < symbols_.size(); ++i) {
    const ElfAddress start = symbols_[i].range.start;
    if (i > 0 && symbols_[i - 1].range.start == start) continue;
    for (std::uint32_t earlier = i; earlier > 0 && symbols_[earlier - 1].range.start == symbols_[i - 1].range.start;) {
      Symbol& previous = symbols_[--earlier];
      if (!previous.has_size) previous.range.end = std::min(previous.range.end, start);
    }
    while (!open_entries.empty() && symbols_[entries_[open_entries.back()].symbol].range.end <= start) {
      open_entries.pop_back();
    }
    if (!symbols_[i].has_size && !open_entries.empty()) continue;  // A label inside a function.
    const auto index = static_cast<std::uint32_t>(entries_.size());
    entries_.push_back({start, i, open_entries.empty() ? index : open_entries.back()});
    open_entries.push_back(index);
  }
  index_ = AddressIndex(static_cast<std::uint32_t>(entries_.size()),
                        [this](std::size_t index) { return entries_[index].start.value; });
}

const Symbol* SymbolTable::find(ElfAddress address) const {
  const std::uint32_t count =
      index_.count_up_to(address.value, [this](std::size_t index) { return entries_[index].start.value; });
  if (count == 0) return nullptr;
  for (const Entry* entry = &entries_[count - 1];; entry = &entries_[entry->enclosing]) {
    if (symbols_[entry->symbol].range.contains(address)) return &symbols_[entry->symbol];
    if (&entries_[entry->enclosing] == entry) return nullptr;
  }
}

Range<ElfAddress> SymbolTable::between_starts(ElfAddress address) const {
  const std::uint32_t count =
      index_.count_up_to(address.value, [this](std::size_t index) { return entries_[index].start.value; });
  return {count != 0 ? entries_[count - 1].start : ElfAddress{},
          count != entries_.size() ? entries_[count].start : ElfAddress{UINT64_MAX}};
}

std::vector<const Symbol*> SymbolTable::named(std::string_view name) const {
  std::vector<const Symbol*> found;
  for (const Symbol& symbol : symbols_) {
    if (symbol.name != name) continue;
    if (found.empty() || found.back()->range.start != symbol.range.start) found.push_back(&symbol);
  }
  std::ranges::sort(found, {}, [](const Symbol* symbol) { return std::pair(bool{symbol->is_old_version}, symbol); });
  return found;
}

std::span<const Symbol> SymbolTable::aliases_of(const Symbol& symbol) const {
  // They are neighbours, and few.
  const Symbol* first = &symbol;
  const Symbol* end = first + 1;
  while (first != symbols_.data() && first[-1].range.start == symbol.range.start) --first;
  while (end != symbols_.data() + symbols_.size() && end->range.start == symbol.range.start) ++end;
  return {first, end};
}

std::optional<ArmContent> SymbolTable::arm_content(ElfAddress address) const {
  const auto after = std::ranges::upper_bound(arm_marks_, address, {}, [](auto& mark) { return mark.range.start; });
  if (after != arm_marks_.begin() && after[-1].range.contains(address)) return after[-1].content;
  const Symbol* symbol = find(address);
  if (symbol == nullptr) return std::nullopt;
  return symbol->is_thumb ? ArmContent::thumb : ArmContent::arm;
}

}  // namespace regprof
