/* Spends CPU time in ways that are hard to sample, and prints what each took by the kernel's clock, as "FUNCTION MS".
 * usage: shares KIND=MS...
 *
 *   plain       in_plain_code      a loop
 *   threads     in_short_threads   a new thread for each 0.3 ms
 *   kernel      in_system_calls    reads of /dev/urandom
 *   deep        under_deep_stack   a loop under a stack of 1 MB
 *   bpf         in_bpf_calls       updates of a BPF map, which need root
 *   switches    in_switches        round trips to another thread. Only this side's time is printed.
 *   naps        in_naps            so many sleeps of a millisecond
 *   deep_steps  under_deep_stack   so many millions of steps, and not milliseconds
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/bpf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define FN __attribute__((noinline))
/* After a call, it keeps the caller's frame on the stack. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

static char buffer[1 << 18];

static double cpu_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static FN void take_steps(long steps) {
  unsigned long state = 3;
  for (long step = 0; step < steps; step++) {
    state = state * 6364136223846793005UL + 1;
    __asm__ volatile("" : "+r"(state));
  }
}

/* Repeats a statement for so many milliseconds, and returns how many it took. */
#define REPEAT_FOR(ms, statement)   \
  const double start = cpu_ms();    \
  while (cpu_ms() < start + (ms)) { \
    statement;                      \
  }                                 \
  return cpu_ms() - start

FN double in_plain_code(double ms) { REPEAT_FOR(ms, take_steps(50000)); }

FN double in_short_threads(double ms) { REPEAT_FOR(ms, take_steps(10000)); }

static void* serve_request(void* spent_ms) {
  /* Requests of one length could keep step with the sampling timer. */
  *(double*)spent_ms += in_short_threads(0.1 + 0.4 * drand48());
  return NULL;
}

static double run_threads(double ms) {
  double spent_ms = 0;
  while (spent_ms < ms) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, serve_request, &spent_ms) != 0) abort();
    pthread_join(thread, NULL);
  }
  return spent_ms;
}

FN double in_system_calls(double ms) {
  const int source = open("/dev/urandom", O_RDONLY);
  REPEAT_FOR(ms, if (read(source, buffer, sizeof buffer) < 0) abort());
}

FN double under_deep_stack(double ms, long steps) {
  take_steps(steps);
  REPEAT_FOR(ms, take_steps(50000));
}

static FN double descend(int levels, double ms, long steps) {
  char room[100000];
  memset(room, 1, sizeof room);
  __asm__ volatile("" ::"r"(room) : "memory");
  const double spent_ms = levels > 1 ? descend(levels - 1, ms, steps) : under_deep_stack(ms, steps);
  KEEP_FRAME();
  return spent_ms;
}

static double run_deep(double ms) { return descend(10, ms, 0); }
static double run_deep_steps(double millions) { return descend(10, 0, (long)millions * 1000000); }

FN double in_bpf_calls(double ms) {
  union bpf_attr map = {.map_type = BPF_MAP_TYPE_ARRAY, .key_size = 4, .value_size = sizeof buffer, .max_entries = 1};
  const int key = 0;
  union bpf_attr update;
  memset(&update, 0, sizeof update);
  update.map_fd = syscall(SYS_bpf, BPF_MAP_CREATE, &map, sizeof map);
  update.key = (unsigned long)&key;
  update.value = (unsigned long)buffer;
  REPEAT_FOR(ms, for (int i = 0; i < 20; i++) syscall(SYS_bpf, BPF_MAP_UPDATE_ELEM, &update, sizeof update));
}

static int there[2], back[2];

static void* echo(void* unused) {
  while (read(there[0], buffer, 1) == 1 && write(back[1], buffer, 1) == 1) continue;
  return unused;
}

FN double in_switches(double ms) {
  pthread_t thread;
  char byte = 0;
  if (pipe(there) != 0 || pipe(back) != 0 || pthread_create(&thread, NULL, echo, NULL) != 0) abort();
  REPEAT_FOR(ms, if (write(there[1], &byte, 1) != 1 || read(back[0], &byte, 1) != 1) abort());
}

FN double in_naps(double count) {
  const double start = cpu_ms();
  while (count-- > 0) usleep(1000);
  return cpu_ms() - start;
}

static const struct {
  const char* kind;
  const char* function;
  double (*run)(double);
} kinds[] = {{"plain=", "in_plain_code", in_plain_code},
             {"threads=", "in_short_threads", run_threads},
             {"kernel=", "in_system_calls", in_system_calls},
             {"deep=", "under_deep_stack", run_deep},
             {"bpf=", "in_bpf_calls", in_bpf_calls},
             {"switches=", "in_switches", in_switches},
             {"naps=", "in_naps", in_naps},
             {"deep_steps=", "under_deep_stack", run_deep_steps}};

int main(int argc, char** argv) {
  for (int word = 1; word < argc; word++) {
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
      const size_t length = strlen(kinds[i].kind);
      if (strncmp(argv[word], kinds[i].kind, length) != 0) continue;
      printf("%s %.1f\n", kinds[i].function, kinds[i].run(atof(argv[word] + length)));
    }
  }
  return 0;
}
