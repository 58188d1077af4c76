/* Four functions take turns, in the ratio 4:3:2:1.  usage: four_parts ROUNDS [PERCENT]
 * PERCENT is extra time for `render`. True stacks: main {parse, render, store, log_round}.
 *
 * Turns are measured in CPU time, not in steps. A rebuild moves the loops, and on some CPUs that alone changes the
 * speed of one by a tenth. */
#include <stdlib.h>
#include <time.h>

#ifdef __clang__
#define FN __attribute__((noinline))
#else
#define FN __attribute__((noipa))
#endif

/* A prime, so that the turns do not keep step with the sampling timer. */
enum { SHORTEST_TURN_US = 613 };

static long now_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return time.tv_sec * 1000000 + time.tv_nsec / 1000;
}

/* Each step waits for the last, so the share of the clock's reads is the same however it is compiled. A loop of one
 * step would have spells at half speed on AMD's Zen. */
#define SPIN(microseconds)                                                            \
  for (const long end = now_us() + (microseconds); now_us() < end;) {                 \
    _Pragma("GCC unroll 50") for (unsigned long i = 0, product = 3; i < 40000; i++) { \
      product *= product;                                                             \
      __asm__ volatile("" : "+r"(product));                                           \
    }                                                                                 \
  }

FN void parse(long microseconds) { SPIN(microseconds); }
FN void render(long microseconds) { SPIN(microseconds); }
FN void store(long microseconds) { SPIN(microseconds); }
FN void log_round(long microseconds) { SPIN(microseconds); }

int main(int argc, char** argv) {
  const long rounds = argc > 1 ? atol(argv[1]) : 100;
  const long percent = argc > 2 ? atol(argv[2]) : 0;
  for (long round = 0; round < rounds; round++) {
    parse(4 * SHORTEST_TURN_US);
    render(3 * SHORTEST_TURN_US * (100 + percent) / 100);
    store(2 * SHORTEST_TURN_US);
    log_round(SHORTEST_TURN_US);
  }
  return 0;
}
