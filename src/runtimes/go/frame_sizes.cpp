#include "runtimes/go/frame_sizes.h"

namespace regprof::go {

using unwind::CfiTable;
using unwind::Rule;
using unwind::Step;
using unwind::StepPool;

std::optional<CfiTable::Match> find_frame(const Pclntab& table, const AbiInfo& abi, ElfAddress address,
                                          StepPool& pool) {
  const std::optional<Pclntab::Function> function = table.function_at(address);
  const std::optional<std::int32_t> bytes = function ? table.frame_bytes(*function, address) : std::nullopt;
  if (!bytes || !unwind::fits_operand(*bytes)) return std::nullopt;
  Step step;
  if (abi.link_register) {
    // A function that has a frame keeps its link register at the bottom of it.
    step.cfa = Rule::register_plus(abi.sp, *bytes);
    step.return_address = *bytes == 0 ? Rule::register_plus(*abi.link_register) : Rule::saved(-*bytes);
  } else {
    step.cfa = Rule::register_plus(abi.sp, *bytes + abi.pointer_bytes);
    step.return_address = Rule::saved(-abi.pointer_bytes);
  }
  return CfiTable::Match{function->range, pool.intern(step)};
}

}  // namespace regprof::go
