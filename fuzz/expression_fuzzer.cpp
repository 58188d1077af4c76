// The expressions of --value, --where and --weight, the variables of --var, and the function names of --call.

#include "model/sample.h"
#include "query/expression.h"
#include "symbols/function_name.h"
#include "variables/variable_spec.h"

namespace {

using namespace regprof;

void evaluate_on_every_abi(const Expression& expression) {
  for (const EventRole role : {EventRole::call, EventRole::counter}) {
    for (const Abi abi : {Abi::x86_64, Abi::x86_32, Abi::arm64, Abi::arm32}) {
      const Event event{.role = role};
      Sample sample;
      sample.event = &event;
      sample.mode = Mode::user;
      sample.abi = abi;
      sample.stack_arguments = {0, UINT32_MAX};
      RegisterSet& registers = sample.user_regs.emplace(abi);
      for (Register reg = 0; reg < 12; ++reg)
        registers.set(reg, reg % 2 == 0 ? -std::uint64_t{reg} : 1ULL << (64 - reg));
      const Evaluation evaluation = expression.evaluate(sample);
      if (!evaluation.value) (void)expression.explain(evaluation, sample);
    }
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view text(reinterpret_cast<const char*>(data), size);
  try {
    (void)FunctionName(text).matches_symbol("_ZNK4shop4Cart3addIiEEvT_PKc");
    (void)VariableSpec::parse(text);
    evaluate_on_every_abi(Expression::parse(text));
  } catch (const UsageError&) {
    return 0;
  }
  return 0;
}
