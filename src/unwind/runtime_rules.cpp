#include "unwind/runtime_rules.h"

namespace regprof::unwind {

std::unique_ptr<FileRules> file_rules(std::span<const RuntimeRules* const> runtimes, const Module& module,
                                      const AbiInfo& abi) {
  for (const RuntimeRules* runtime : runtimes) {
    if (runtime->built(*module.elf())) return runtime->rules_for(module, abi);
  }
  return nullptr;
}

}  // namespace regprof::unwind
