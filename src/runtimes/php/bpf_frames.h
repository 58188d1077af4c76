#pragma once

// Walks PHP's frames. executor_globals.current_execute_data is the innermost, and each names its function and its
// caller. A frame saves its opline, which has the line, before it calls anything that can look at it.
//
// A generator that runs for `yield from` has a placeholder for its caller, which has no function and names the
// outermost generator. Those between are found from that one.

#include "../interpreters/bpf_walk.h"
#include "bpf_layout.h"

enum {
  /// Of a longer function, those around its saved opline are copied.
  PHP_MOST_COPIED_OPS = 512,
};

struct php_state {
  __u64 has_started, next, last_added;
  /// The next generator that may be waiting in `yield from`.
  __u64 delegator;
  struct php_execute_data data;
  struct php_function function;
  struct php_op op;
  struct {
    __u64 filename;
    __u32 line_start, line_end;
  } source;
  __u64 opcodes, ops_bytes;
};

static __always_inline const struct php_layout* php_layout_of(const struct frame_walk* walk) {
  return (const struct php_layout*)walk->interpreter.layout;
}

/// Sets `state->next`, which is zero in a thread that runs no script.
static __always_inline int php_find_innermost(struct frame_walk* walk, struct php_state* state) {
  const struct php_layout* layout = php_layout_of(walk);
  const __u64 bias = walk->interpreter.load_bias;
  __u64 globals = bias + layout->globals;
  if (layout->globals_is_slot) globals = walk_u64(walk, globals);
  if (layout->is_thread_safe) {
    const __u64 offset = layout->tls_slot != 0 ? walk_u64(walk, bias + layout->tls_slot) : layout->tls_offset;
    const __u64 resources = walk_u64(walk, walk->thread_pointer + offset);
    const __u64 globals_offset = walk_u64(walk, globals);
    if (resources == 0 || globals_offset == 0) return 1;
    globals = resources + globals_offset;
  }
  return walk_read(walk, &state->next, sizeof state->next, globals + layout->offsets.current_execute_data);
}

/// A string in opcache's memory may be on a page that this process has not touched. The reader gets that one later.
static __always_inline void php_want_string(struct frame_walk* walk, __u64 string) {
  __u64 length = 0;
  if (has_object(walk, string) || !walk_read(walk, &length, sizeof length, string + PHP_STRING_LENGTH)) return;
  want_object(walk, string, PHP_STRING_TEXT + (length < WALK_MOST_NAME_BYTES ? length : WALK_MOST_NAME_BYTES));
}

static __always_inline int php_is_own_op(const struct php_state* state, __u64 opline) {
  return opline - state->opcodes < state->ops_bytes && (opline - state->opcodes) % sizeof state->op == 0;
}

/// For the innermost frame of the hybrid VM, whose saved opline is mostly out of date. A function that a handler calls
/// can borrow the registers. The reader then unwinds to their true values, and needs the ops to look that one up.
static __always_inline __u64 php_current_opline(struct frame_walk* walk, const struct php_state* state,
                                                struct php_frame* frame) {
  const struct php_layout* layout = php_layout_of(walk);
  const __u64 opline = walk->registers[layout->opline_slot & 31];
  if (walk->registers[layout->frame_slot & 31] == frame->execute_data && php_is_own_op(state, opline)) return opline;
  const __u64 most_bytes = PHP_MOST_COPIED_OPS * sizeof state->op;
  const __u64 saved = state->data.opline - state->opcodes;
  const __u64 skipped =
      state->ops_bytes > most_bytes && saved < state->ops_bytes && saved > most_bytes / 2 ? saved - most_bytes / 2 : 0;
  const __u64 bytes = state->ops_bytes - skipped < most_bytes ? state->ops_bytes - skipped : most_bytes;
  frame->flags |= PHP_FRAME_LINE_IN_DOUBT;
  frame->ops = state->opcodes + skipped;
  frame->op_count = (__u16)(bytes / sizeof state->op);
  want_object(walk, frame->ops, bytes);
  return state->data.opline;
}

/// Adds what only a function written in PHP has.
static __always_inline int php_add_source(struct frame_walk* walk, struct php_state* state, struct php_frame* frame) {
  const struct php_layout* layout = php_layout_of(walk);
  const __u64 function = state->data.func;
  if (!walk_read(walk, &state->source, sizeof state->source, function + layout->offsets.filename)) return 0;
  frame->filename = state->source.filename;
  php_want_string(walk, frame->filename);
  state->opcodes = walk_u64(walk, function + layout->offsets.opcodes);
  state->ops_bytes = walk_u32(walk, function + layout->offsets.last) * sizeof state->op;

  __u64 opline = state->data.opline;
  if (frame->flags & PHP_FRAME_DELEGATES) {
    // Before 8.4, a generator has already moved on to the op after `yield from`.
    if ((walk_u32(walk, opline + __builtin_offsetof(struct php_op, opcode)) & 0xff) != PHP_OP_YIELD_FROM) {
      opline -= sizeof state->op;
    }
  } else if (state->last_added == 0 && layout->opline_home != PHP_OPLINE_IN_FRAME) {
    opline = layout->opline_home == PHP_OPLINE_IN_REGISTER ? php_current_opline(walk, state, frame) : 0;
  }
  // While an exception is handled, the opline is not the function's own.
  if (!php_is_own_op(state, opline) || !walk_read(walk, &state->op, sizeof state->op, opline)) return 1;
  // An included file's ops are freed while its frame is still the current one.
  const __u32 line = state->op.lineno;
  if (line >= state->source.line_start && line <= state->source.line_end) frame->line = line;
  if (state->op.opcode == PHP_OP_INCLUDE) frame->inclusion = (__u8)state->op.extended_value;
  return 1;
}

static __always_inline void php_add_names(struct frame_walk* walk, const struct php_function* function,
                                          struct php_frame* frame) {
  frame->function_name = function->function_name;
  php_want_string(walk, frame->function_name);
  // A closure's scope is whatever it is bound to, and an included file has that of its includer.
  const int is_closure = (function->fn_flags & (PHP_ACC_CLOSURE | PHP_ACC_FAKE_CLOSURE)) == PHP_ACC_CLOSURE;
  if (is_closure || function->function_name == 0 || function->scope == 0) return;
  frame->class_name = walk_u64(walk, function->scope + PHP_CLASS_NAME);
  php_want_string(walk, frame->class_name);
  if (frame->class_name != 0) return;
  frame->class_name = function->scope;
  frame->flags |= PHP_FRAME_CLASS_UNREAD;
}

/// `state->data` is the frame at `address`.
static __always_inline enum step_result php_add_frame(struct frame_walk* walk, struct php_state* state, __u64 address,
                                                      __u8 flags) {
  const struct php_function* function = &state->function;
  if (!walk_read(walk, &state->function, sizeof state->function, state->data.func)) return STEP_TORN;
  const int is_internal = function->type == PHP_INTERNAL_FUNCTION;
  if (!is_internal && function->type != PHP_USER_FUNCTION && function->type != PHP_EVAL_CODE) return STEP_TORN;
  // Two stand-ins do nothing of their own: that for a missing constructor, and that which leads to __call.
  const int is_nameless = is_internal && function->function_name == 0;
  if (is_nameless ? walk_u64(walk, state->data.func + php_layout_of(walk)->offsets.handler) != 0
                  : !is_internal && (function->fn_flags & PHP_ACC_TRAMPOLINE)) {
    return STEP_GOES_ON;
  }

  struct php_frame* frame = (struct php_frame*)add_frame(walk, 0);
  frame->execute_data = address;
  if (is_internal) flags |= is_nameless ? PHP_FRAME_FIBER_BOTTOM : PHP_FRAME_INTERNAL;
  if (flags == 0 && (state->data.call_info & PHP_CALL_TOP)) flags = PHP_FRAME_ENTRY;
  if (state->data.call_info & PHP_CALL_GENERATOR) flags |= PHP_FRAME_GENERATOR;
  frame->flags = flags;
  php_add_names(walk, function, frame);
  if (!is_internal && !php_add_source(walk, state, frame)) {
    walk->has_frame = 0;
    return STEP_TORN;
  }
  if (state->last_added == 0 || !(flags & PHP_FRAME_DELEGATES)) state->last_added = address;
  return STEP_GOES_ON;
}

static __always_inline enum step_result php_step(struct frame_walk* walk) {
  struct php_state* state = (struct php_state*)walk->state;
  const struct php_offsets* offsets = &php_layout_of(walk)->offsets;
  if (!state->has_started) {
    state->has_started = 1;
    return php_find_innermost(walk, state) ? STEP_GOES_ON : STEP_TORN;
  }

  const __u64 delegator = state->delegator;
  __u64 address = state->next;
  if (delegator != 0) {
    address = walk_u64(walk, delegator + offsets->generator_execute_data);
    state->delegator = walk_u64(walk, delegator + offsets->generator_parent);
    // The generator that runs has a parent too once it has begun a `yield from` of its own.
    if (address == state->last_added) state->delegator = 0;
    if (state->delegator == 0 || address == 0) return STEP_GOES_ON;
  }
  if (address == 0) return STEP_WHOLE;
  if (!walk_read(walk, &state->data, sizeof state->data, address)) return STEP_TORN;
  if (delegator == 0) state->next = state->data.prev_execute_data;
  if (state->data.func != 0) return php_add_frame(walk, state, address, delegator != 0 ? PHP_FRAME_DELEGATES : 0);
  if ((state->data.call_info & 0xff) == PHP_IS_OBJECT) state->delegator = state->data.this_object;
  return STEP_GOES_ON;
}
