// Calls whose ends and results are known, for --returns. The arguments name the scenes to run.
//
// A call that is timed here prints "FUNCTION ARGUMENT LEAST_NS MOST_NS": its duration lies between those, by this
// program's own clock.

#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "stop_parent.h"

#define OWN_FRAME extern "C" __attribute__((noipa))

static volatile int sink;
static long long inner_ns;

static long long now_ns(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void check(bool holds) {
  if (!holds) abort();
}

OWN_FRAME int nap(int number) {
  const long long start_ns = now_ns();
  usleep(1000 * number);
  inner_ns = now_ns() - start_ns;
  return -number;
}

int (*volatile nap_pointer)(int) = nap;

OWN_FRAME int by_jump(int number) { return nap(number); }
OWN_FRAME int by_pointer(int number) {
  sink = number;
  return nap_pointer(number);
}
OWN_FRAME long by_plt(const char* digits) { return strtol(digits, nullptr, 10); }

static inline __attribute__((always_inline)) void time_call(const char* name, int (*function)(int), int number) {
  const long long start_ns = now_ns();
  check(function(number) == -number);
  printf("%s %d %lld %lld\n", name, number, inner_ns, now_ns() - start_ns);
}

OWN_FRAME void naps() {
  for (int number = 1; number <= 3; ++number) time_call("nap", nap, number);
}

OWN_FRAME void tail_calls() {
  for (int number = 1; number <= 3; ++number) time_call("by_jump", by_jump, number);
  for (int number = 1; number <= 2; ++number) time_call("by_pointer", by_pointer, number);
  time_call("by_pointer", by_pointer, 3);
  check(by_plt("41") == 41 && by_plt("42") == 42);
}

OWN_FRAME int descend(int depth) {
  if (depth == 0) return 0;
  sink = descend(depth - 1);
  return sink + 10;
}

OWN_FRAME int fragile(int number) {
  if (number % 2 != 0) throw number;
  return number + 100;
}

OWN_FRAME int guarded(int number) {
  try {
    sink = fragile(number);
  } catch (int) {
    return 7;
  }
  return 8;
}

OWN_FRAME void exceptions() {
  for (int number = 0; number < 5; ++number) check(guarded(number) == (number % 2 != 0 ? 7 : 8));
}

static jmp_buf landing;

OWN_FRAME int leap(int number) {
  if (number % 2 != 0) longjmp(landing, 1);
  return number + 100;
}

OWN_FRAME void leap_once(int number) {
  // Both ways meet at the return address.
  if (setjmp(landing) == 0) leap(number);
  sink = 0;
}

OWN_FRAME int pick(int number) {
  switch (number) {
    case 0: return sink + 50;
    case 1: return sink * 3 + 51;
    case 2: return (sink ^ 4) + 48;
    case 3: return sink / 3 + 53;
    case 4: return (sink << 2) + 54;
    case 5: return 55 - sink;
    default: return 56;
  }
}

OWN_FRAME void nothing(int) {}
OWN_FRAME double half(int number) { return number / 2.0; }
OWN_FRAME long long wide(int number) { return -5000000000LL * number; }

static ucontext_t main_context, fiber_context;

OWN_FRAME int yielding(int number) {
  swapcontext(&fiber_context, &main_context);
  return number + 100;
}

static void fiber() { check(yielding(1) == 101); }

OWN_FRAME void fibers() {
  static char stack[64 << 10];
  getcontext(&fiber_context);
  fiber_context.uc_stack = {stack, 0, sizeof stack};
  fiber_context.uc_link = &main_context;
  makecontext(&fiber_context, fiber, 0);
  swapcontext(&main_context, &fiber_context);
  nothing(2);
  swapcontext(&main_context, &fiber_context);
}

OWN_FRAME void quit(int status) { exit(status); }

static inline __attribute__((always_inline)) void burn(long long cpu_ns) {
  for (const long long end_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns; now_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns;) {
    for (int turn = 0; turn < 20000; ++turn) sink = turn;
  }
}

OWN_FRAME void rebuild() { burn(60000000); }
OWN_FRAME void usual_work() { burn(2000000); }
OWN_FRAME void between_calls() { burn(2000000); }
OWN_FRAME void fetch() {
  usleep(60000);
  sink = 0;
}

/// Of 20 calls, one computes for long and one waits.
OWN_FRAME int handle(int number) {
  if (number == 7) {
    rebuild();
  } else if (number == 13) {
    fetch();
  } else {
    usual_work();
  }
  sink = 0;
  return number == 7 || number == 13;
}

OWN_FRAME void requests() {
  for (int number = 0; number < 20; ++number) {
    handle(number);
    between_calls();
  }
}

int main(int argc, char** argv) {
  for (int index = 1; index < argc; ++index) {
    const auto is = [&](const char* scene) { return strcmp(argv[index], scene) == 0; };
    sink = 0;
    if (is("naps")) naps();
    if (is("tail-calls")) tail_calls();
    if (is("recursion")) check(descend(4) == 40);
    if (is("exceptions")) exceptions();
    for (int number = 0; is("longjmp") && number < 5; ++number) leap_once(number);
    for (int number = 0; is("switch") && number < 7; ++number) check(pick(number) == 50 + number);
    if (is("types")) nothing(half(3) == 1.5 && wide(2) == -10000000000LL);
    if (is("fibers")) fibers();
    for (int number = 0; is("burst") && number < 5000; ++number) check(fragile(2 * number) == 2 * number + 100);
    if (is("stop-parent")) stop_parent();
    if (is("continue-parent")) kill(getppid(), SIGCONT);
    if (is("requests")) requests();
    if (is("exit")) quit(0);
  }
}
