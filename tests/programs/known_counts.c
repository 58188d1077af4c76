// known_counts ROUNDS [CPU]: in each round, `faulting` makes 2,000 page faults and `spinning` uses 20 ms of CPU time.
// The rounds are run by the first thread, by a second thread and by a child process, one after the other. With CPU, it
// keeps to that one.

#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { FAULTS_PER_ROUND = 2000, SPIN_NS = 20000000 };

static int rounds;

static long long thread_time_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

__attribute__((noipa)) static void faulting(void) {
  const size_t page = (size_t)getpagesize();
  volatile char* memory =
      mmap(NULL, FAULTS_PER_ROUND * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  madvise((void*)memory, FAULTS_PER_ROUND * page, MADV_NOHUGEPAGE);
  for (size_t index = 0; index < FAULTS_PER_ROUND; ++index) memory[index * page] = 1;
  munmap((void*)memory, FAULTS_PER_ROUND * page);
}

__attribute__((noipa)) static void spinning(void) {
  const long long end = thread_time_ns() + SPIN_NS;
  while (thread_time_ns() < end) {
    for (volatile int turn = 0; turn < 100000; ++turn) {
    }
  }
}

static void run_rounds(void) {
  for (int round = 0; round < rounds; ++round) {
    faulting();
    spinning();
  }
}

static void* run_as_new_task(void* unused) {
  // A recorder that must open its events for each new thread has this long for it.
  usleep(380000);
  run_rounds();
  return unused;
}

int main(int argc, char** argv) {
  rounds = argc > 1 ? atoi(argv[1]) : 1;
  if (argc > 2) {
    cpu_set_t cpus = {0};
    CPU_SET((size_t)atoi(argv[2]), &cpus);
    if (sched_setaffinity(0, sizeof cpus, &cpus) != 0) return 1;
  }
  run_rounds();
  pthread_t thread;
  if (pthread_create(&thread, NULL, run_as_new_task, NULL) != 0 || pthread_join(thread, NULL) != 0) return 1;
  if (fork() == 0) {
    run_as_new_task(NULL);
  } else {
    wait(NULL);
  }
  return 0;
}
