// stalled_calls COUNT: calls `work` that often, over 16 KiB of stack, while its parent is stopped.

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "stop_parent.h"

static volatile long total;

__attribute__((noipa)) void work(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
  total += a + b + c + d + e + f + g + h + i;
}

__attribute__((noipa)) void burst(long count) {
  volatile char depth[16 << 10];
  for (size_t at = 0; at < sizeof depth; ++at) depth[at] = 0;
  while (count-- > 0) work(1, 2, 3, 4, 5, 6, 7, 8, 9);
}

int main(int argc, char** argv) {
  if (argc < 2) return 2;
  stop_parent();
  burst(atol(argv[1]));
  kill(getppid(), SIGCONT);
  return 0;
}
