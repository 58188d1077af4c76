/* Four functions take turns at fixed work, in the ratio 4:3:2:1.  usage: four_parts ROUNDS [PERCENT]
 * PERCENT is extra work for `render`. True stacks: main {parse, render, store, log_round}. */
#include <stdlib.h>

#ifdef __clang__
#define FN __attribute__((noinline))
#else
#define FN __attribute__((noipa))
#endif

/* Each step waits for the last, so other load on the core hardly changes the speed. */
#define WORK(steps, factor)             \
  unsigned long state = 1;              \
  for (long i = 0; i < (steps); i++) {  \
    state = state * state + (factor);   \
    __asm__ volatile("" : "+r"(state)); \
  }

FN void parse(long steps){WORK(steps, 3)} FN void render(long steps){WORK(steps, 5)} FN
    void store(long steps){WORK(steps, 7)} FN void log_round(long steps) {
  WORK(steps, 9)
}

int main(int argc, char** argv) {
  const long rounds = argc > 1 ? atol(argv[1]) : 100;
  const long percent = argc > 2 ? atol(argv[2]) : 0;
  for (long round = 0; round < rounds; round++) {
    parse(1600000);
    render(12000 * (100 + percent));
    store(800000);
    log_round(400000);
  }
  return 0;
}
