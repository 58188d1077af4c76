#pragma once

#include <map>
#include <utility>

#include "base/diagnostics.h"
#include "query/expression.h"

namespace regprof {

/// Applies one expression to a recording's samples, and counts those for which it has no value.
class Evaluator {
 public:
  explicit Evaluator(Expression expression) : expression_(std::move(expression)) {}

  [[nodiscard]] const Expression& expression() const { return expression_; }

  /// None if the value cannot be known. The caller then leaves the sample out.
  [[nodiscard]] std::optional<std::uint64_t> value(const Sample& sample) {
    return count_outcome(expression_.evaluate(sample), sample);
  }
  /// For --value, where a variable's text is a value too. It has neither if the sample is left out.
  [[nodiscard]] Evaluation value_or_text(const Sample& sample);
  /// For --where.
  [[nodiscard]] bool holds(const Sample& sample) { return value(sample).value_or(0) != 0; }
  /// For --weight: the value, times the number of calls that a sample of a call event stands for.
  [[nodiscard]] std::optional<std::uint64_t> weight(const Sample& sample);

  [[nodiscard]] std::uint64_t unknown_samples() const;

  /// Call it after the last sample and before any output. Throws the reason if the samples cannot answer the question,
  /// and otherwise warns of those that were left out.
  void finish(Diagnostics& diagnostics) const;

 private:
  struct Failures {
    std::uint64_t count = 0;
    std::string cause;
    std::string remedy;
  };
  struct EventTally {
    std::uint64_t known = 0;
    /// If so, the few samples that did hit a function's entry are left out too, as they are not typical of its calls.
    bool has_samples_off_entry = false;
  };

  std::optional<std::uint64_t> count_outcome(const Evaluation& evaluation, const Sample& sample);
  void check_names(const Sample& sample);

  Expression expression_;
  /// By term: what is wrong with it, until a sample knows its names. A mistyped one may never decide a value.
  std::vector<std::optional<Error>> name_errors_;
  bool has_samples_ = false;
  std::map<Unknown, Failures> failures_;
  /// By the event's name, so that it spans merged recordings.
  std::map<std::string, EventTally, std::less<>> events_;
};

}  // namespace regprof
