#include "analysis/fields/flow/value.h"

namespace regprof::fields {
namespace {

Value as_number(const Value& value) { return value.base == Value::Base::number ? value : Value{}; }

Value scaled(const Value& number, std::int64_t factor) {
  std::int64_t stride = 0;
  if (__builtin_mul_overflow(number.stride, factor, &stride)) return {};
  return {.offset = wrapping_product(number.offset, factor),
          .stride = common_stride(stride, 0),
          .k_id = factor < 0 ? -number.k_id : number.k_id};
}

bool are_related(const Value& a, const Value& b) { return a.k_id != 0 && std::abs(a.k_id) == std::abs(b.k_id); }

/// `rest` is what the term is added to.
Value value_of(const Term& term, const RegisterValues& registers, const Value& rest) {
  if (term.reg == kNoRegister) return Value::exactly(Value::Base::number, 0);
  Value value = term.reg == kAnyNumber ? Value{} : registers.at(term.reg);
  if (term.is_narrow) value = as_number(value);
  if (term.multiplier != kNoRegister) {
    Value other = as_number(registers.at(term.multiplier));
    value = as_number(value);
    if (value.stride == 0) std::swap(value, other);
    value = other.stride == 0 ? scaled(value, other.offset) : scaled({}, common_stride(other.offset, other.stride));
  }
  if (term.factor == 1) return value;
  // What is subtracted may be a pointer, unless it is known to be a constant or a multiple.
  const bool may_be_pointer = value.base != Value::Base::number || (value.stride == 1 && !term.is_narrow);
  if (term.factor == -1 && may_be_pointer && !are_related(value, rest)) return {.base = Value::Base::distance};
  return scaled(as_number(value), term.factor);
}

}  // namespace

Value add(const Value& a, const Value& b) {
  if (a.base != Value::Base::number && b.base != Value::Base::number) return {.base = Value::Base::distance};
  Value sum = a.base != Value::Base::number ? a : b;
  if (sum.base == Value::Base::distance) return sum;
  sum.offset = wrapping_sum(a.offset, b.offset);
  sum.stride = common_stride(a.stride, b.stride);
  sum.is_counted = sum.stride != 0 && a.is_count() && b.is_count();
  sum.k_id = a.stride == 0 ? b.k_id : b.stride == 0 ? a.k_id : 0;
  if (are_related(a, b)) {
    const std::int64_t stride = a.k_id == b.k_id ? wrapping_sum(a.stride, b.stride) : a.stride - b.stride;
    sum.stride = common_stride(stride, 0);
    sum.k_id = stride < 0 ? -a.k_id : a.k_id;
  }
  if (sum.is_pointer() || sum.stride == 0) sum.k_id = 0;
  return sum;
}

Value evaluate(const Sum& sum, const RegisterValues& registers) {
  constexpr std::array kBases{Value::Base::number, Value::Base::image, Value::Base::thread};
  Value result = Value::exactly(kBases.at(static_cast<std::size_t>(sum.origin)), sum.constant);
  for (const Term& term : sum.terms) result = add(result, value_of(term, registers, result));
  return result;
}

}  // namespace regprof::fields
