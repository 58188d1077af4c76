#pragma once

// What the BPF program and the recorder agree on. It is C, for both compile it.
//
// The program writes to the same ring as the sample that it runs for, just before the kernel writes that sample: a
// stack_head, and then a stack_page for each page that it could read. Their order in the ring is what joins them.

#ifdef __cplusplus
#include <linux/types.h>
#endif

// NOLINTBEGIN(performance-enum-size)
enum {
  STACK_PAGE_BYTES = 4096,
  STACK_REGISTER_SLOTS = 33,
  STACK_CODE_BYTES = 16,
};

enum stack_message_kind {
  STACK_HEAD,
  /// A page of the stack that sp is in.
  STACK_PAGE,
  /// The first page of some other memory, such as a stack that the task has left.
  REGION_FIRST_PAGE,
  /// A later page of that region.
  REGION_PAGE,
  /// What a runtime has found out: a stack_page whose address is the runtime's tag, and then its words.
  RUNTIME_RECORD,
  /// Ends the messages for a deep stack: a stack_page whose size is the number of periods that the sample stands for,
  /// and whose address is the nanoseconds that the copy took.
  COPY_COST,
  /// The next part of the record of an interpreter's frames, after a stack_page.
  FRAME_RECORD,
  /// As a RUNTIME_RECORD, but so large that its bytes count as stack in the ring.
  VARIABLE_RECORD,
  /// A wakeup_message, which stands for the sample that the kernel would write.
  WAKEUP,
};
// NOLINTEND(performance-enum-size)

struct stack_head {
  __u32 kind;
  /// Of the red zone, which follows and ends at `address`.
  __u32 size;
  /// Where the copy starts, which is the user sp.
  __u64 address;
  /// From the task's own pt_regs, by perf's slot numbers.
  __u64 registers[STACK_REGISTER_SLOTS];
  /// The user pc, or zero if `code` could not be read there.
  __u64 code_address;
  __u8 code[STACK_CODE_BYTES];
};

struct stack_page {
  __u32 kind;
  /// Of the bytes that follow.
  __u32 size;
  __u64 address;
};

/// The current thread has woken one of the target's.
struct wakeup_message {
  __u32 kind;
  /// Zero in an interrupt, which wakes on no thread's behalf.
  __u8 is_by_thread;
  /// Whether the messages before it are the waker's user state.
  __u8 has_state;
  __u8 is_32_bit;
  __u8 unused;
  /// A recording keeps these two as the sample's raw data.
  __u32 woken_tid;
  char comm[16];
};

/// One for each CPU, in memory that both sides map.
struct stack_flow {
  /// The difference is how much stack waits in the ring.
  __u64 bytes_sent;
  __u64 bytes_received;
  /// How much of the ring stacks may fill. The rest is for the samples themselves.
  __u64 ring_budget_bytes;
  /// The fields of CopyBudget.
  __u64 bytes_per_microsecond;
  __u64 sample_budget_ns;
  __u64 cheap_bytes;
  __u64 longest_copy_ns;
  /// How near the samples that were skipped have come to earning the next, out of 2^32. It starts at random.
  __u64 turn;
};

/// Where the kernel loaded a process's program. Unlike a pid, it passes to a forked child, ends with an exec, and is
/// the same in every pid namespace.
struct program_key {
  __u64 start_code, end_code, start_stack;
};

/// Set before the program is loaded.
struct stack_settings {
  __u64 most_stack_bytes;
  __u64 reads_variables;
  /// The inode of the recorder's pid namespace. Zero unless wake-ups are wanted.
  __u64 pid_namespace;
};
