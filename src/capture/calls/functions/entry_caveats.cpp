#include "capture/calls/functions/entry_caveats.h"

#include "capture/calls/functions/branches.h"
#include "model/module.h"
#include "runtimes/runtime.h"

namespace regprof {
namespace {

bool is_built_by_clang(const ElfFile& elf) {
  const std::optional<ElfRegion> comment = elf.section(".comment");
  return comment && text_of(comment->bytes).find("clang version") != std::string_view::npos;
}

}  // namespace

std::vector<std::string> entry_caveats(const Symbol& symbol, const CodeSite& site, ParameterReader& reader,
                                       bool is_timed) {
  std::vector<std::string> caveats;
  const ElfFile* elf = site.module != nullptr ? site.module->elf() : nullptr;
  if (elf == nullptr || symbol.is_ifunc) return caveats;
  const Runtime* runtime = runtime_that_compiled(elf, symbol);
  if (runtime == nullptr && site.abi == Abi::x86_32 && symbol.is_local) {
    caveats.emplace_back(
        "is local to its file, so its first arguments may not be arg1, arg2 and so on: an optimizing GCC passes them "
        "in ax, dx and cx, and Clang in cx and dx");
  } else if (symbol.is_local && is_built_by_clang(*elf) &&
             reader.parameters_of(*site.module, symbol.range.start) == Parameters::undescribed) {
    caveats.emplace_back(
        "is local to its file, so Clang may have dropped a constant or unused parameter, and argN would then be a "
        "later one. Build with -g, and regprof can tell");
  }
  if (jumps_back_to_entry(*site.module, symbol)) {
    const auto restarts = runtime != nullptr ? runtime->explain_restarts() : std::nullopt;
    if (restarts && is_timed) return caveats;
    caveats.emplace_back(restarts.value_or("jumps back to its first instruction, and each such jump counts as a call"));
  }
  return caveats;
}

}  // namespace regprof
