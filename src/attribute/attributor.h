#pragma once

#include "attribute/callchain.h"
#include "attribute/policy.h"
#include "attribute/user_stack.h"

namespace regprof {

/// Applies every rule to a sample. The result depends on the arguments alone: the object only keeps memory to reuse.
class Attributor {
 public:
  void attribute(const RawSample& sample, const SampleContext& context, CodeView& code, Attribution& result);

  /// The sample as the kernel gave it, with no rule applied: what `--raw` shows.
  void take_as_given(const RawSample& sample, const SampleContext& context, CodeView& code, Attribution& result);

 private:
  void place_leaf(const RawSample& sample, const SampleContext& context, CodeView& code, std::vector<Frame>& user,
                  Attribution& result);

  Callchain chain_;
  UserStackFinder user_stack_;
};

/// A guest's sample carries the host's registers. Replaces them as the policy says.
void hide_host_registers(GuestPolicy policy, const SampleContext& context, Attribution& result);

}  // namespace regprof
