// Runs for each sample, and sends the task's user registers and the live part of its stack. It does not unwind.

// Each header needs those before it.
// clang-format off
#include "kernel_types.h"
#include <bpf/bpf_helpers.h>
#include "protocol.h"
#include "arch.h"
#include "../../runtimes/bpf_runtimes.h"
#define read_target(walk, to, size, address) (bpf_probe_read_user(to, size, (void*)(address)) == 0)
#include "../../runtimes/interpreters/bpf_walkers.h"
#include "read_variables.h"
// clang-format on

// The kernel lends its helpers that read memory only to programs under a licence that the GPL can take.
char LICENSE[] SEC("license") = "Dual MIT/GPL";

enum {
  /// For a stack whose end nothing tells, such as a fiber's.
  UNKNOWN_STACK_BYTES = 256 << 10,
  /// A large local array that was never touched has no pages. A longer gap is taken for the end of such a stack.
  UNKNOWN_STACK_GAP_PAGES = 4,
  /// However high the rate is, a sample may have this much.
  GUARANTEED_BYTES = 32 << 10,
  /// The kernel puts the vector registers between the top of an alternate stack and the signal frame.
  SIGNAL_FRAME_SEARCH_BYTES = 16 << 10,
  /// Covers the words that a program's entry code reads above its first sp.
  ENTRY_SLACK_BYTES = 64,
  /// Until the first copy has been timed.
  USUAL_NS_PER_KIB = 300,
  /// An event with a shorter period, such as every context switch, is no timer, and none of its samples is skipped.
  LEAST_TIMER_PERIOD = 1000,
  /// A turn of an interpreter's walk costs as much as copying this many bytes.
  BYTES_PER_TURN = 256,
};

const volatile struct stack_settings settings;

#include "wakeups.h"

/// A sampling interrupt can arrive while a uprobe's program runs, so each kind has its own.
enum workspace_key { SAMPLING_WORKSPACE, UPROBE_WORKSPACE, WAKEUP_WORKSPACE, WORKSPACE_COUNT };

/// The loops keep their variables here, where the verifier does not follow their values through every turn.
struct workspace {
  __u64 is_busy;
  /// Bytes that may be copied now, and when that was worked out.
  __u64 credit;
  __u64 credit_time_ns;
  /// What copying has cost lately.
  __u64 ns_per_kib;
  __u64 at, end, allowance;
  __u32 gap_pages, most_gap_pages;
  __u64 ring_is_full;
  /// What the last sample's interpreter cost, in bytes, and its process's first sp.
  __u64 walk_bytes, walk_stack;
  __u64 alternate_low, alternate_size, interrupted_sp;
  struct runtime_memo memo;
  __u64 thread_memo;
  union runtime_scratch scratch;
  /// These two are sent as one message.
  struct stack_page record_header;
  struct runtime_stacks stacks;
  struct user_frame frame;
  struct stack_head head;
  __u8 red_zone[RED_ZONE_BYTES];
  struct stack_page page;
  __u8 page_bytes[STACK_PAGE_BYTES];
};

struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, WORKSPACE_COUNT);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct workspace));
} workspaces SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u32));
} rings SEC(".maps");

struct {
  __uint(type, BPF_MAP_TYPE_ARRAY);
  __uint(map_flags, BPF_F_MMAPABLE);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct stack_flow));
} flows SEC(".maps");

/// By pid. Only the processes of a runtime have an entry.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1024);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct runtime_memo));
} memos SEC(".maps");

/// The recorder fills it as it sees interpreters being mapped.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 2048);
  __uint(key_size, sizeof(struct program_key));
  __uint(value_size, sizeof(struct interpreter));
} interpreters SEC(".maps");

/// The same for virtual machines.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 512);
  __uint(key_size, sizeof(struct program_key));
  __uint(value_size, sizeof(struct vm_layout));
} vm_layouts SEC(".maps");

/// By tid, for the threads of those.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 2048);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u64));
} thread_memos SEC(".maps");

/// One beside each workspace, since a per-CPU value holds at most 32 KiB.
struct {
  __uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
  __uint(max_entries, WORKSPACE_COUNT);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(struct record_writer));
} writers SEC(".maps");

static __always_inline int lies_just_above(__u64 address, __u64 sp) {
  return address > sp && address - sp <= settings.most_stack_bytes;
}

/// Where the live part of the stack that holds `sp` ends. Zero if nothing tells. `runtime_end` is where a runtime
/// says that it ends, or zero.
static __always_inline __u64 stack_end(const struct task_struct* task, __u64 sp, __u64 runtime_end) {
  const __u64 first_sp = task->mm->start_stack;
  if (lies_just_above(first_sp + ENTRY_SLACK_BYTES, sp)) return first_sp + ENTRY_SLACK_BYTES;
  if (runtime_end != 0) return runtime_end;
  // The thread that ran exec has only the first stack, so it is on a fiber's.
  if (!(task->flags & PF_FORKNOEXEC)) return 0;
  // A thread library keeps a thread's own data above its stack. glibc's tid word lies there in 32-bit tasks too.
  if (lies_just_above(thread_pointer(task), sp)) return thread_pointer(task);
  __u64 tid_word = 0;
  bpf_probe_read_kernel(&tid_word, sizeof tid_word, &task->clear_child_tid);
  return lies_just_above(tid_word, sp) ? tid_word : 0;
}

struct sample {
  void* context;
  struct workspace* work;
  struct stack_flow* flow;
  struct record_writer* writer;
};

/// A signal frame describes the alternate stack that it lies on, which is how it is recognised.
static long look_for_signal_frame(__u32 step, struct sample* sample) {
  struct workspace* work = sample->work;
  __u64 uc_stack[3];
  work->at -= 16;
  if (bpf_probe_read_user(uc_stack, sizeof uc_stack, (void*)work->at) != 0) return 0;
  if (uc_stack[0] != work->alternate_low || uc_stack[2] != work->alternate_size) return 0;
  bpf_probe_read_user(&work->interrupted_sp, sizeof work->interrupted_sp, (void*)(work->at + UC_STACK_TO_SP));
  return 1;
}

static long copy_page(__u32 step, struct sample* sample) {
  struct workspace* work = sample->work;
  if (work->at >= work->end || work->allowance == 0) return 1;
  __u64 size = min(STACK_PAGE_BYTES - work->at % STACK_PAGE_BYTES, min(work->end - work->at, work->allowance));
  barrier_var(size);
  if (size > STACK_PAGE_BYTES) return 1;
  work->page.address = work->at;
  work->page.size = (__u32)size;
  work->at += size;
  work->allowance -= size;
  if (bpf_probe_read_user(work->page_bytes, (__u32)size, (void*)work->page.address) != 0) {
    return ++work->gap_pages > work->most_gap_pages;
  }
  const long status =
      bpf_perf_event_output(sample->context, &rings, BPF_F_CURRENT_CPU, &work->page, sizeof work->page + size);
  work->ring_is_full = status == -ENOSPC;
  if (status != 0) return 1;
  __sync_fetch_and_add(&sample->flow->bytes_sent, size);
  work->gap_pages = 0;
  if (work->page.kind == REGION_FIRST_PAGE) work->page.kind = REGION_PAGE;
  return 0;
}

/// Sends from `sp` to `end`, or for as long as it looks like a stack if `end` is zero.
static __always_inline void copy_stack(struct sample* sample, enum stack_message_kind kind, __u64 sp, __u64 end) {
  struct workspace* work = sample->work;
  work->page.kind = kind;
  work->at = sp;
  work->end = end != 0 ? end : sp + UNKNOWN_STACK_BYTES;
  work->gap_pages = 0;
  work->most_gap_pages = end != 0 ? ~0U : UNKNOWN_STACK_GAP_PAGES;
  bpf_loop((__u32)(settings.most_stack_bytes / STACK_PAGE_BYTES + 1), copy_page, sample, 0);
}

/// For an `sp` on the alternate stack: the sp that the signal interrupted, or zero.
static __always_inline __u64 find_interrupted_sp(struct sample* sample, __u64 sp) {
  struct workspace* work = sample->work;
  const __u64 top = work->alternate_low + work->alternate_size;
  work->at = top & ~15ULL;
  work->interrupted_sp = 0;
  bpf_loop((__u32)(min(top - sp, SIGNAL_FRAME_SEARCH_BYTES) / 16), look_for_signal_frame, sample, 0);
  return work->interrupted_sp;
}

static __always_inline struct program_key program_of(const struct task_struct* task) {
  return (struct program_key){task->mm->start_code, task->mm->end_code, task->mm->start_stack};
}

static __always_inline void ask_runtimes(struct workspace* work, const struct task_struct* task, __u64 sp) {
  const __u32 pid = (__u32)(bpf_get_current_pid_tgid() >> 32);
  const struct runtime_memo* known = bpf_map_lookup_elem(&memos, &pid);
  const struct runtime_memo none = {};
  work->memo = known ? *known : none;
  const struct program_key key = program_of(task);
  const struct vm_layout* vm = bpf_map_lookup_elem(&vm_layouts, &key);
  const __u32 tid = (__u32)bpf_get_current_pid_tgid();
  const __u64* thread_memo = vm ? bpf_map_lookup_elem(&thread_memos, &tid) : 0;
  const __u64 old_thread_memo = work->thread_memo = thread_memo ? *thread_memo : 0;
  const struct runtime_task state = {work->head.registers, sp, thread_pointer(task),
                                     &work->memo,          vm, &work->thread_memo};
  if (find_runtime_stacks(&state, &work->scratch, &work->stacks)) bpf_map_update_elem(&memos, &pid, &work->memo, 0);
  if (work->thread_memo != old_thread_memo) bpf_map_update_elem(&thread_memos, &tid, &work->thread_memo, 0);
}

static long copy_runtime_region(__u32 index, struct sample* sample) {
  struct workspace* work = sample->work;
  __u64 slot = index;
  barrier_var(slot);
  if (slot >= RUNTIME_REGIONS || work->ring_is_full) return 1;
  const __u64 start = work->stacks.regions[slot].start;
  __u64 end = work->stacks.regions[slot].end;
  if (end == 0) end = stack_end(bpf_get_current_task_btf(), start, 0);
  copy_stack(sample, REGION_FIRST_PAGE, start, end);
  return 0;
}

/// Sends a task's stack from `start` to `end`, and whatever else a runtime's stack goes on in.
static __always_inline void copy_task_stacks(struct sample* sample, enum stack_message_kind kind, __u64 start,
                                             __u64 end) {
  struct workspace* work = sample->work;
  copy_stack(sample, kind, start, end);
  if (work->stacks.record_tag != 0 && !work->ring_is_full) {
    work->record_header.kind = RUNTIME_RECORD;
    work->record_header.size = sizeof work->stacks.record;
    work->record_header.address = work->stacks.record_tag;
    work->ring_is_full = bpf_perf_event_output(sample->context, &rings, BPF_F_CURRENT_CPU, &work->record_header,
                                               sizeof work->record_header + sizeof work->stacks.record) == -ENOSPC;
  }
  bpf_loop((__u32)min(work->stacks.region_count, RUNTIME_REGIONS), copy_runtime_region, sample, 0);
}

static __always_inline int send_record(void* context, struct record_writer* writer, __u64 size) {
  const struct sample* sample = context;
  const struct stack_page header = {FRAME_RECORD, (__u32)size, 0};
  *(struct stack_page*)writer->header = header;
  const long status = bpf_perf_event_output(sample->context, &rings, BPF_F_CURRENT_CPU, writer->header,
                                            sizeof header + min(size, sizeof writer->bytes));
  sample->work->ring_is_full = status == -ENOSPC;
  if (status == 0) __sync_fetch_and_add(&sample->flow->bytes_sent, size);
  return status == 0;
}

static long take_walk_turn(__u32 turn, struct sample* sample) { return take_turn(sample, sample->writer); }

/// If the process has an interpreter, sends the thread's frames. Returns what that cost, in bytes.
static __always_inline __u64 send_script_frames(struct sample* sample, const struct task_struct* task, __u64 sp) {
  const struct program_key key = program_of(task);
  const struct interpreter* interpreter = bpf_map_lookup_elem(&interpreters, &key);
  if (!interpreter) return 0;
  struct record_writer* writer = sample->writer;
  writer->walk.interpreter = *interpreter;
  writer->walk.thread_pointer = thread_pointer(task);
  writer->walk.sp = sp;
  __builtin_memcpy(writer->walk.registers, sample->work->head.registers, sizeof writer->walk.registers);
  begin_record(writer);
  bpf_loop(WALK_MOST_TURNS, take_walk_turn, sample, 0);
  return writer->sent + writer->turns * BYTES_PER_TURN;
}

/// `end` is that of the stack that holds `sp`, or zero.
static __always_inline void send_variables(struct sample* sample, __u32 reader_key, __u64 sp, __u64 end) {
  struct variable_reader* reader = bpf_map_lookup_elem(&readers, &reader_key);
  if (!reader) return;
  struct workspace* work = sample->work;
  const struct task_struct* task = bpf_get_current_task_btf();
  __builtin_memcpy(reader->registers, work->head.registers, sizeof reader->registers);
  __builtin_memcpy(reader->runtime_record, work->stacks.record, sizeof work->stacks.record);
  reader->runtime_tag = work->stacks.record_tag;
  reader->thread_pointer = thread_pointer(task);
  reader->sp = sp;
  reader->stack_end = end != 0 ? min(end, sp + SEARCHED_STACK_BYTES) : sp + SEARCHED_STACK_BYTES / 8;
  reader->key.program = program_of(task);
  read_variables(reader, reader_key == UPROBE_READER);

  const __u64 size = at_most(reader->used, sizeof reader->results);
  if (size == 0) return;
  reader->header = (struct stack_page){VARIABLE_RECORD, (__u32)size, VARIABLES_TAG};
  const long status =
      bpf_perf_event_output(sample->context, &rings, BPF_F_CURRENT_CPU, &reader->header, sizeof reader->header + size);
  work->ring_is_full = status == -ENOSPC;
  if (status == 0) __sync_fetch_and_add(&sample->flow->bytes_sent, size);
}

/// Hand-written code keeps even its frame's address below sp. Returns how many bytes it read.
static __always_inline __u64 read_red_zone(struct workspace* work, __u64 sp) {
  if (RED_ZONE_BYTES == 0) return 0;
  if (bpf_probe_read_user(work->red_zone, RED_ZONE_BYTES, (void*)(sp - RED_ZONE_BYTES)) == 0) return RED_ZONE_BYTES;
  // The page below may never have been touched.
  __u64 size = sp % STACK_PAGE_BYTES;
  barrier_var(size);
  if (size >= RED_ZONE_BYTES) return 0;
  return bpf_probe_read_user(work->red_zone, (__u32)size, (void*)(sp - size)) == 0 ? size : 0;
}

/// Stacks get shorter as the ring fills, and when copying would take too much of the CPU's time.
static __always_inline __u64 allowance(struct workspace* work, const struct stack_flow* flow) {
  const __u64 now = bpf_ktime_get_ns();
  const __u64 earned = min(now - work->credit_time_ns, 1000000000) * flow->bytes_per_microsecond / 1000;
  work->credit = min(work->credit + earned, 8 * settings.most_stack_bytes);
  work->credit_time_ns = now;
  const __s64 waiting = (__s64)(flow->bytes_sent - flow->bytes_received);
  const __u64 room = flow->ring_budget_bytes - min(waiting > 0 ? (__u64)waiting : 0, flow->ring_budget_bytes);
  const __u64 in_time = flow->longest_copy_ns != 0 ? flow->longest_copy_ns / work->ns_per_kib * 1024 : ~0ULL;
  return min(min(room / 3, work->credit + GUARANTEED_BYTES), min(settings.most_stack_bytes, in_time));
}

/// What a sample will copy, as far as that is known beforehand. An interpreter is taken to be as deep as it last was.
static __always_inline __u64 expected_bytes(const struct workspace* work, const struct task_struct* task, __u64 sp,
                                            __u64 end) {
  __u64 bytes = end > sp ? end - sp : 0;
  if (work->walk_stack == task->mm->start_stack) bytes += work->walk_bytes;
  const __u64 other_start = work->stacks.regions[0].start;
  const __u64 other_end = work->stacks.regions[0].end;
  if (work->stacks.region_count != 0 && other_end > other_start) bytes += other_end - other_start;
  return min(bytes, settings.most_stack_bytes);
}

/// A stack that costs N times the budget is taken once in N samples, and stands for all N. That is fair to any mix of
/// depths. Returns N, or zero for a sample to skip.
static __always_inline __u64 periods_to_stand_for(const struct workspace* work, struct stack_flow* flow, __u64 bytes) {
  const __u64 whole_turn = 1ULL << 32;
  const __u64 periods = bytes / 1024 * work->ns_per_kib / flow->sample_budget_ns + 1;
  if (bytes <= flow->cheap_bytes || periods == 1) return 1;
  flow->turn += whole_turn / periods + 1;
  if (flow->turn < whole_turn) return 0;
  flow->turn -= whole_turn;
  return periods;
}

static __always_inline void send_cost(void* context, struct workspace* work, __u64 periods, __u64 bytes,
                                      __u64 cost_ns) {
  // A hypervisor can take the CPU in the middle of a copy.
  const __u64 ns_per_kib = min(cost_ns / (bytes / 1024 + 1), 2 * work->ns_per_kib);
  work->ns_per_kib = (3 * work->ns_per_kib + ns_per_kib) / 4 + 1;
  work->page.kind = COPY_COST;
  work->page.size = (__u32)periods;
  work->page.address = cost_ns;
  work->ring_is_full =
      bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &work->page, sizeof work->page) == -ENOSPC;
}

/// False if the sample is skipped, or if the ring refused something.
static __always_inline int send_user_state(void* context, struct workspace* work, struct stack_flow* flow,
                                           struct record_writer* writer, __u32 workspace_key, __u64 period) {
  struct task_struct* task = bpf_get_current_task_btf();
  if (!task->mm) return 1;
  // The event's own pt_regs can be the kernel's, or patched by a precise event. These belong with the stack.
  if (bpf_probe_read_kernel(&work->frame, sizeof work->frame, (void*)bpf_task_pt_regs(task)) != 0) return 1;
  struct stack_head* head = &work->head;
  fill_slots(head->registers, &work->frame);
  const __u64 sp = head->registers[SP_SLOT];

  struct sample sample = {.context = context, .work = work, .flow = flow, .writer = writer};
  work->alternate_low = task->sas_ss_sp;
  work->alternate_size = task->sas_ss_size;
  const int is_in_handler = sp - work->alternate_low < work->alternate_size;
  const __u64 task_sp = is_in_handler ? find_interrupted_sp(&sample, sp) : sp;
  ask_runtimes(work, task, task_sp);
  const __u64 end = stack_end(task, task_sp, work->stacks.current_end);

  if (work->ns_per_kib == 0) work->ns_per_kib = USUAL_NS_PER_KIB;
  const int is_timer = period >= LEAST_TIMER_PERIOD && flow->sample_budget_ns != 0;
  const __u64 periods =
      is_timer && task_sp != 0 ? periods_to_stand_for(work, flow, expected_bytes(work, task, task_sp, end)) : 1;
  if (periods == 0) return 0;

  head->kind = STACK_HEAD;
  head->address = sp;
  head->code_address = read_code(head->code, &work->frame);
  head->size = (__u32)read_red_zone(work, sp);
  const long status = bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, head, sizeof *head + RED_ZONE_BYTES);
  if (status != 0) return status != -ENOSPC;

  const __u64 allowed = work->allowance = allowance(work, flow);
  work->ring_is_full = 0;
  if (is_in_handler) copy_stack(&sample, STACK_PAGE, sp, work->alternate_low + work->alternate_size);
  if (task_sp != 0 && !work->ring_is_full) {
    copy_task_stacks(&sample, is_in_handler ? REGION_FIRST_PAGE : STACK_PAGE,
                     is_in_handler ? task_sp - RED_ZONE_BYTES : sp, end);
  }
  work->walk_bytes = work->ring_is_full ? 0 : send_script_frames(&sample, task, task_sp);
  work->walk_stack = task->mm->start_stack;
  if (settings.reads_variables && workspace_key != WAKEUP_WORKSPACE && !work->ring_is_full)
    send_variables(&sample, workspace_key == UPROBE_WORKSPACE ? UPROBE_READER : SAMPLING_READER, task_sp, end);
  const __u64 copied = allowed - work->allowance + work->walk_bytes;
  work->credit -= min(copied, work->credit);
  if (is_timer && (copied > flow->cheap_bytes || periods > 1) && !work->ring_is_full) {
    send_cost(context, work, periods, copied, bpf_ktime_get_ns() - work->credit_time_ns);
  }
  return !work->ring_is_full;
}

/// Returns whether the kernel is to write its sample. It has counted a write that the ring refused as one loss, so
/// the sample must not be counted, or kept, as well.
static __always_inline int on_sample(void* context, __u32 workspace_key, __u64 period) {
  const __u32 cpu = bpf_get_smp_processor_id();
  struct workspace* work = bpf_map_lookup_elem(&workspaces, &workspace_key);
  struct stack_flow* flow = bpf_map_lookup_elem(&flows, &cpu);
  struct record_writer* writer = bpf_map_lookup_elem(&writers, &workspace_key);
  // A uprobe's program can be preempted by another task that hits a probe.
  if (!work || !flow || !writer || __sync_lock_test_and_set(&work->is_busy, 1) != 0) return 1;
  const int keep = send_user_state(context, work, flow, writer, workspace_key, period);
  work->is_busy = 0;
  return keep;
}

/// The start of the kernel's bpf_perf_event_data.
struct overflow {
  struct user_frame registers;
  __u64 period;
};

SEC("perf_event")
int regprof_sample(struct overflow* context) {
  if (settings.pid_namespace != 0) note_recorded_process();
  return on_sample(context, SAMPLING_WORKSPACE, context->period);
}

/// Its one argument is the task that is woken.
SEC("raw_tp/sched_waking")
int regprof_wakeup(struct task_struct** context) {
  if (!is_recorded(context[0])) return 0;
  struct wakeup_message message = {WAKEUP, (__u8)is_in_task_context(context), .woken_tid = visible_tid(context[0])};
  const __u32 workspace_key = WAKEUP_WORKSPACE;
  const struct workspace* work = bpf_map_lookup_elem(&workspaces, &workspace_key);
  if (work && message.is_by_thread && bpf_get_current_task_btf()->mm && may_copy_stack()) {
    // The ring has counted what it refused as one loss.
    if (!on_sample(context, WAKEUP_WORKSPACE, 1)) return 0;
    message.has_state = 1;
    message.is_32_bit = (__u8)is_32_bit(&work->frame);
  }
  if (message.is_by_thread) bpf_get_current_comm(message.comm, sizeof message.comm);
  bpf_perf_event_output(context, &rings, BPF_F_CURRENT_CPU, &message, sizeof message);
  return 0;
}

SEC("uprobe")
int regprof_call(void* context) { return on_sample(context, UPROBE_WORKSPACE, 1); }

/// At the entry of a function whose parameters are variables. A call event on the same probe still takes its sample.
SEC("uprobe")
int regprof_enter(struct user_frame* registers) {
  const __u32 reader_key = ENTRY_READER;
  struct variable_reader* reader = bpf_map_lookup_elem(&readers, &reader_key);
  const struct task_struct* task = bpf_get_current_task_btf();
  if (!reader || !task->mm) return 1;
  const struct call_key key = {bpf_get_current_pid_tgid() >> 32, stack_pointer(registers)};
  int is_kept = 0;
  // The program can be preempted by another task that hits a probe.
  if (__sync_lock_test_and_set(&reader->is_busy, 1) == 0) {
    bpf_probe_read_kernel(&reader->frame, sizeof reader->frame, registers);
    fill_slots(reader->registers, &reader->frame);
    reader->thread_pointer = thread_pointer(task);
    reader->sp = key.sp;
    reader->key.program = program_of(task);
    is_kept = keep_call(reader);
    reader->is_busy = 0;
  }
  // Else an earlier call's values would pass for this one's.
  if (!is_kept) bpf_map_delete_elem(&calls, &key);
  return 1;
}
