// growth KIND COUNT: makes much of one thing that a profiler must keep track of, and works a little for each.
//
//   jit       COUNT functions in turn at 100 addresses, announced in a perf map whose path it prints
//   mappings  COUNT executable mappings
//   threads   COUNT threads, one after another
//   stacks    random paths through 24 calls, for COUNT milliseconds of CPU time

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))

enum { kSteps = 30000 };

NOINLINE static void* spin(void* unused) {
  for (long step = 0; step < kSteps; ++step) __asm__ volatile("");
  return unused;
}

static void reuse_jit_addresses(long count) {
  enum { kSlots = 100, kSlotBytes = 32 };
  // x86-64: push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret
  static const unsigned char kCountDown[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0xff, 0xcf, 0x75, 0xfb, 0x5d, 0xc3};
  char path[64];
  snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
  FILE* map = fopen(path, "w");
  char* slots = mmap(NULL, kSlots * kSlotBytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (map == NULL || slots == MAP_FAILED) abort();
  for (long index = 0; index < count; ++index) {
    char* code = memcpy(slots + index % kSlots * kSlotBytes, kCountDown, sizeof kCountDown);
    fprintf(map, "%lx %x generated_%ld\n", (unsigned long)code, kSlotBytes, index);
    if (index % 50 == 0) fflush(map);
    ((void (*)(long))code)(kSteps);
  }
  fclose(map);
  puts(path);
}

static void map_code(long count) {
  for (long index = 0; index < count; ++index) {
    // The kernel would join neighbours that have the same permissions.
    const int permissions = PROT_READ | PROT_EXEC | (index % 2 == 0 ? 0 : PROT_WRITE);
    if (mmap(NULL, 4096, permissions, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED) abort();
    spin(NULL);
  }
}

static void run_threads(long count) {
  for (long index = 0; index < count; ++index) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, spin, NULL) != 0) abort();
    pthread_join(thread, NULL);
  }
}

static void descend(unsigned long path, int depth);

#define TURN(name, padding)                                  \
  NOINLINE static void name(unsigned long path, int depth) { \
    descend(path, depth);                                    \
    __asm__ volatile(padding);                               \
  }
TURN(north, "nop")
TURN(east, "nop; nop")
TURN(south, "nop; nop; nop")
TURN(west, "nop; nop; nop; nop")

static void descend(unsigned long path, int depth) {
  static void (*const kTurns[])(unsigned long, int) = {north, east, south, west};
  if (depth == 0) {
    spin(NULL);
  } else {
    kTurns[path % 4](path / 4, depth - 1);
  }
}

static void wander(long milliseconds) {
  unsigned long random = 1;
  while (clock() / (CLOCKS_PER_SEC / 1000) < milliseconds) {
    random = random * 6364136223846793005UL + 1442695040888963407UL;
    descend(random >> 8, 24);
  }
}

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(long);
  } kKinds[] = {{"jit", reuse_jit_addresses}, {"mappings", map_code}, {"threads", run_threads}, {"stacks", wander}};
  for (size_t index = 0; argc == 3 && index < sizeof kKinds / sizeof *kKinds; ++index) {
    if (strcmp(argv[1], kKinds[index].name) != 0) continue;
    kKinds[index].run(atol(argv[2]));
    return 0;
  }
  fputs("usage: growth jit|mappings|threads|stacks COUNT\n", stderr);
  return 2;
}
