#pragma once

// Walks a thread's frames in CPython.
//
// The thread's state is found in the interpreters' lists, by its pthread_t, which needs nothing of the C library or of
// how the program was linked. Its frames are a list, innermost first. Each entry into the evaluation loop leaves a mark
// on the native stack: a _PyCFrame in 3.11 and 3.12, and an entry frame in the list from 3.13 on. A chain is whole only
// if it passes every mark and ends at one. Earlier versions have no mark, but one native frame for each frame.

#include "../interpreters/bpf_walk.h"
#include "bpf_layout.h"

enum {
  /// A pthread_t is the thread pointer on x86-64, and lies a little below it on arm64.
  PYTHON_MOST_PTHREAD_BYTES = 4096,
  /// From 3.12 on, a frame with this owner or a later one is an entry frame.
  PYTHON_OWNED_BY_INTERPRETER = 3,
  /// From 3.14 on, a reference that a frame holds has a tag.
  PYTHON_TAG_BITS = 3,
  PYTHON_BLOCK_BYTES = 256,
  /// No line table has more for each byte of bytecode, on average, so the rest need not be copied.
  PYTHON_MOST_TABLE_BYTES_PER_BYTE = 6,
  PYTHON_MOST_AWAITERS = 64,
  PYTHON_SMALL_SET_ENTRIES = 8,
  PYTHON_PROLOGUE_BYTES = 320,
#if defined(__TARGET_ARCH_arm64) || defined(__aarch64__)
  PYTHON_PC_SLOT = 32,
#else
  PYTHON_PC_SLOT = 8,
#endif
};

enum python_phase { PYTHON_START, PYTHON_THREADS, PYTHON_FRAMES, PYTHON_FIND_AWAITER, PYTHON_AWAITERS_FRAMES };

struct python_walk {
  __u64 phase;
  __u64 interpreter, thread, frame;
  /// The innermost _PyCFrame that is left, the one after it, and the first frame that is that one's.
  __u64 cframe, outer_cframe, outer_frame;
  __u64 was_entry, has_left_first_cframe;
  /// In 3.11: the last frame was called by Python code, in the same run of the evaluation loop.
  __u64 was_inlined;
  /// A frame that is half linked can close a circle. Brent's method finds that: a frame is noted at each power of two.
  __u64 count, noted_frame;
  /// The running task or one that awaits it, and the frame at which the running one's own begin.
  __u64 task, task_frame, coroutine, coroutine_type, awaiter;
  /// Of the frame that was read last.
  __u64 previous, code, instruction, owner, stack_pointer, tlbc_index;
  /// The first bytes of an object.
  __u8 block[PYTHON_BLOCK_BYTES + 8];
};

_Static_assert(sizeof(struct python_walk) <= sizeof(((struct frame_walk*)0)->state), "");

#define PYTHON_STATE(walk) ((struct python_walk*)(walk)->state)
#define PYTHON_LAYOUT(walk) ((const struct python_layout*)(walk)->interpreter.layout)

static __always_inline int python_read_block(struct frame_walk* walk, __u64 address, __u32 size) {
  return walk_read(walk, PYTHON_STATE(walk)->block, size % PYTHON_BLOCK_BYTES, address);
}

static __always_inline __u64 python_u64(struct frame_walk* walk, __u32 offset) {
  return *(__u64*)(PYTHON_STATE(walk)->block + (offset & (PYTHON_BLOCK_BYTES - 8)));
}

static __always_inline __s32 python_s32(struct frame_walk* walk, __u32 offset) {
  return *(__s32*)(PYTHON_STATE(walk)->block + (offset & (PYTHON_BLOCK_BYTES - 4)));
}

static __always_inline __u8 python_u8(struct frame_walk* walk, __u64 address) {
  __u8 value = 0;
  return walk_read(walk, &value, sizeof value, address) ? value : 0;
}

static __always_inline void python_want_str(struct frame_walk* walk, __u64 address) {
  const struct python_offsets* at = &PYTHON_LAYOUT(walk)->at;
  if (has_object(walk, address) || !python_read_block(walk, address, at->str_ascii_data)) return;
  const __u32 state = (__u32)python_s32(walk, at->str_state) >> (at->str_kind_shift & 31);
  const __u64 length = python_u64(walk, at->str_length) % WALK_MOST_NAME_BYTES;
  const __u64 header = state & PYTHON_STR_ASCII ? at->str_ascii_data : at->str_compact_data;
  want_object(walk, address, header + length * (state & PYTHON_STR_KIND));
}

static __always_inline int python_read_frame(struct frame_walk* walk, __u64 frame) {
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_layout* layout = PYTHON_LAYOUT(walk);
  if (!python_read_block(walk, frame, layout->frame_bytes)) return 0;
  state->previous = python_u64(walk, layout->at.frame_previous);
  state->code = python_u64(walk, layout->at.frame_code) & ~(__u64)PYTHON_TAG_BITS;
  // Up to 3.10 it is an index, which counts instructions in 3.10 and bytes before.
  state->instruction =
      layout->minor >= 11
          ? python_u64(walk, layout->at.frame_instruction)
          : (__u64)((__s64)python_s32(walk, layout->at.frame_instruction) * (layout->minor == 10 ? 2 : 1));
  state->owner = state->block[layout->at.frame_owner % PYTHON_BLOCK_BYTES];
  state->stack_pointer = python_u64(walk, layout->at.frame_stack_pointer);
  state->tlbc_index = (__u32)python_s32(walk, layout->at.frame_tlbc_index);
  return 1;
}

/// A program that embeds the library may have a copy of PyCode_Type, which then serves. It has the same tp_name.
static __always_inline int python_is_code_type(struct frame_walk* walk, __u64 type) {
  const struct python_layout* layout = PYTHON_LAYOUT(walk);
  const __u64 code_type = layout->code_type + walk->interpreter.load_bias;
  if (type == code_type) return 1;
  const __u64 name = walk_u64(walk, type + layout->at.type_name);
  return name != 0 && name == walk_u64(walk, code_type + layout->at.type_name);
}

/// Adds the frame that was read last. False if it does not hold a code object.
static __always_inline int python_add_frame(struct frame_walk* walk) {
  const struct python_walk* state = PYTHON_STATE(walk);
  const struct python_layout* layout = PYTHON_LAYOUT(walk);
  const struct python_offsets* at = &layout->at;
  if (!python_read_block(walk, state->code, layout->code_bytes)) return 0;
  if (!python_is_code_type(walk, python_u64(walk, at->object_type))) return 0;
  __u64 bytecode = layout->minor >= 11 ? state->code + at->code_instructions : 0;
  // A free-threaded build has a copy of the bytecode for each thread.
  if (at->code_tlbc != 0) {
    bytecode = walk_u64(walk, python_u64(walk, at->code_tlbc) + at->tlbc_entries + 8 * state->tlbc_index);
  }
  __u64* words = add_frame(walk, state->cframe);
  words[PYTHON_NAME] = python_u64(walk, at->code_name);
  words[PYTHON_FILE] = python_u64(walk, at->code_file);
  words[PYTHON_LINE_TABLE] = python_u64(walk, at->code_line_table);
  words[PYTHON_FIRST_LINE] = (__u64)python_s32(walk, at->code_first_line);
  words[PYTHON_INSTRUCTION] = state->instruction - bytecode;
  words[PYTHON_AWAITER] = state->awaiter;

  python_want_str(walk, words[PYTHON_NAME]);
  python_want_str(walk, words[PYTHON_FILE]);
  const __u64 size = walk_u64(walk, words[PYTHON_LINE_TABLE] + at->bytes_size);
  const __u64 needed = (words[PYTHON_INSTRUCTION] + 32) * PYTHON_MOST_TABLE_BYTES_PER_BYTE;
  want_object(walk, words[PYTHON_LINE_TABLE], at->bytes_data + (size < needed ? size : needed));
  return 1;
}

static __always_inline void python_enter_cframe(struct frame_walk* walk, __u64 cframe) {
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_offsets* at = &PYTHON_LAYOUT(walk)->at;
  state->cframe = cframe;
  state->outer_cframe = walk_u64(walk, cframe + at->cframe_previous);
  state->outer_frame = walk_u64(walk, state->outer_cframe + at->cframe_frame);
}

static __always_inline void python_enter_thread(struct frame_walk* walk, __u64 thread) {
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_offsets* at = &PYTHON_LAYOUT(walk)->at;
  state->phase = PYTHON_FRAMES;
  state->was_entry = 1;
  state->was_inlined = 0;
  state->frame = walk_u64(walk, thread + at->thread_frame);
  if (at->cframe_previous != 0) {
    python_enter_cframe(walk, state->frame);
    state->frame = walk_u64(walk, state->cframe + at->cframe_frame);
  }
  if (at->running_task == 0) return;
  state->task = walk_u64(walk, thread + at->thread_bytes + at->running_task);
  state->coroutine = walk_u64(walk, state->task + at->task_coroutine);
  state->task_frame = state->coroutine + at->coroutine_frame;
}

/// A thread has a state in each interpreter that it has entered, so the search goes on after one is found.
static __always_inline enum step_result python_step_threads(struct frame_walk* walk) {
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_offsets* at = &PYTHON_LAYOUT(walk)->at;
  const __u64 thread = state->thread;
  if (thread == 0) {
    if (state->interpreter == 0) return STEP_WHOLE;
    state->thread = walk_u64(walk, state->interpreter + at->threads_head);
    state->interpreter = walk_u64(walk, state->interpreter + at->interpreter_next);
    return STEP_GOES_ON;
  }
  state->thread = walk_u64(walk, thread + at->thread_next);
  if (walk->thread_pointer - walk_u64(walk, thread + at->thread_id) < PYTHON_MOST_PTHREAD_BYTES) {
    python_enter_thread(walk, thread);
  }
  return STEP_GOES_ON;
}

static __always_inline int python_closes_circle(struct frame_walk* walk, __u64 frame) {
  struct python_walk* state = PYTHON_STATE(walk);
  if (frame == state->noted_frame) return 1;
  const __u64 count = ++state->count;
  if ((count & (count - 1)) == 0) state->noted_frame = frame;
  return 0;
}

/// At the end of a thread's frames, or of a _PyCFrame's.
static __always_inline enum step_result python_pass_boundary(struct frame_walk* walk) {
  struct python_walk* state = PYTHON_STATE(walk);
  const int lacks_entry = !state->was_entry && PYTHON_LAYOUT(walk)->minor >= 12;
  if (state->frame != state->outer_frame || lacks_entry || state->was_inlined) return STEP_TORN;
  if (state->outer_cframe != 0) {
    if (python_closes_circle(walk, state->outer_cframe)) return STEP_TORN;
    state->has_left_first_cframe = 1;
    python_enter_cframe(walk, state->outer_cframe);
  } else {
    state->phase = PYTHON_THREADS;
  }
  return STEP_GOES_ON;
}

/// The one future or task that awaits `task`. Zero if there is none, or several.
static __always_inline __u64 python_awaiter_of(struct frame_walk* walk, __u64 task) {
  const struct python_offsets* at = &PYTHON_LAYOUT(walk)->at;
  const __u64 awaiter = walk_u64(walk, task + at->task_awaited_by);
  if (!python_u8(walk, task + at->task_awaited_by_is_set)) return awaiter;
  if (walk_u64(walk, awaiter + at->set_used) != 1) return 0;
  // An entry is a key and its hash, which is -1 if the key has been removed.
  if (!python_read_block(walk, walk_u64(walk, awaiter + at->set_table), 16 * PYTHON_SMALL_SET_ENTRIES)) return 0;
  for (__u32 entry = 0; entry < 16 * PYTHON_SMALL_SET_ENTRIES; entry += 16) {
    if (python_u64(walk, entry) != 0 && python_u64(walk, entry + 8) != ~0ULL) return python_u64(walk, entry);
  }
  return 0;
}

static __always_inline void python_find_awaiter(struct frame_walk* walk) {
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_offsets* at = &PYTHON_LAYOUT(walk)->at;
  if (state->awaiter == 0) state->coroutine_type = walk_u64(walk, state->coroutine + at->object_type);
  state->task = python_awaiter_of(walk, state->task);
  if (state->task == 0 || ++state->awaiter > PYTHON_MOST_AWAITERS) {
    state->awaiter = state->task_frame = 0;
    state->phase = PYTHON_FRAMES;
  } else if (python_u8(walk, state->task + at->task_is_task)) {
    state->coroutine = walk_u64(walk, state->task + at->task_coroutine);
    state->phase = PYTHON_AWAITERS_FRAMES;
  }
}

static __always_inline int python_is_awaiting(struct frame_walk* walk, __u64 coroutine) {
  const struct python_offsets* at = &PYTHON_LAYOUT(walk)->at;
  return walk_u64(walk, coroutine + at->object_type) == PYTHON_STATE(walk)->coroutine_type &&
         python_u8(walk, coroutine + at->coroutine_state) == (__u8)at->state_awaiting;
}

/// What the frame that was read last awaits is on top of its stack, or from 3.15 on under one more word.
static __always_inline __u64 python_awaited(struct frame_walk* walk) {
  const __u64 depth = PYTHON_LAYOUT(walk)->minor >= 15 ? 16 : 8;
  return walk_u64(walk, PYTHON_STATE(walk)->stack_pointer - depth) & ~(__u64)PYTHON_TAG_BITS;
}

/// 3.11's compiled code can make a frame the current one before it sets its link, which is then an earlier frame's. But
/// a frame that is no entry frame has a caller in its own _PyCFrame, which has saved its stack pointer and, if it is a
/// generator, is running.
static __always_inline int python_follows_stale_link(struct frame_walk* walk, __u64 frame) {
  // How far `stacktop` and `is_entry` are before `owner`, and `gi_frame_state` before a generator's frame.
  enum { STACKTOP = 5, IS_ENTRY = 1, FRAME_STATE = 5 };
  enum { OWNED_BY_GENERATOR = 1, EXECUTING = 0 };
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_layout* layout = PYTHON_LAYOUT(walk);
  if (layout->minor != 11) return 0;
  const int is_stale =
      state->was_inlined && (python_s32(walk, layout->at.frame_owner - STACKTOP) < 0 ||
                             (state->owner == OWNED_BY_GENERATOR && python_u8(walk, frame - FRAME_STATE) != EXECUTING));
  state->was_inlined = state->block[(__u32)(layout->at.frame_owner - IS_ENTRY) % PYTHON_BLOCK_BYTES] == 0;
  return is_stale;
}

static __always_inline enum step_result python_step_frames(struct frame_walk* walk) {
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_layout* layout = PYTHON_LAYOUT(walk);
  const int is_awaiters = state->phase == PYTHON_AWAITERS_FRAMES;
  if (is_awaiters && !python_is_awaiting(walk, state->coroutine)) {
    state->phase = PYTHON_FIND_AWAITER;
    return STEP_GOES_ON;
  }
  if (!is_awaiters && (state->frame == 0 || state->frame == state->outer_frame)) return python_pass_boundary(walk);
  const __u64 frame = is_awaiters ? state->coroutine + layout->at.coroutine_frame : state->frame;
  if (python_closes_circle(walk, frame) || !python_read_frame(walk, frame) || python_follows_stale_link(walk, frame))
    return STEP_TORN;
  if (is_awaiters) {
    state->coroutine = python_awaited(walk);
  } else {
    state->frame = state->previous;
    state->was_entry = layout->minor >= 12 && state->owner >= PYTHON_OWNED_BY_INTERPRETER;
    if (frame == state->task_frame) state->phase = PYTHON_FIND_AWAITER;
  }
  if (!state->was_entry) return python_add_frame(walk) ? STEP_GOES_ON : STEP_TORN;
  add_frame(walk, frame);
  return STEP_GOES_ON;
}

/// The loop's prologue makes its _PyCFrame the thread's a moment before it fills it in. A chain that fails there is no
/// loss: the function has not begun, and its callers are in the next _PyCFrame.
static __always_inline enum step_result python_recover(struct frame_walk* walk) {
  struct python_walk* state = PYTHON_STATE(walk);
  const __u64 pc = walk->registers[PYTHON_PC_SLOT] - walk->interpreter.load_bias;
  if (pc - walk->interpreter.loop_start >= PYTHON_PROLOGUE_BYTES) return STEP_TORN;
  if (state->has_left_first_cframe || state->outer_cframe == 0) return STEP_TORN;
  state->frame = state->outer_frame;
  state->was_entry = 1;
  state->count = state->noted_frame = state->was_inlined = 0;
  python_pass_boundary(walk);
  add_frame(walk, 0);
  return STEP_GOES_ON;
}

static __always_inline enum step_result python_step(struct frame_walk* walk) {
  struct python_walk* state = PYTHON_STATE(walk);
  const struct python_layout* layout = PYTHON_LAYOUT(walk);
  switch (state->phase) {
    case PYTHON_START:
      state->interpreter = walk_u64(walk, layout->runtime + walk->interpreter.load_bias + layout->at.interpreters_head);
      state->phase = PYTHON_THREADS;
      return STEP_GOES_ON;
    case PYTHON_THREADS: return python_step_threads(walk);
    case PYTHON_FIND_AWAITER: python_find_awaiter(walk); return STEP_GOES_ON;
    default: return python_step_frames(walk) == STEP_TORN ? python_recover(walk) : STEP_GOES_ON;
  }
}
