#pragma once

// Where one build of CPython keeps what the walker reads. scripts/layouts/python.py derives the offsets.

#include "../interpreters/bpf_record.h"

/// In bytes. A field that the version lacks is zero.
struct python_offsets {
  /// _PyRuntime has a list of interpreters, and each of those a list of thread states.
  __u32 interpreters_head, interpreter_next, threads_head, thread_next, thread_id, thread_bytes;
  /// To the innermost frame, or in 3.11 and 3.12 to the innermost _PyCFrame.
  __u32 thread_frame, cframe_frame, cframe_previous;
  __u32 frame_previous, frame_code, frame_instruction, frame_owner, frame_stack_pointer, frame_tlbc_index;
  __u32 object_type, type_name;
  /// `code_name` is the qualified one from 3.11 on.
  __u32 code_name, code_file, code_first_line, code_line_table, code_instructions, code_tlbc, tlbc_entries;
  __u32 bytes_size, bytes_data;
  /// A str's characters follow a header of one size if they are ASCII, and of another if not.
  __u32 str_length, str_state, str_kind_shift, str_ascii_data, str_compact_data;
  /// asyncio's, from 3.14 on. `running_task` counts from the end of the PyThreadState.
  __u32 running_task, task_coroutine, task_is_task, task_awaited_by, task_awaited_by_is_set;
  __u32 coroutine_frame, coroutine_state, state_awaiting, set_used, set_table;
};

struct python_layout {
  /// _PyRuntime and PyCode_Type in the file.
  __u64 runtime, runtime_bytes, code_type;
  __u32 minor;
  /// How much of a frame and of a code object holds their fields.
  __u32 frame_bytes, code_bytes;
  struct python_offsets at;
};

// NOLINTBEGIN(performance-enum-size)
/// The words of a frame in the record.
enum python_word {
  /// The addresses of objects. All are zero for an entry frame, which only marks a place on the native stack.
  /// One without a place takes back the frames before it.
  PYTHON_NAME,
  PYTHON_FILE,
  PYTHON_LINE_TABLE,
  PYTHON_FIRST_LINE,
  /// In bytes from the start of the bytecode, and negative before the first.
  PYTHON_INSTRUCTION,
  /// Zero for the thread's own frames. N for those of the task that is N steps up from the running one, which come
  /// outermost first.
  PYTHON_AWAITER,
};

/// A str's state, after `str_kind_shift`. The kind is the bytes in a character.
enum { PYTHON_STR_KIND = 7, PYTHON_STR_COMPACT = 8, PYTHON_STR_ASCII = 16 };
// NOLINTEND(performance-enum-size)
