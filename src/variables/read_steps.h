#pragma once

// What an expression is compiled to. It is C, for the BPF program runs these steps as well as user space does.
//
// Each step gives one 64-bit value, from those of earlier steps. There are no jumps. A step whose input is not known
// gives no value either, so a null pointer or an unreadable page simply leaves the result unknown.

#ifdef __cplusplus
#include <linux/types.h>
#endif

// NOLINTBEGIN(performance-enum-size)
enum {
  /// Of a text. The rest is cut off.
  READ_TEXT_BYTES = 1024,
  READ_MOST_STEPS = 512,
};

enum read_operation {
  // These have no input.
  READ_UNKNOWN,
  READ_CONSTANT,
  /// `constant` is perf's slot, and `size` the register's number in its ABI.
  READ_REGISTER,
  /// The canonical frame address, which only the unwinder knows.
  READ_FRAME_ADDRESS,
  READ_THREAD_POINTER,
  /// Word `constant` of the record of the runtime whose tag is `size`.
  READ_RUNTIME_WORD,
  /// In a search: each word that may be a local variable's value.
  READ_CANDIDATE,

  // These have one, `left`.
  /// `size` bytes at `left` plus `constant`.
  READ_LOAD,
  /// The low `size` bits.
  READ_EXTEND,
  /// An output. `constant` is its number.
  READ_EMIT_NUMBER,

  // These have two.
  /// The output is the string at `left`, up to a NUL or `right` bytes.
  READ_EMIT_STRING,
  /// The output is the `right` bytes at `left`.
  READ_EMIT_BYTES,
  /// `left` if it is known, and else `right`.
  READ_EITHER,
  /// `right`, unless `left` is zero.
  READ_IF,
  // clang-format off
  READ_MULTIPLY, READ_ADD, READ_SUBTRACT, READ_DIVIDE, READ_REMAINDER,
  READ_SHIFT_LEFT, READ_SHIFT_RIGHT, READ_BIT_AND, READ_BIT_XOR, READ_BIT_OR,
  READ_EQUAL, READ_NOT_EQUAL, READ_LESS, READ_LESS_EQUAL, READ_GREATER, READ_GREATER_EQUAL,
  READ_LOGICAL_AND, READ_LOGICAL_OR,
  // clang-format on
};
// NOLINTEND(performance-enum-size)

struct read_step {
  __u8 operation;
  __u8 size;
  __u16 is_signed;
  /// The places of earlier steps.
  __u16 left, right;
  __u64 constant;
};

struct read_value {
  __u64 bits;
  __u64 is_known;
};

/// `bits` is from 1 to 64.
static inline __u64 extend_bits(__u64 value, __u64 bits, int is_signed) {
  const __u64 spare = (64 - bits) & 63;
  return is_signed ? (__u64)((__s64)(value << spare) >> spare) : value << spare >> spare;
}

/// By magnitudes, since BPF has no signed division and x86 traps on INT64_MIN / -1.
static inline __u64 divide_values(int wants_quotient, __u64 left, __u64 right, int is_signed) {
  const int is_left_negative = is_signed && (__s64)left < 0;
  const int is_right_negative = is_signed && (__s64)right < 0;
  const __u64 dividend = is_left_negative ? -left : left;
  const __u64 divisor = is_right_negative ? -right : right;
  if (!wants_quotient) return is_left_negative ? -(dividend % divisor) : dividend % divisor;
  return is_left_negative != is_right_negative ? -(dividend / divisor) : dividend / divisor;
}

static inline __u64 shift_right(__u64 value, __u64 count, int is_signed) {
  if (is_signed) return (__u64)((__s64)value >> (count < 63 ? count : 63));
  return count < 64 ? value >> count : 0;
}

/// For READ_EITHER and the operations after it.
static inline __attribute__((always_inline)) struct read_value combine_values(__u8 operation, struct read_value left,
                                                                              struct read_value right, int is_signed) {
  const __u64 a = left.bits;
  const __u64 b = right.bits;
  const __u64 sign = is_signed ? 1ULL << 63 : 0;
  struct read_value result = {0, left.is_known & right.is_known};
  switch (operation) {
    case READ_EITHER: return left.is_known ? left : right;
    case READ_IF: result.bits = b; break;
    case READ_MULTIPLY: result.bits = a * b; break;
    case READ_ADD: result.bits = a + b; break;
    case READ_SUBTRACT: result.bits = a - b; break;
    case READ_DIVIDE:
    case READ_REMAINDER:
      if (b == 0) result.is_known = 0;
      if (b != 0) result.bits = divide_values(operation == READ_DIVIDE, a, b, is_signed);
      break;
    case READ_SHIFT_LEFT: result.bits = b < 64 ? a << b : 0; break;
    case READ_SHIFT_RIGHT: result.bits = shift_right(a, b, is_signed); break;
    case READ_BIT_AND: result.bits = a & b; break;
    case READ_BIT_XOR: result.bits = a ^ b; break;
    case READ_BIT_OR: result.bits = a | b; break;
    case READ_EQUAL: result.bits = a == b; break;
    case READ_NOT_EQUAL: result.bits = a != b; break;
    case READ_LESS: result.bits = (a ^ sign) < (b ^ sign); break;
    case READ_LESS_EQUAL: result.bits = (a ^ sign) <= (b ^ sign); break;
    case READ_GREATER: result.bits = (a ^ sign) > (b ^ sign); break;
    case READ_GREATER_EQUAL: result.bits = (a ^ sign) >= (b ^ sign); break;
    case READ_LOGICAL_AND: result.bits = a != 0 && b != 0; break;
    case READ_LOGICAL_OR: result.bits = a != 0 || b != 0; break;
    default: result.is_known = 0;
  }
  if (operation == READ_IF && a == 0) result.is_known = 0;
  // As in C, the right side does not matter once the left has decided.
  if (left.is_known && operation == (a == 0 ? READ_LOGICAL_AND : READ_LOGICAL_OR)) result.is_known = 1;
  return result;
}
