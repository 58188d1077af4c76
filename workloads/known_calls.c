// Makes a known number of calls to malloc and memcpy, from threads and child processes.
//
//   known_calls ROUNDS [THREADS [CHILDREN [PAUSE_US]]]
//
// The main thread, each further thread and each child runs ROUNDS rounds, and every other child execs first. A round:
//
//   caller        calls           times
//   small         malloc(24)      3
//   large         malloc(70001)   1
//   copy_short    memcpy(.., 17)  3
//   copy_long     memcpy(.., 999) 1
//
// It prints the number of rounds that were finished. With PAUSE_US it sleeps that long after each call.

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noinline))

enum { MOST_THREADS = 64 };

static long rounds;
static unsigned pause_us;
// The compiler must neither fold the calls nor turn them into jumps.
static volatile size_t short_size = 17, long_size = 999;
static void* volatile kept;

static void rest(void) {
  if (pause_us != 0) usleep(pause_us);
}

OWN_FRAME void small(void) {
  void* block = kept = malloc(24);
  free(block);
  rest();
}

OWN_FRAME void large(void) {
  void* block = kept = malloc(70001);
  free(block);
  rest();
}

OWN_FRAME void copy_short(char* to, const char* from) {
  kept = memcpy(to, from, short_size);
  rest();
}

OWN_FRAME void copy_long(char* to, const char* from) {
  kept = memcpy(to, from, long_size);
  rest();
}

static void* run_rounds(void* unused) {
  char from[1000] = "", to[1000];
  for (long round = 0; round < rounds; ++round) {
    for (int i = 0; i < 3; ++i) {
      small();
      copy_short(to, from);
    }
    large();
    copy_long(to, from);
  }
  return unused;
}

static int start_child(int index, char** argv, char* pause) {
  const pid_t child = fork();
  if (child != 0) return child > 0;
  if (index % 2 == 0) {
    run_rounds(NULL);
    _exit(0);
  }
  if (freopen("/dev/null", "w", stdout) != NULL)
    execl("/proc/self/exe", argv[0], argv[1], "0", "0", pause, (char*)NULL);
  _exit(1);
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  rounds = atol(argv[1]);
  const int threads = argc > 2 ? atoi(argv[2]) : 0;
  const int children = argc > 3 ? atoi(argv[3]) : 0;
  char* pause = argc > 4 ? argv[4] : "0";
  pause_us = (unsigned)atoi(pause);
  if (threads > MOST_THREADS) return 2;

  pthread_t started[MOST_THREADS];
  for (int i = 0; i < children; ++i) {
    if (!start_child(i, argv, pause)) return 1;
  }
  for (int i = 0; i < threads; ++i) {
    if (pthread_create(&started[i], NULL, run_rounds, NULL) != 0) return 1;
  }
  run_rounds(NULL);
  for (int i = 0; i < threads; ++i) pthread_join(started[i], NULL);
  for (int status = 0; wait(&status) > 0;) {
    if (status != 0) return 1;
  }
  printf("%ld\n", rounds * (1 + threads + children));
  return 0;
}
