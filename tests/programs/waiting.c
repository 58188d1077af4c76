// Says that it runs, and waits to be killed. MARK makes builds that differ.
#include <stdio.h>
#include <unistd.h>

#ifndef MARK
#define MARK first_build
#endif

__attribute__((noinline)) void MARK(void) {
  puts(__func__);
  pause();
}

int main(void) {
  puts("ready");
  fflush(stdout);
  MARK();
  return 0;
}
