#pragma once

// The Zend engine's structs and constants, by its own names without the prefix, and what the walker makes of them.
// scripts/layouts/php checks them against each version's headers.

#include "../interpreters/bpf_record.h"

// NOLINTBEGIN(performance-enum-size)
enum {
  PHP_STRING_LENGTH = 16,
  PHP_STRING_TEXT = 24,
  PHP_CLASS_NAME = 8,
  PHP_IS_OBJECT = 8,
  PHP_HYBRID_VM = 4,
  /// A function's type.
  PHP_INTERNAL_FUNCTION = 1,
  PHP_USER_FUNCTION = 2,
  PHP_EVAL_CODE = 4,
  /// Bits of call_info.
  PHP_CALL_TOP = 1 << 17,
  PHP_CALL_GENERATOR = 1 << 24,
  /// Bits of fn_flags.
  PHP_ACC_TRAMPOLINE = 1 << 18,
  PHP_ACC_CLOSURE = 1 << 22,
  PHP_ACC_FAKE_CLOSURE = 1 << 23,
  /// Opcodes, and the extended values of the first.
  PHP_OP_INCLUDE = 73,
  PHP_OP_YIELD_FROM = 166,
  PHP_EVAL = 1,
  PHP_INCLUDE = 2,
  PHP_INCLUDE_ONCE = 4,
  PHP_REQUIRE = 8,
  PHP_REQUIRE_ONCE = 16,
};

/// These two are only the start of the engine's.
struct php_execute_data {
  __u64 opline, call, return_value, func, this_object;
  __u32 call_info, num_args;
  __u64 prev_execute_data;
};

struct php_function {
  __u8 type;
  __u32 fn_flags;
  __u64 function_name, scope;
};

struct php_op {
  __u64 handler;
  __u32 op1, op2, result, extended_value, lineno;
  __u8 opcode;
};

/// The offsets that differ between versions.
struct php_offsets {
  /// In executor_globals.
  __u32 current_execute_data;
  /// In an op_array, and in an internal function.
  __u32 last, opcodes, filename, handler;
  /// In a generator. Its parent is the generator that it yields from.
  __u32 generator_execute_data, generator_parent;
};

/// Where the VM keeps the innermost frame's opline.
enum php_opline_home {
  PHP_OPLINE_IN_REGISTER,
  PHP_OPLINE_IN_FRAME,
  /// It is an argument of the handlers, which keep it where they like.
  PHP_OPLINE_UNKNOWN,
};

/// The `layout` of a PHP interpreter. Its addresses are the file's.
struct php_layout {
  struct php_offsets offsets;
  __u32 opline_home;
  /// Perf's slots of the hybrid VM's two global registers.
  __u32 frame_slot, opline_slot;
  /// Of executor_globals, or in a thread-safe build of executor_globals_offset. A program can take a library's
  /// variable for its own, so there this is the GOT's slot.
  __u64 globals;
  __u32 globals_is_slot;
  /// In a thread-safe build, _tsrm_ls_cache is this far from the thread pointer, or this GOT slot says how far.
  __u32 is_thread_safe;
  __u64 tls_offset, tls_slot;
  /// zend_generator_resume.
  __u64 resume_start, resume_end;
};

enum php_frame_flag {
  PHP_FRAME_INTERNAL = 1,
  /// execute_ex was called for it.
  PHP_FRAME_ENTRY = 2,
  PHP_FRAME_GENERATOR = 4,
  /// It waits in `yield from`. A run of these comes outermost first.
  PHP_FRAME_DELEGATES = 8,
  /// No function's: the frames after it are those that resumed the fiber.
  PHP_FRAME_FIBER_BOTTOM = 16,
  /// `class_name` is the class itself, whose page could not be read.
  PHP_FRAME_CLASS_UNREAD = 32,
  /// The sampled registers were not this frame's, so `line` is that of the last opline that it saved.
  PHP_FRAME_LINE_IN_DOUBT = 64,
};

/// The words of a walked frame.
struct php_frame {
  __u64 execute_data;
  /// Strings, of which the record has copies. Any can be null.
  __u64 function_name, class_name, filename;
  /// With a line in doubt, the record has a copy of the function's ops from here on.
  __u64 ops;
  __u32 line;
  __u8 flags;
  /// If the frame is including a file, how: PHP_REQUIRE, say.
  __u8 inclusion;
  __u16 op_count;
};
// NOLINTEND(performance-enum-size)
