#include "attribute/branch_call_stack.h"

#include "attribute/reconcile.h"

namespace regprof {
namespace {

/// A stack dump says more, and a guest's branches are not the host task's.
bool has_branch_call_stack(const RawSample& sample, const perf_event_attr& attr) {
  return (attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK) != 0 && sample.branches.size() != 0 &&
         sample.has(PERF_SAMPLE_CALLCHAIN) && !sample.has(PERF_SAMPLE_STACK_USER) && !is_guest(sample.mode());
}

}  // namespace

void take_branch_call_stack(const RawSample& sample, const SampleContext& context, const Attribution& classified,
                            CodeView& code, std::vector<Frame>& user) {
  if (!has_branch_call_stack(sample, context.attr)) return;
  const auto is_user_call = [&](std::size_t branch) {
    const Address from{sample.branches.from(branch)};
    return from.value != 0 && !context.is_kernel(from) && !context.is_kernel({sample.branches.to(branch)});
  };
  std::size_t innermost = 0;
  while (innermost < sample.branches.size() && !is_user_call(innermost)) ++innermost;
  if (innermost == sample.branches.size()) return;

  const Frame callee = context.frame_at({sample.branches.to(innermost)}, Mode::user, Via::recorded);
  Frame leaf = user.empty() ? callee : user.front();
  // Adaptive PEBS saves the branches with the precise IP, and older CPUs freeze them at the interrupt.
  if (classified.mode == Mode::user && classified.ip) {
    const Frame own = context.frame_at(*classified.ip, Mode::user, Via::recorded);
    if (user.empty() || !in_different_functions(own, callee, code)) leaf = own;
  }
  user.assign(1, leaf);
  // Each is the address of the call itself, and so a PC.
  for (std::size_t branch = innermost; branch < sample.branches.size(); ++branch) {
    if (is_user_call(branch))
      user.push_back(context.frame_at({sample.branches.from(branch)}, Mode::user, Via::recorded));
  }
}

}  // namespace regprof
