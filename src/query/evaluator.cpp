#include "query/evaluator.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/quantity.h"
#include "model/sample.h"

namespace regprof {

void Evaluator::check_names(const Sample& sample) {
  const bool is_first = !std::exchange(has_samples_, true);
  name_errors_.resize(expression_.terms().size());
  for (std::size_t index = 0; index < name_errors_.size(); ++index) {
    if (!is_first && !name_errors_[index]) continue;
    const VariableTerm& term = expression_.terms()[index];
    if (term.knows_names(sample)) {
      name_errors_[index].reset();
    } else if (is_first) {
      name_errors_[index] = term.explain(Unknown::no_such_name, sample);
    }
  }
}

std::optional<std::uint64_t> Evaluator::count_outcome(const Evaluation& evaluation, const Sample& sample) {
  check_names(sample);
  static const std::string kNoEvent;
  EventTally& event = events_[sample.event != nullptr ? sample.event->name : kNoEvent];
  if (evaluation.value && !event.has_samples_off_entry) {
    ++event.known;
    return evaluation.value;
  }
  const Unknown why = evaluation.value ? Unknown::not_at_entry : evaluation.why;
  event.has_samples_off_entry |= why == Unknown::not_at_entry;
  Failures& failures = failures_[why];
  if (failures.count++ == 0) {
    const Error error = expression_.explain(evaluation, sample);
    failures.cause = error.what();
    failures.remedy = error.remedy();
  }
  return std::nullopt;
}

Evaluation Evaluator::value_or_text(const Sample& sample) {
  const Evaluation evaluation = expression_.evaluate(sample);
  return count_outcome(evaluation.text ? Evaluation{0} : evaluation, sample) ? evaluation : Evaluation{};
}

std::optional<std::uint64_t> Evaluator::weight(const Sample& sample) {
  Evaluation evaluation = expression_.evaluate(sample);
  // An unsigned value with its top bit set is a subtraction that has wrapped.
  if (evaluation.value && static_cast<std::int64_t>(*evaluation.value) < 0) {
    evaluation = {std::nullopt, Unknown::negative_weight};
  }
  const auto each = count_outcome(evaluation, sample);
  if (!each || sample.event == nullptr || !sample.event->traits().is_at_entry) return each;
  std::uint64_t total = 0;
  return __builtin_mul_overflow(*each, sample.weight, &total) ? UINT64_MAX : total;
}

std::uint64_t Evaluator::unknown_samples() const {
  std::uint64_t count = 0;
  for (const auto& [why, failures] : failures_) count += failures.count;
  return count;
}

void Evaluator::finish(Diagnostics& diagnostics) const {
  for (const std::optional<Error>& error : name_errors_) {
    if (error) throw UsageError(error->what(), error->remedy());
  }
  if (failures_.empty()) return;
  std::uint64_t known = 0;
  for (const auto& [name, event] : events_) known += event.has_samples_off_entry ? 0 : event.known;
  // If most samples are of an ABI without this register, the rest would mislead. They are usually from the 64-bit
  // shell that started a 32-bit program.
  const auto foreign = failures_.find(Unknown::outside_abi);
  if (known != 0 && foreign != failures_.end() && foreign->second.count > known) {
    throw Error(foreign->second.cause,
                fmt::format("{} To ask about the {} of other tasks, choose them with --pid or --comm.",
                            foreign->second.remedy, format_count(known, "sample")));
  }
  if (known == 0) {
    const auto commonest = std::ranges::max_element(failures_, {}, [](const auto& entry) {
      // A name that some samples have is not mistyped.
      return std::pair(entry.first != Unknown::no_such_name, entry.second.count);
    });
    throw Error(commonest->second.cause, commonest->second.remedy);
  }
  for (const auto& [why, failures] : failures_) {
    diagnostics.warn(fmt::format("left out {}: {}", format_count(failures.count, "sample"), failures.cause));
  }
}

}  // namespace regprof
