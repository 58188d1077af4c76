#pragma once

#include <memory>

#include "query/call_fields.h"
#include "query/operand.h"
#include "variables/syntax.h"

namespace regprof {

/// The label of the --var that has this expression or this key, or else any label with this key.
[[nodiscard]] std::optional<std::string_view> recorded_value(std::string_view expression, const Sample& sample);

/// A part of an expression that names the program's data, such as `size`, `req->id`, `str(arg1)` or `&cache_lock`.
///
/// Its value is the label that `record --var` made of it, or any label with its text for a key. Otherwise it is worked
/// out from the sample's registers and the program's debug info and constants.
///
/// In a recording made with --returns, `duration`, `result` and `returned` are a call's instead.
class VariableTerm {
 public:
  VariableTerm(std::shared_ptr<const Syntax> syntax, const Syntax::Node& node);

  /// What it means if the recording has timed calls.
  [[nodiscard]] std::optional<CallField> call_field() const { return call_field_; }

  /// A text is valid until it reads another sample.
  [[nodiscard]] Evaluation read(const Sample& sample) const;
  /// Whether its names mean anything for the sample, even if they have no value.
  [[nodiscard]] bool knows_names(const Sample& sample) const { return read(sample).why != Unknown::no_such_name; }
  /// Why `read` gave no number for `sample`, and what to record instead.
  [[nodiscard]] Error explain(Unknown why, const Sample& sample) const;

 private:
  struct Cache;

  [[nodiscard]] std::string_view text() const { return syntax_->text_of(*node_); }
  [[nodiscard]] Evaluation unknown(Unknown why) const { return {.why = why, .term = this}; }
  [[nodiscard]] Evaluation read_label(std::string_view value) const;
  [[nodiscard]] Evaluation read_registers(const Sample& sample) const;

  std::shared_ptr<const Syntax> syntax_;
  const Syntax::Node* node_;
  std::optional<CallField> call_field_;
  /// Made on first use, so that reading stays const. A copy that was made before has its own.
  mutable std::shared_ptr<Cache> cache_;
};

}  // namespace regprof
