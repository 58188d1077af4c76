#include "capture/calls/entry_caveats.h"

#include <set>

#include "binary/module.h"
#include "unwind/code/listing.h"
#include "unwind/go_runtime.h"

namespace regprof {
namespace {

/// Follows the branches from the entry, so that it reads no data as code. It stops at a computed jump.
bool jumps_back_to_entry(const ElfFile& elf, const CodeSite& site, std::uint64_t size) {
  unwind::Listing listing({&abi_info(site.abi), elf.bytes()});
  const unwind::CodePosition entry = site.offset.value + (site.is_thumb ? 1 : 0);
  std::set<unwind::CodePosition> seen;
  for (std::vector<unwind::CodePosition> pending{entry}; !pending.empty();) {
    const unwind::CodePosition position = pending.back();
    pending.pop_back();
    if (position - entry >= size || !seen.insert(position).second) continue;
    const unwind::Instruction instruction = listing.at(position);
    const unwind::Flow flow = instruction.flow;
    const auto target = flow == unwind::Flow::jump ? instruction.target : std::nullopt;
    if (target == entry || instruction.otherwise == entry) return true;
    if (target) pending.push_back(*target);
    if (instruction.otherwise) pending.push_back(*instruction.otherwise);
    if (flow == unwind::Flow::next || flow == unwind::Flow::padding || flow == unwind::Flow::call)
      pending.push_back(position + instruction.size);
  }
  return false;
}

}  // namespace

std::vector<std::string> entry_caveats(const Symbol& symbol, const CodeSite& site) {
  std::vector<std::string> caveats;
  const ElfFile* elf = site.module != nullptr ? site.module->elf() : nullptr;
  if (elf == nullptr || symbol.is_ifunc) return caveats;
  // cgo's C functions have no package before their names.
  const bool is_go = unwind::is_go_binary(*elf) && symbol.name.find('.') != std::string_view::npos;
  if (!is_go && site.abi == Abi::x86_32 && symbol.is_local) {
    caveats.emplace_back(
        "is local to its file, so its first arguments may not be arg1, arg2 and so on: an optimizing GCC passes them "
        "in ax, dx and cx, and Clang in cx and dx");
  }
  if (jumps_back_to_entry(*elf, site, symbol.range.size())) {
    caveats.emplace_back(is_go ? "starts again when its stack has grown or it was preempted, and that counts as a call"
                               : "jumps back to its first instruction, and each such jump counts as a call");
  }
  return caveats;
}

}  // namespace regprof
