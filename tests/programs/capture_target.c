/* Situations that are hard to record.  usage: capture_target MODE [N]
 * Each mode works for a set amount of its own CPU time, so it gives the same samples on a loaded machine. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/filter.h>
#include <linux/perf_event.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "stop_parent.h"

#define FN __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static long count;

static long long now_us(clockid_t clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000LL + time.tv_nsec / 1000;
}

FN void spin(long ms) {
  for (long long end = now_us(CLOCK_THREAD_CPUTIME_ID) + 1000 * ms; now_us(CLOCK_THREAD_CPUTIME_ID) < end;) {
    for (volatile int i = 0; i < 50000; i++) continue;
  }
}

static void announce(const char* text) {
  puts(text);
  fflush(stdout);
}

static pthread_t start_thread(void* (*body)(void*), size_t stack_bytes) {
  pthread_t thread;
  pthread_attr_t attr;
  pthread_attr_init(&attr);
  pthread_attr_setstacksize(&attr, stack_bytes);
  if (pthread_create(&thread, &attr, body, NULL) != 0) exit(1);
  return thread;
}

/* About 1 KiB a level. */
FN int descend(long levels) {
  volatile char frame[1000];
  frame[0] = frame[999] = 1;
  levels > 0 ? (void)descend(levels - 1) : spin(200);
  return frame[0];
}

FN void* deep_thread(void* unused) {
  descend(count);
  return unused;
}

/* Most of its frame is pages that were never touched. */
FN int hollow_frame(void) {
  volatile char frame[40000];
  frame[39999] = 1;
  spin(200);
  return frame[39999];
}

FN void* hollow_thread(void* unused) {
  hollow_frame();
  return unused;
}

FN void on_alternate_stack(int signal) {
  (void)signal;
  spin(200);
  NO_TAIL_CALL();
}

FN void signal_self(void) {
  stack_t stack = {.ss_sp = malloc(1 << 17), .ss_size = 1 << 17};
  struct sigaction action = {.sa_handler = on_alternate_stack, .sa_flags = SA_ONSTACK};
  sigaltstack(&stack, NULL);
  sigaction(SIGUSR1, &action, NULL);
  raise(SIGUSR1);
  NO_TAIL_CALL();
}

FN void fiber_body(void) {
  descend(count);
  NO_TAIL_CALL();
}

static void run_fiber(void) {
  static ucontext_t home, fiber;
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){.ss_sp = malloc(1 << 20), .ss_size = 1 << 20};
  fiber.uc_link = &home;
  makecontext(&fiber, fiber_body, 0);
  swapcontext(&home, &fiber);
}

/* Faults once on each of `count` pages. */
FN void touch_pages(void) {
  const long page = sysconf(_SC_PAGESIZE);
  volatile char* memory = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  for (long i = 0; i < count; i++) {
    memory[0] = 1;
    madvise((void*)memory, page, MADV_DONTNEED);
  }
}

FN void* serve(void* unused) {
  while (1) {
    spin(5);
    usleep(5000);
  }
  return unused;
}

FN void* idle(void* unused) {
  while (pause() == -1) continue;
  return unused;
}

static void run_server(void) {
  for (long i = 0; i < count; i++) start_thread(idle, 1 << 17);
  start_thread(serve, 1 << 20);
  start_thread(serve, 1 << 20);
  announce("ready");
  idle(NULL);
}

FN void child_work(void) {
  spin(2);
  NO_TAIL_CALL();
}

static void fork_storm(void) {
  for (long i = 0; i < count; i++) {
    if (fork() == 0) {
      child_work();
      _exit(0);
    }
    if (i >= 8) wait(NULL);
  }
  while (wait(NULL) > 0) continue;
}

/* Each thread starts the next, waits a little, takes 20 page faults and ends. Now and then one is slow to start the
 * next, or a slow recorder would never catch up with the youngest. */
FN void* relay(void* unused) {
  static int started;
  usleep(++started % 16 == 0 ? 8000 : 300);
  pthread_detach(start_thread(relay, 1 << 17));
  usleep(100000);
  touch_pages();
  return unused;
}

FN void nap(void) {
  usleep(20000);
  NO_TAIL_CALL();
}

/* Prints its tid, its wall time, and how much of that a hypervisor took from it, in microseconds. The task clock runs
 * on while the CPU is taken away, and the thread's own clock does not. */
FN void* work_and_nap(void* unused) {
  struct perf_event_attr attr = {.size = sizeof attr, .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK};
  const int task_clock = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
  const long long start = now_us(CLOCK_MONOTONIC);
  const long long cpu_start = now_us(CLOCK_THREAD_CPUTIME_ID);
  for (long i = 0; i < count; i++) {
    spin(10);
    nap();
  }
  long long on_cpu_ns = 0;
  if (read(task_clock, &on_cpu_ns, sizeof on_cpu_ns) < 0) exit(1);
  const long long stolen = on_cpu_ns / 1000 - (now_us(CLOCK_THREAD_CPUTIME_ID) - cpu_start);
  printf("%d %lld %lld\n", gettid(), now_us(CLOCK_MONOTONIC) - start, stolen > 0 ? stolen : 0);
  return unused;
}

/* With the recorder stopped, maps more code than its tracking ring has room for. Then it spins until it is ended. */
static void flood_mappings(void) {
  stop_parent();
  for (long i = 0; i < count; i++) munmap(mmap(NULL, 4096, PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
  kill(getppid(), SIGCONT);
  announce("flooded");
  while (1) spin(1000);
}

/* As Docker's default profile does. */
static void run_without_perf_events(char** command) {
  struct sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  struct sock_fprog filter = {sizeof program / sizeof *program, program};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0) execv(command[0], command);
  exit(126);
}

int main(int argc, char** argv) {
  const char* mode = argc > 1 ? argv[1] : "";
  count = argc > 2 ? atol(argv[2]) : 0;
  if (!strcmp(mode, "spin")) spin(count);
  if (!strcmp(mode, "deep")) descend(count);
  if (!strcmp(mode, "deep-thread")) pthread_join(start_thread(deep_thread, 4 << 20), NULL);
  if (!strcmp(mode, "hollow")) pthread_join(start_thread(hollow_thread, 1 << 20), NULL);
  if (!strcmp(mode, "alternate")) signal_self();
  if (!strcmp(mode, "fiber")) run_fiber();
  if (!strcmp(mode, "faults")) touch_pages();
  if (!strcmp(mode, "server")) run_server();
  if (!strcmp(mode, "forks")) fork_storm();
  if (!strcmp(mode, "flood")) flood_mappings();
  if (!strcmp(mode, "seccomp")) run_without_perf_events(argv + 2);
  if (!strcmp(mode, "naps")) {
    const pthread_t other = start_thread(work_and_nap, 1 << 20);
    pthread_join(start_thread(work_and_nap, 1 << 20), NULL);
    pthread_join(other, NULL);
  }
  if (!strcmp(mode, "relay")) {
    start_thread(relay, 1 << 17);
    usleep(200000);
    announce("ready");
    idle(NULL);
  }
  return 0;
}
