/* Runs through many shapes of frame in a few thousand instructions, for tests that check the stack at each one. */
#define _GNU_SOURCE
#include <alloca.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FN __attribute__((noinline))
#else
#define FN __attribute__((noipa))
#endif

static volatile int sink;
static volatile double real_sink = 1.5;

FN int leaf(int n) { return n * 3 + sink; }

FN int recursive(int n) { return n < 2 ? leaf(n) : recursive(n - 1) ^ recursive(n - 2); }

FN int many_registers(int a, int b, int c, int d, int e, int f, int g, int h) {
  const int first = leaf(a) + leaf(b);
  return first * leaf(c) + leaf(d) * a + leaf(e) * b + leaf(f) * c + leaf(g) * d + leaf(h) * e + f * g * h;
}

FN void touch(volatile char* bytes) { bytes[0] = 1; }

FN int variable_frame(int size) {
  char* bytes = alloca((size_t)size);
  touch(bytes);
  return bytes[0];
}

FN int realigned(int size) {
  _Alignas(128) char aligned[128];
  char* bytes = alloca((size_t)size);
  touch(aligned);
  touch(bytes);
  return aligned[0] + bytes[0];
}

FN int large_frame(void) {
  char bytes[9000];
  touch(bytes);
  return bytes[0];
}

FN int variadic(int count, ...) {
  va_list arguments;
  va_start(arguments, count);
  int sum = 0;
  while (count-- > 0) sum += leaf(va_arg(arguments, int));
  va_end(arguments);
  return sum;
}

FN double floating(double x) {
  const double y = x * real_sink;
  return leaf(1) * y + leaf(2) * x;
}

FN int shrink_wrapped(int n) {
  if (n == 0) return 7;
  return leaf(n) + leaf(n + 1);
}

FN int tail_caller(int n) { return leaf(leaf(n)); }
FN int indirect_tail_caller(int (*function)(int), int n) { return function(leaf(n)); }

FN int switcher(int n) {
  switch (n) {
    case 0: return leaf(4) + 1;
    case 1: return recursive(2) + 2;
    case 2: return sink;
    case 3: return tail_caller(n) * 3;
    case 4: return shrink_wrapped(n);
    case 5: return leaf(n) - leaf(9);
    default: return 0;
  }
}

FN int compare(const void* left, const void* right) { return leaf(*(const int*)left) - leaf(*(const int*)right); }

FN void call_library(void) {
  int numbers[] = {3, 1, 4, 2};
  qsort(numbers, 4, sizeof numbers[0], compare);
  char* text = malloc(64);
  if (text == NULL) abort();
  snprintf(text, 64, "%d %s", numbers[0], "frames");
  sink = (int)strlen(text) + atoi(text) / (sink | 1);
  free(text);
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
}

FN void plain_handler(int number) { sink = leaf(number) + 1; }

FN void info_handler(int number, siginfo_t* info, void* context) {
  (void)info, (void)context;
  raise(SIGUSR1);
  sink = leaf(number) + 1;
}

FN void take_signals(void) {
  struct sigaction action = {.sa_handler = plain_handler};
  sigaction(SIGUSR1, &action, NULL);
  action = (struct sigaction){.sa_sigaction = info_handler, .sa_flags = SA_SIGINFO};
  sigaction(SIGUSR2, &action, NULL);
  raise(SIGUSR2);
  sink = 0;
}

FN __attribute__((noreturn)) void never_returns(int status) {
  char bytes[40];
  touch(bytes);
  exit(leaf(status) * status);
}

int main(void) {
  int sum = recursive(3) + many_registers(1, 2, 3, 4, 5, 6, 7, 8) + variable_frame(sink + 40) + realigned(sink + 24);
  sum += large_frame() + variadic(2, 5, 6) + (int)floating(real_sink) + shrink_wrapped(0) + shrink_wrapped(1);
  sum += indirect_tail_caller(tail_caller, 2);
  for (int i = 0; i < 7; i++) sum += switcher(i);
  call_library();
  take_signals();
  sink = sum;
  never_returns(0);
}
