#pragma once

#include <array>
#include <string>

#include "abi/register_view.h"
#include "query/conventions.h"
#include "regprof/error.h"

namespace regprof {

struct Sample;

/// Why a sample has no value for an expression.
enum class Unknown : std::uint8_t {
  not_at_entry,
  guest,
  no_registers,
  not_sampled,
  outside_abi,
  stack_not_kept,
  other_convention,
  probe_argument,
  division_by_zero,
  negative_weight,
  no_such_name,
  optimised_out,
  memory_not_kept,
  /// It was recorded with --var, and this sample has no value.
  unlabelled,
  not_a_number,
  // These are for the terms of --returns.
  not_a_timed_call,
  never_returned,
  still_running,
  end_not_seen,
  no_result,
};

class Operand;
class VariableTerm;

/// A value, or the reason why there is none.
struct Evaluation {
  std::optional<std::uint64_t> value{};
  Unknown why = Unknown::no_registers;
  /// The register or argument that is not known, if that is the reason. Its expression owns it.
  const Operand* operand = nullptr;
  const VariableTerm* term = nullptr;
  /// Of a variable, as its label has it. That may be no number.
  std::optional<std::string_view> text{};
  /// By a variable's type, which the expression alone does not show.
  bool is_signed = false;

  [[nodiscard]] Evaluation as_number() const { return {value, why, operand, term}; }
};

/// Something that an expression reads from a sample: "di", "intr.x0" or "arg2".
class Operand {
 public:
  /// None if `name` is neither an argument nor a register of any ABI.
  [[nodiscard]] static std::optional<Operand> named(std::string_view name);

  [[nodiscard]] bool is_argument() const { return argument_ != 0; }
  [[nodiscard]] bool is_user_register() const { return !is_argument() && !is_intr_; }

  [[nodiscard]] Evaluation read(const Sample& sample) const;
  /// How many bits wide the value is in `sample`, for which `read` gave one.
  [[nodiscard]] unsigned bits(const Sample& sample) const;
  /// Why `read` gave no value for `sample`, and what to record instead.
  [[nodiscard]] Error explain(Unknown why, const Sample& sample) const;

 private:
  [[nodiscard]] Evaluation unknown(Unknown why) const { return {std::nullopt, why, this}; }
  [[nodiscard]] Evaluation read_register(const Sample& sample) const;
  [[nodiscard]] Evaluation read_argument(const Sample& sample) const;
  [[nodiscard]] Error explain_missing_set(const Sample& sample) const;
  [[nodiscard]] Error explain_convention(const Sample& sample) const;
  [[nodiscard]] std::optional<Abi> abi_in(const Sample& sample) const;
  [[nodiscard]] std::string_view register_name() const;

  std::string name_;
  /// From 1. Zero for a register.
  unsigned argument_ = 0;
  bool is_intr_ = false;
  /// What the name means in each ABI.
  std::array<std::optional<RegisterView>, kAbiNames.size()> views_;
  /// Caches the convention of each function, so reading stays const.
  mutable Conventions conventions_;
};

}  // namespace regprof
