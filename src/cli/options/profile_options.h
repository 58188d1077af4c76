#pragma once

#include "cli/options/filter_options.h"
#include "cli/options/input_options.h"
#include "profile/load/load_profile.h"
#include "profile/rewrite/rewrite_stacks.h"

namespace regprof {

[[nodiscard]] Option native_option(bool& native);

/// The options of every command that sums samples.
struct ProfileOptions {
  FilterSpec filter;
  bool inlines = true;
  bool native = false;
  bool unsampled = false;
  bool wakers = false;
  bool latency = false;
  std::optional<Expression> weight;
  StackRewrite rewrite;

  /// The filters, `--weight`, and what changes stacks, such as `--mine`. They write into this object.
  [[nodiscard]] std::vector<Option> options();

  /// Reads and merges all of the inputs. `needs` says what the command wants in its profile.
  [[nodiscard]] Profile load(const InputOptions& input, LoadOptions needs, Diagnostics& diagnostics) const;
};

}  // namespace regprof
