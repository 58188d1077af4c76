#include "runtimes/ruby/landmarks.h"

#include <elf.h>

#include <algorithm>
#include <set>

#include "elf/tls_block.h"
#include "runtimes/interpreters/interpreter.h"
#include "unwind/cfi/cfi_table.h"
#include "unwind/code/code.h"

namespace regprof::ruby {
namespace {

template <class T>
std::vector<T> array_of(Bytes bytes) {
  std::vector<T> items(bytes.size() / sizeof(T));
  if (!items.empty()) std::memcpy(items.data(), bytes.data(), items.size() * sizeof(T));
  return items;
}

std::vector<Elf64_Rela> relocations(const ElfFile& elf, std::string_view section) {
  return array_of<Elf64_Rela>(elf.section(section).value_or(ElfRegion{}).bytes);
}

/// A section's words, with the pointers among them as they would be at a load bias of zero.
std::vector<std::uint64_t> relocated_words(const ElfFile& elf, std::string_view name) {
  const ElfRegion section = elf.section(name).value_or(ElfRegion{});
  std::vector<std::uint64_t> words = array_of<std::uint64_t>(section.bytes);
  for (const Elf64_Rela& relocation : relocations(elf, ".rela.dyn")) {
    const std::uint64_t index = (relocation.r_offset - section.address.value) / 8;
    const bool is_relative = relocation.r_info == R_X86_64_RELATIVE || relocation.r_info == R_AARCH64_RELATIVE;
    if (is_relative && index < words.size()) words[index] = static_cast<std::uint64_t>(relocation.r_addend);
  }
  return words;
}

/// The loop has a table with the address of each instruction's code, and there are over 200. No other table has as many
/// addresses in one function: that of the regular expressions has about 100.
std::optional<Range<ElfAddress>> function_with_labels(std::span<const std::uint64_t> words, const ElfFile& elf,
                                                      const unwind::CfiTable& functions) {
  constexpr std::size_t kWindow = 192;
  constexpr std::ptrdiff_t kLeastLabels = 160;
  for (std::size_t first = 0; first + kWindow <= words.size(); first += 16) {
    const auto function = elf.is_code({words[first]}) ? functions.function_range({words[first]}) : std::nullopt;
    const auto is_label = [&](std::uint64_t word) {
      return word != function->start.value && function->contains({word});
    };
    if (function && std::ranges::count_if(words.subspan(first, kWindow), is_label) >= kLeastLabels) return function;
  }
  return std::nullopt;
}

std::vector<ElfAddress> calls_of(ElfAddress function, const ElfFile& elf) {
  const ElfRegion text = elf.section(".text").value_or(ElfRegion{});
  const unwind::Code code{nullptr, text.bytes};
  const std::uint64_t target = function - text.address;
  std::vector<ElfAddress> calls;
  if (elf.abi() == Abi::arm64) {
    for (std::uint64_t at = 0; at < text.bytes.size(); at += 4) {
      constexpr std::uint32_t kBranchAndLink = 0x94000000;
      if (code.u32(at) == (kBranchAndLink | ((target - at) >> 2 & 0x3ffffff))) calls.push_back(text.address + at);
    }
    return calls;
  }
  const std::string_view bytes = text_of(text.bytes);
  for (std::size_t at = bytes.find('\xe8'); at != std::string_view::npos; at = bytes.find('\xe8', at + 1)) {
    if (at + 5 + unwind::sign_extend(code.u32(at + 1), 32) == target) calls.push_back(text.address + at);
  }
  return calls;
}

}  // namespace

bool find_thread_locals(const ElfFile& elf, ruby_layout& layout) {
  constexpr std::uint64_t kMostSearchedBytes = 1024;
  const std::optional<TlsBlock> block = find_tls_block(elf);
  const auto variable = defined_symbol(elf, "ruby_current_ec");
  if (!block || (!variable && block->size > kMostSearchedBytes)) return false;
  layout.tls_start = static_cast<std::uint32_t>(variable ? variable->start.value : 0);
  layout.tls_end = variable ? layout.tls_start + 8 : static_cast<std::uint32_t>(block->size);
  // A descriptor holds a distance in a library that was loaded at the start.
  layout.tls_model = block->model == TlsBlock::Model::fixed    ? RUBY_TLS_FIXED
                     : block->model == TlsBlock::Model::module ? RUBY_TLS_MODULE
                                                               : RUBY_TLS_DISTANCE;
  layout.tls_place = block->place;
  layout.tls_slot_offset = block->slot_offset;
  layout.dtv_offset = block->dtv_offset;
  layout.dtv_entry_bytes = block->dtv_entry_bytes;
  return true;
}

std::optional<Range<ElfAddress>> find_loop(const ElfFile& elf, ruby_layout& layout) {
  const std::optional<unwind::CfiTable> functions = unwind::CfiTable::eh_frame(elf, abi_info(*elf.abi()));
  if (!functions) return std::nullopt;
  auto loop = function_with_labels(relocated_words(elf, ".data.rel.ro"), elf, *functions);
  if (!loop) loop = function_with_labels(relocated_words(elf, ".rodata"), elf, *functions);
  if (!loop) return std::nullopt;
  std::set<std::pair<std::uint64_t, std::uint64_t>> callers;
  for (const ElfAddress call : calls_of(loop->start, elf)) {
    if (const auto caller = functions->function_range(call)) callers.emplace(caller->start.value, caller->end.value);
  }
  if (callers.empty() || callers.size() > RUBY_MOST_ENTRY_FUNCTIONS) return std::nullopt;
  auto* entry = std::begin(layout.entry_functions);
  for (const auto& [start, end] : callers) *entry++ = {start, end};
  return loop;
}

std::optional<ElfAddress> find_symbol_table(const ElfFile& elf) {
  if (const auto symbol = defined_symbol(elf, "ruby_global_symbols")) return symbol->start;
  // It starts out as the number of the predefined IDs, which is 238 in 3.1 and 251 in 4.0, and null pointers.
  const std::vector<std::uint64_t> words = relocated_words(elf, ".data");
  std::optional<ElfAddress> found;
  for (std::size_t index = 0; index + 2 < words.size(); ++index) {
    if (words[index] < 236 || words[index] > 254 || words[index + 1] != 0 || words[index + 2] != 0) continue;
    if (found) return std::nullopt;
    found = elf.section(".data")->address + 8 * index;
  }
  return found;
}

}  // namespace regprof::ruby
