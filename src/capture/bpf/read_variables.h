#pragma once

// The part of the BPF capture that reads variables. It runs the steps of a plan at three kinds of moment:
//
// - At each sample, for globals and thread-locals.
// - At a function's entry, for its parameters. The results are kept by the entry's sp, and sent with each sample while
//   the call may still run. User space takes them only if the unwound stack has that function there.
// - For a pointer in a local variable, which cannot be found without unwinding. So a search looks for a return address
//   into the function, runs the steps on each word near it and each register, and sends the memory that they read.
//   User space then follows the true pointer through that copy. A wrong guess costs time, and never gives a value.

#include "variables_protocol.h"

enum {
  RESULT_BYTES = 16 << 10,
  CALL_RESULT_BYTES = 4 << 10,
  /// Of one function's recursive calls, how many a thread remembers, and how many go with a sample.
  OPEN_CALLS = 32,
  SENT_CALLS = 8,
  SEARCHED_STACK_BYTES = 64 << 10,
  SEARCH_WINDOW_BYTES = 512,
  /// Callees save the function's registers just below its frame.
  SAVED_REGISTER_BYTES = 384,
  /// A word that a call has left behind can look like a frame.
  SEARCHED_FRAMES = 3,
  LOWEST_ADDRESS = 0x10000,
};

enum reader_key { SAMPLING_READER, UPROBE_READER, ENTRY_READER, READER_COUNT };

struct variable_reader {
  __u64 is_busy;
  struct plan_key key;
  struct user_frame frame;
  __u64 registers[STACK_REGISTER_SLOTS];
  __u64 thread_pointer, runtime_tag, runtime_record[RUNTIME_RECORD_WORDS + 1];
  __u64 first_step, is_searching, candidate;
  __u64 sp, stack_end, at, words_start, frames_found;
  __u64 search, function, calls_sent, entered;
  struct read_value values[READ_MOST_STEPS];
  __u8 window[SEARCH_WINDOW_BYTES + 8];
  __u64 used;
  /// It is sent or stored with the results. A read_result has the same size.
  struct stack_page header;
  __u8 results[RESULT_BYTES + CALL_RESULT_BYTES + sizeof(struct read_result)];
};

struct call_key {
  __u64 pid, sp;
};

struct call_results {
  struct read_result call;
  __u8 results[CALL_RESULT_BYTES];
};

/// By function, the sp of each call that may not have returned, the outermost first.
struct open_calls {
  __u64 count[ENTRY_FUNCTIONS];
  __u64 sp[ENTRY_FUNCTIONS][OPEN_CALLS];
};

struct open_calls no_open_calls;

// The recorder gives the last three their size, if it has variables to read.

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, READER_COUNT);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct variable_reader));
} readers SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);
  __uint(key_size, sizeof(struct plan_key));
  __uint(value_size, sizeof(struct read_plan));
} plans SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);
  __uint(key_size, sizeof(struct call_key));
  __uint(value_size, sizeof(struct call_results));
} calls SEC(".maps");

/// By tid.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct open_calls));
} thread_calls SEC(".maps");

struct reading {
  struct variable_reader* reader;
  const struct read_plan* plan;
  struct open_calls* open;
};

static __always_inline __u64 min(__u64 a, __u64 b) { return a < b ? a : b; }

/// `value`, or else `limit`, in a form that shows the verifier the bound.
static __always_inline __u64 at_most(__u64 value, __u64 limit) {
  barrier_var(value);
  if (value > limit) value = limit;
  barrier_var(value);
  return value;
}

/// Null if there is no room. Otherwise at least CALL_RESULT_BYTES follow it.
static __always_inline struct read_result* next_result(struct variable_reader* reader) {
  __u64 used = reader->used;
  barrier_var(used);
  return used < RESULT_BYTES ? (struct read_result*)(reader->results + used) : 0;
}

static __always_inline void add_result(struct variable_reader* reader, struct read_result result, __u64 bytes) {
  struct read_result* slot = next_result(reader);
  if (!slot) return;
  *slot = result;
  reader->used += sizeof result + (bytes + 7) / 8 * 8;
}

/// A read that faults is slow.
static __always_inline int can_be_address(__u64 address) { return address >= LOWEST_ADDRESS && address >> 56 == 0; }

static __always_inline struct read_value load_value(struct variable_reader* reader, __u64 address, __u64 size) {
  struct read_value value = {0, 0};
  struct read_result* slot = next_result(reader);
  if (!slot || !can_be_address(address)) return value;
  __u64* word = (__u64*)(slot + 1);
  *word = 0;
  value.is_known = bpf_probe_read_user(word, (__u32)at_most(size, 8), (void*)address) == 0;
  value.bits = *word;
  if (value.is_known && reader->is_searching)
    add_result(reader, (struct read_result){RESULT_MEMORY, 0, (__u32)size, address}, size);
  return value;
}

/// A search does not know the length, and the text may have no NUL before its mapping ends.
static __always_inline void copy_text(struct variable_reader* reader, __u64 address) {
  struct read_result* slot = next_result(reader);
  if (!slot || !can_be_address(address)) return;
  long size = bpf_probe_read_user_str(slot + 1, READ_TEXT_BYTES + 2, (void*)address);
  // The last byte of a text that fills the buffer is a NUL that the target does not have.
  if (size == READ_TEXT_BYTES + 2) --size;
  if (size < 0) {
    size = (long)at_most(STACK_PAGE_BYTES - address % STACK_PAGE_BYTES, READ_TEXT_BYTES);
    if (bpf_probe_read_user(slot + 1, (__u32)size, (void*)address) != 0) return;
  }
  add_result(reader, (struct read_result){RESULT_MEMORY, 0, (__u32)size, address}, (__u64)size);
}

static __always_inline void emit_text(struct variable_reader* reader, const struct read_step* step, __u64 address,
                                      __u64 length) {
  struct read_result* slot = next_result(reader);
  if (!slot || (length != 0 && !can_be_address(address))) return;
  // One byte more than is kept shows that the text was cut.
  const __u64 wanted = at_most(length, READ_TEXT_BYTES + 1);
  const int is_string = step->operation == READ_EMIT_STRING;
  long size = (long)wanted;
  if (is_string) {
    size = bpf_probe_read_user_str(slot + 1, (__u32)wanted + 1, (void*)address) - 1;
  } else if (wanted != 0 && bpf_probe_read_user(slot + 1, (__u32)wanted, (void*)address) != 0) {
    size = -1;
  }
  const __u16 kind = size >= 0 ? RESULT_TEXT : is_string ? RESULT_ABSENT_STRING : RESULT_ABSENT_BYTES;
  add_result(reader,
             (struct read_result){kind, (__u16)step->constant, (__u32)(size >= 0 ? (__u64)size : wanted), address},
             size >= 0 ? (__u64)size : 0);
}

static long run_read_step(__u32 turn, struct reading* reading) {
  struct variable_reader* reader = reading->reader;
  const __u64 index = at_most(reader->first_step + turn, READ_MOST_STEPS - 1);
  const struct read_step* step = &reading->plan->steps[index];
  const struct read_value* left = &reader->values[step->left % READ_MOST_STEPS];
  const struct read_value* right = &reader->values[step->right % READ_MOST_STEPS];
  struct read_value* value = &reader->values[index];
  value->is_known = 1;
  switch (step->operation) {
    case READ_CONSTANT: value->bits = step->constant; break;
    case READ_REGISTER: value->bits = reader->registers[at_most(step->constant, STACK_REGISTER_SLOTS - 1)]; break;
    case READ_CANDIDATE: value->bits = reader->candidate; break;
    case READ_THREAD_POINTER: *value = (struct read_value){reader->thread_pointer, reader->thread_pointer != 0}; break;
    case READ_RUNTIME_WORD:
      value->bits = reader->runtime_record[at_most(step->constant, RUNTIME_RECORD_WORDS)];
      value->is_known = reader->runtime_tag == step->size;
      break;
    case READ_LOAD: *value = load_value(reader, left->is_known ? left->bits + step->constant : 0, step->size); break;
    case READ_EXTEND:
      *value = (struct read_value){extend_bits(left->bits, step->size, step->is_signed), left->is_known};
      break;
    case READ_EMIT_NUMBER:
      if (left->is_known && !reader->is_searching)
        add_result(reader, (struct read_result){RESULT_NUMBER, (__u16)step->constant, 0, left->bits}, 0);
      break;
    case READ_EMIT_STRING:
    case READ_EMIT_BYTES:
      if (left->is_known && reader->is_searching) copy_text(reader, left->bits);
      if (left->is_known && !reader->is_searching && right->is_known) emit_text(reader, step, left->bits, right->bits);
      break;
    default: *value = combine_values(step->operation, *left, *right, step->is_signed);
  }
  return 0;
}

static __always_inline void run_plan(struct reading* reading) {
  reading->reader->first_step = reading->reader->is_searching = 0;
  bpf_loop(reading->plan->step_count, run_read_step, reading, 0);
}

static __always_inline const struct variable_search* current_search(const struct reading* reading) {
  return &reading->plan->searches[at_most(reading->reader->search, PLAN_SEARCHES - 1)];
}

static __always_inline int is_searched_code(const struct variable_search* search, __u64 address) {
  // arm64 keeps an authentication code in a return address's top bits.
  address = address << 16 >> 16;
  if (address < search->code[0].start || address > search->code[SEARCH_RANGES - 1].end) return 0;
#pragma unroll
  for (int range = 0; range < SEARCH_RANGES; ++range) {
    if (address <= search->code[range].end) return address >= search->code[range].start;
  }
  return 0;
}

/// The first turns try the registers, and the others the words from `words_start` on.
static long try_candidate(__u32 turn, struct reading* reading) {
  struct variable_reader* reader = reading->reader;
  const __u64 size = at_most(reading->plan->pointer_bytes, 8);
  const __u64 last = reader->candidate;
  reader->candidate = 0;
  if (turn < STACK_REGISTER_SLOTS) {
    if (reader->frames_found > 1) return 0;
    reader->candidate = reader->registers[at_most(turn, STACK_REGISTER_SLOTS - 1)];
  } else if (bpf_probe_read_user(&reader->candidate, (__u32)size,
                                 (void*)(reader->words_start + (turn - STACK_REGISTER_SLOTS) * size)) != 0) {
    return 1;
  }
  if (turn == 0 || reader->candidate != last) bpf_loop(current_search(reading)->step_count, run_read_step, reading, 0);
  return reader->used >= RESULT_BYTES;
}

/// Leaves `at` just past the next return address into the function, and `words_start` on it. Else that is zero.
static long look_for_frame(__u32 turn, struct reading* reading) {
  struct variable_reader* reader = reading->reader;
  const __u64 address = reader->at;
  const __u64 offset = address % SEARCH_WINDOW_BYTES;
  if (address >= reader->stack_end) return 1;
  // A large local array that was never touched has no pages, and reads as zeros.
  if (turn == 0 || offset == 0) bpf_probe_read_user(reader->window, SEARCH_WINDOW_BYTES, (void*)(address - offset));
  const __u64 word = *(__u64*)(reader->window + offset);
  reader->at += reading->plan->pointer_bytes;
  if (!is_searched_code(current_search(reading), reading->plan->pointer_bytes == 8 ? word : (__u32)word)) return 0;
  reader->words_start = address;
  return 1;
}

static long search_frame(__u32 turn, struct reading* reading) {
  struct variable_reader* reader = reading->reader;
  const struct variable_search* search = current_search(reading);
  const int is_leaf = turn == 0 && (is_searched_code(search, reader->registers[PC_SLOT]) ||
                                    is_searched_code(search, reader->registers[LINK_SLOT]));
  reader->words_start = is_leaf ? reader->sp : 0;
  if (!is_leaf) bpf_loop(SEARCHED_STACK_BYTES / 4, look_for_frame, reading, 0);
  if (reader->words_start == 0) return 1;
  ++reader->frames_found;
  // A leaf can keep variables below sp.
  const __u64 below = min(SAVED_REGISTER_BYTES, reader->words_start - reader->sp + RED_ZONE_BYTES);
  reader->words_start -= below;
  const __u64 words = (below + search->frame_bytes) / reading->plan->pointer_bytes;
  bpf_loop((__u32)(STACK_REGISTER_SLOTS + words), try_candidate, reading, 0);
  return 0;
}

static long run_search(__u32 index, struct reading* reading) {
  struct variable_reader* reader = reading->reader;
  reader->search = index;
  const struct variable_search* search = current_search(reading);
  if ((reader->entered << 1 >> (search->unless_entered & 63) & 1) != 0) return 0;
  reader->is_searching = 1;
  reader->first_step = search->first_step;
  reader->at = reader->sp;
  reader->frames_found = 0;
  bpf_loop(SEARCHED_FRAMES, search_frame, reading, 0);
  return 0;
}

static __always_inline __u64* open_count(const struct reading* reading) {
  return &reading->open->count[at_most(reading->reader->function, ENTRY_FUNCTIONS - 1)];
}

static __always_inline __u64* open_sp(const struct reading* reading, __u64 depth) {
  return &reading->open->sp[at_most(reading->reader->function, ENTRY_FUNCTIONS - 1)][at_most(depth, OPEN_CALLS - 1)];
}

static long add_open_call(__u32 turn, struct reading* reading) {
  struct variable_reader* reader = reading->reader;
  const struct call_key key = {bpf_get_current_pid_tgid() >> 32, *open_sp(reading, *open_count(reading) - 1 - turn)};
  const struct call_results* call = key.sp >= reader->sp ? bpf_map_lookup_elem(&calls, &key) : 0;
  struct read_result* slot = next_result(reader);
  if (!call || !slot) return 0;
  const __u64 size = sizeof call->call + at_most(call->call.size, CALL_RESULT_BYTES);
  bpf_probe_read_kernel(slot, (__u32)size, call);
  reader->used += size;
  reader->entered |= 1ULL << (reader->function & 63);
  return ++reader->calls_sent == SENT_CALLS;
}

static long add_open_calls(__u32 function, struct reading* reading) {
  reading->reader->function = function;
  reading->reader->calls_sent = 0;
  bpf_loop((__u32)*open_count(reading), add_open_call, reading, 0);
  return 0;
}

static __always_inline __u64 innermost_pid(void) {
  const struct pid* pid = 0;
  __u32 level = 0;
  __u32 number = 0;
  bpf_probe_read_kernel(&pid, sizeof pid, &bpf_get_current_task_btf()->group_leader->thread_pid);
  bpf_probe_read_kernel(&level, sizeof level, &pid->level);
  bpf_probe_read_kernel(&number, sizeof number, (const char*)&pid->numbers + level * sizeof(struct upid));
  return number;
}

static __always_inline const struct read_plan* find_plan(struct variable_reader* reader, __u64 address) {
  reader->key.pid = innermost_pid();
  reader->key.address = address;
  const struct read_plan* own = bpf_map_lookup_elem(&plans, &reader->key);
  reader->key.pid = 0;
  return own ? own : bpf_map_lookup_elem(&plans, &reader->key);
}

/// Leaves a sample's results in `reader`, whose program, registers, stack bounds and runtime record are set.
static __always_inline void read_variables(struct variable_reader* reader, int is_call) {
  struct reading reading = {reader, find_plan(reader, 0), &no_open_calls};
  reader->used = reader->entered = 0;
  if (!reading.plan) return;
  const struct read_plan* for_samples = reading.plan;
  add_result(reader, (struct read_result){RESULT_PLAN, 0, 0, for_samples->number}, 0);
  run_plan(&reading);

  reading.plan = is_call ? find_plan(reader, reader->registers[PC_SLOT]) : 0;
  if (reading.plan) run_plan(&reading);

  reading.plan = for_samples;
  const __u32 tid = (__u32)bpf_get_current_pid_tgid();
  struct open_calls* open = bpf_map_lookup_elem(&thread_calls, &tid);
  if (open) {
    reading.open = open;
    bpf_loop(ENTRY_FUNCTIONS, add_open_calls, &reading, 0);
  }
  bpf_loop(for_samples->search_count, run_search, &reading, 0);
}

/// A call at or below the new one's sp has returned.
static long close_returned_call(__u32 turn, struct reading* reading) {
  __u64* count = open_count(reading);
  if (*count == 0 || *open_sp(reading, *count - 1) > reading->reader->sp) return 1;
  --*count;
  return 0;
}

/// Keeps the results of a call that begins. False if it could not.
static __always_inline int keep_call(struct variable_reader* reader) {
  const __u64 entry = reader->registers[PC_SLOT];
  const __u32 tid = (__u32)bpf_get_current_pid_tgid();
  struct reading reading = {reader, find_plan(reader, entry), bpf_map_lookup_elem(&thread_calls, &tid)};
  if (!reading.plan) return 0;
  if (!reading.open) {
    bpf_map_update_elem(&thread_calls, &tid, &no_open_calls, 0);
    reading.open = bpf_map_lookup_elem(&thread_calls, &tid);
    if (!reading.open) return 0;
  }
  reader->used = 0;
  add_result(reader, (struct read_result){RESULT_ENTRY, 0, 0, entry}, 0);
  run_plan(&reading);
  if (reader->used > CALL_RESULT_BYTES) return 0;

  reader->function = reading.plan->function;
  bpf_loop(OPEN_CALLS, close_returned_call, &reading, 0);
  __u64* count = open_count(&reading);
  *open_sp(&reading, *count) = reader->sp;
  *count = min(*count + 1, OPEN_CALLS);
  *(struct read_result*)&reader->header = (struct read_result){RESULT_CALL, 0, (__u32)reader->used, reader->sp};
  const struct call_key key = {bpf_get_current_pid_tgid() >> 32, reader->sp};
  return bpf_map_update_elem(&calls, &key, &reader->header, 0) == 0;
}
