// scenes SCENE...: allocates known numbers of bytes in known functions.

#define _GNU_SOURCE
#include <errno.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#define SCENE __attribute__((noinline)) static void

static const char* program;
static void* volatile kept;
static volatile size_t absurd = SIZE_MAX / 2;

static void check(int condition, const char* what) {
  if (condition) return;
  fprintf(stderr, "failed: %s\n", what);
  exit(1);
}

/// Keeps the compiler from leaving an allocation out, or from making it a tail call.
static void* use(void* block) { return kept = block; }

static void say(const char* text) { dprintf(STDOUT_FILENO, "%s %d\n", text, getpid()); }

SCENE churn(void) {
  for (int i = 0; i < 100; ++i) free(use(malloc(1000)));
}

SCENE hold(void) {
  void* blocks[50];
  for (int i = 0; i < 50; ++i) blocks[i] = use(calloc(10, 2000));
  for (int i = 0; i < 50; ++i) free(blocks[i]);
}

SCENE leak(void) {
  for (int i = 0; i < 30; ++i) use(malloc(300));
}

SCENE align(void) {
  void* block = NULL;
  check(posix_memalign(&block, 64, 1111) == 0, "posix_memalign");
  check(posix_memalign(&block, 3, 1111) == EINVAL, "a wrong alignment");
  free(use(block));
  free(use(aligned_alloc(256, 2048)));
  free(use(valloc(555)));
  use(memalign(128, 333));
}

SCENE grow(void) {
  void* block = use(realloc(use(NULL), 100));
  block = use(realloc(block, 200));
  block = use(realloc(block, 40000));
  errno = 0;
  check(use(malloc(absurd)) == NULL && errno == ENOMEM, "malloc fails");
  check(use(realloc(block, absurd)) == NULL, "realloc fails");
  errno = EDOM;
  free(use(malloc(0)));
  check(errno == EDOM, "errno stays");
}

static void* free_all(void* blocks) {
  for (int i = 0; i < 20; ++i) free(((void**)blocks)[i]);
  use(malloc(123));
  return NULL;
}

SCENE hand_over(void) {
  void* blocks[20];
  for (int i = 0; i < 20; ++i) blocks[i] = use(malloc(500));
  pthread_t thread;
  check(pthread_create(&thread, NULL, free_all, blocks) == 0 && pthread_join(thread, NULL) == 0, "a thread");
}

SCENE basics(void) {
  churn();
  hold();
  leak();
  align();
  grow();
  hand_over();
  use(NULL);
}

SCENE in_child(void) { use(malloc(777)); }
SCENE before_exec(void) { use(malloc(4444)); }

SCENE family(void) {
  void* inherited = use(malloc(6000));
  void* shared = use(malloc(50));
  for (int execs = 0; execs < 2; ++execs) {
    if (fork() == 0) {
      free(inherited);
      if (!execs) {
        in_child();
        _exit(0);
      }
      before_exec();
      execl(program, program, "leak", NULL);
      _exit(1);
    }
    int status = 1;
    check(wait(&status) > 0 && status == 0, "a child");
  }
  free(shared);
}

SCENE map(void) {
  const size_t unit = 1 << 20;
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  char* cut = use(mmap(NULL, 8 * unit, PROT_READ | PROT_WRITE, flags, -1, 0));
  char* moved = use(mmap(NULL, unit, PROT_READ | PROT_WRITE, flags, -1, 0));
  use(mmap(NULL, 64 * unit, PROT_NONE, flags, -1, 0));
  use(mmap(NULL, 4096, PROT_READ, flags, -1, 0));
  munmap(cut + unit, 3 * unit);
  munmap(use(mremap(moved, unit, 2 * unit, MREMAP_MAYMOVE)), 2 * unit);
  free(use(malloc(4 * unit)));
}

SCENE small(void) {
  for (int i = 0; i < 40000; ++i) free(use(malloc(25)));
}
SCENE medium(void) {
  for (int i = 0; i < 20; ++i) free(use(malloc(50000)));
}
SCENE large(void) { free(use(malloc(1000000))), use(NULL); }
SCENE drip(void) {
  for (int i = 0; i < 2000; ++i) use(malloc(500));
}

/// Each of the four allocates 50,000,000 bytes.
SCENE mixture(void) {
  for (int i = 0; i < 50; ++i) small(), medium(), large(), drip();
}

SCENE on_own_stack(void) { use(malloc(888)); }

/// The stack ends at a page that cannot be read.
SCENE coroutine(void) {
  static ucontext_t caller, callee;
  char* stack = mmap(NULL, 96 << 10, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(stack, 64 << 10, PROT_READ | PROT_WRITE);
#ifdef __GLIBC__
  getcontext(&callee);
  callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 64 << 10};
  callee.uc_link = &caller;
  makecontext(&callee, on_own_stack, 0);
  swapcontext(&caller, &callee);
#endif
}

/// More stack bytes than the recorder has room for.
SCENE flood(void) {
  volatile char ballast[400 << 10];
  ballast[0] = 0;
  void* blocks[300];
  for (int i = 0; i < 300; ++i) blocks[i] = use(malloc(64));
  for (int i = 0; i < 300; ++i) free(blocks[i]);
  check(ballast[0] == 0, "the stack");
}

static void* stay_busy(void* unused) {
  for (;;) free(use(realloc(use(malloc(24)), 48)));
  return unused;
}

static void* stay_in_epoll(void* unused) {
  struct epoll_event event;
  epoll_wait(epoll_create1(0), &event, 1, -1);
  check(0, "epoll_wait goes on");
  return unused;
}

SCENE threads(void) {
  pthread_t thread;
  pthread_create(&thread, NULL, stay_in_epoll, NULL);
  pthread_create(&thread, NULL, stay_busy, NULL);
}

static sigset_t go_on;

SCENE pause_until_signal(void) {
  static int count;
  say(count++ == 0 ? "ready" : "again");
  while (sigwaitinfo(&go_on, NULL) < 0) continue;
}

SCENE print_malloc(void) {
  const void* volatile code = (const void*)malloc;
  dprintf(STDOUT_FILENO, "malloc starts with %lx\n", *(const unsigned long*)code);
}

SCENE done(void) { say("done"); }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    void (*run)(void);
  } scenes[] = {{"basics", basics}, {"leak", leak},         {"family", family},           {"map", map},
                {"flood", flood},   {"mixture", mixture},   {"coroutine", coroutine},     {"threads", threads},
                {"done", done},     {"code", print_malloc}, {"pause", pause_until_signal}};
  program = argv[0];
  sigemptyset(&go_on);
  sigaddset(&go_on, SIGUSR1);
  sigprocmask(SIG_BLOCK, &go_on, NULL);
  for (int i = 1; i < argc; ++i) {
    for (size_t scene = 0; scene < sizeof scenes / sizeof *scenes; ++scene) {
      if (strcmp(argv[i], scenes[scene].name) == 0) scenes[scene].run();
    }
  }
  return 0;
}
