#include "unwind/arch/sigcontext.h"

#include <numeric>
#include <vector>

namespace regprof::unwind {

Step sigcontext_step(Abi abi, std::int32_t offset, std::span<const Register> words) {
  const AbiInfo& info = abi_info(abi);
  Step step;
  step.via = Via::signal;
  step.interrupts_caller = true;
  step.cfa = Rule::register_plus(info.sp);
  for (const Register reg : words) {
    if (reg == info.pc) {
      step.return_address = Rule::saved(offset);
    } else if (reg != kUnusedWord) {
      step.add(reg, Rule::saved(offset));
    }
    offset += info.pointer_bytes;
  }
  return step;
}

Step sigcontext_step(Abi abi, std::int32_t offset) {
  std::vector<Register> words(abi_info(abi).pc + 1U);
  std::iota(words.begin(), words.end(), Register{0});
  return sigcontext_step(abi, offset, words);
}

}  // namespace regprof::unwind
