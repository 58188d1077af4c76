// Spends a fifth of a second of CPU time in a function that is inlined into HOLDER. It first deletes its own file if
// told to "delete", and with any argument it stays until there is a file named "seen".
#include <time.h>
#include <unistd.h>

#ifndef HOLDER
#define HOLDER first_build
#endif

const char* volatile sink;

static inline __attribute__((always_inline)) void inlined_loop(const char* text) {
  for (int i = 0; i < 1000000; ++i) sink = text;
}

__attribute__((noinline)) void HOLDER(void) {
  while (clock() < CLOCKS_PER_SEC / 5) inlined_loop(__func__);
}

int main(int count, char** arguments) {
  if (count > 1 && arguments[1][0] == 'd') unlink(arguments[0]);
  HOLDER();
  while (count > 1 && access("seen", F_OK) != 0) usleep(100000);
  return 0;
}
