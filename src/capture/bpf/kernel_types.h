#pragma once

// The few kernel types that the program reads. libbpf finds each field's real offset when it loads the program.

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

enum {
  BPF_MAP_TYPE_ARRAY = 2,
  BPF_MAP_TYPE_PERF_EVENT_ARRAY = 4,
  BPF_MAP_TYPE_PERCPU_ARRAY = 6,
  BPF_MAP_TYPE_LRU_HASH = 9
};
enum { BPF_F_MMAPABLE = 1 << 10, ENOSPC = 28, PF_FORKNOEXEC = 0x40 };
#define BPF_F_CURRENT_CPU 0xffffffffULL

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct mm_struct {
  unsigned long start_code, end_code, start_stack;
};

#if defined(__TARGET_ARCH_x86)
struct thread_struct {
  unsigned long fsbase;
};
#else
struct thread_struct {
  struct {
    unsigned long tp_value;
  } uw;
};
#endif

struct ns_common {
  unsigned int inum;
};

struct pid_namespace {
  struct ns_common ns;
};

struct upid {
  int nr;
  struct pid_namespace* ns;
};

struct pid {
  unsigned int level;
  struct upid numbers[1];
};

#if defined(__TARGET_ARCH_arm64)
struct thread_info {
  __u64 preempt_count;
};
#endif

struct task_struct {
#if defined(__TARGET_ARCH_arm64)
  struct thread_info thread_info;
#endif
  void* stack;
  struct task_struct* real_parent;
  struct task_struct* group_leader;
  struct pid* thread_pid;
  unsigned int flags;
  struct mm_struct* mm;
  int* clear_child_tid;
  unsigned long sas_ss_sp;
  unsigned long sas_ss_size;
  struct thread_struct thread;
};

#pragma clang attribute pop
