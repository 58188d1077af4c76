#pragma once

// Tells who wakes the target's threads. The kernel runs this for every wake-up on the machine, so it first asks
// whether the woken thread's process is recorded. A waker's stack is copied only if its own process is.

/// By pid, as the recorder sees it. The recorder adds those that it attaches to, and a sample adds its own.
struct {
  __uint(type, BPF_MAP_TYPE_LRU_HASH);
  __uint(max_entries, 1);
  __uint(key_size, sizeof(__u32));
  __uint(value_size, sizeof(__u8));
} recorded_processes SEC(".maps");

#define READ_KERNEL(field)                                 \
  ({                                                       \
    typeof(field) value = 0;                               \
    bpf_probe_read_kernel(&value, sizeof value, &(field)); \
    value;                                                 \
  })

struct id_search {
  struct pid* pid;
  __u32 found;
};

static long look_in_namespace(__u32 level, struct id_search* search) {
  struct upid* number = (struct upid*)((char*)&search->pid->numbers + level * sizeof(struct upid));
  struct pid_namespace* space = READ_KERNEL(number->ns);
  if (READ_KERNEL(space->ns.inum) != settings.pid_namespace) return 0;
  search->found = (__u32)READ_KERNEL(number->nr);
  return 1;
}

/// A thread's id in the recorder's pid namespace. Zero if it has none there.
static __always_inline __u32 visible_tid(struct task_struct* task) {
  struct id_search search = {READ_KERNEL(task->thread_pid)};
  bpf_loop(READ_KERNEL(search.pid->level) + 1, look_in_namespace, &search, 0);
  return search.found;
}

static __always_inline int is_recorded(struct task_struct* task) {
  const __u32 pid = visible_tid(READ_KERNEL(task->group_leader));
  return pid != 0 && bpf_map_lookup_elem(&recorded_processes, &pid);
}

static __always_inline void note_recorded_process(void) {
  struct task_struct* task = (struct task_struct*)bpf_get_current_task();
  const __u32 pid = visible_tid(READ_KERNEL(task->group_leader));
  const __u8 yes = 1;
  if (!bpf_map_lookup_elem(&recorded_processes, &pid)) bpf_map_update_elem(&recorded_processes, &pid, &yes, 0);
}

/// A child can wake its parent before it has been sampled.
static __always_inline int may_copy_stack(void) {
  struct task_struct* task = (struct task_struct*)bpf_get_current_task();
  return is_recorded(task) || is_recorded(READ_KERNEL(task->real_parent));
}
