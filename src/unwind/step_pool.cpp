#include "unwind/step_pool.h"

#include <algorithm>

namespace regprof::unwind {

const Step* StepPool::intern(const Step& step) {
  const Step*& recent = recent_[(Hash{}(step) >> 40) % recent_.size()];
  if (recent == nullptr || !Equal{}(*recent, step)) recent = &*steps_.insert(step).first;
  return recent;
}

const Step* StepPool::with_cfa(const Step& step, Rule cfa) {
  const std::uint64_t key = reinterpret_cast<std::uintptr_t>(&step) * 31 + static_cast<std::uint32_t>(cfa.operand);
  Variant& recent = recent_variants_[(key * 0x9e3779b97f4a7c15 >> 40) % recent_variants_.size()];
  if (recent.original != &step || recent.cfa != cfa) {
    Step variant = step;
    variant.cfa = cfa;
    recent = {&step, cfa, intern(variant)};
  }
  return recent.step;
}

std::size_t StepPool::Hash::operator()(const Step& step) const {
  std::uint64_t hash = step.targets();
  const auto mix = [&](const Rule& rule) {
    hash = (std::rotl(hash, 23) ^ static_cast<std::uint32_t>(rule.operand) ^ std::uint64_t{rule.source} << 32) *
           0x9e3779b97f4a7c15;
  };
  mix(step.cfa);
  mix(step.return_address);
  for (const Rule& rule : step.rules()) mix(rule);
  return hash;
}

bool StepPool::Equal::operator()(const Step& left, const Step& right) const {
  return left.cfa == right.cfa && left.return_address == right.return_address && left.via == right.via &&
         left.interrupts_caller == right.interrupts_caller && left.expressions.data() == right.expressions.data() &&
         std::ranges::equal(left.rules(), right.rules());
}

}  // namespace regprof::unwind
