/* Four functions take turns at a fixed amount of work, so a slower machine takes longer.
 * usage: fixed_work PARSE PLAN EXECUTE RENDER, each in millions of steps.
 * True stacks: main {parse, plan, execute, render}. */
#include <stdlib.h>

enum { TURNS = 500 };

#define STEPS(name)                                     \
  __attribute__((noinline)) void name(long steps) {     \
    unsigned long state = __LINE__;                     \
    for (long step = 0; step < steps; step++) {         \
      state = state * 6364136223846793005UL + __LINE__; \
      __asm__ volatile("" : "+r"(state));               \
    }                                                   \
  }

STEPS(parse)
STEPS(plan)
STEPS(execute)
STEPS(render)

int main(int argc, char** argv) {
  void (*const parts[])(long) = {parse, plan, execute, render};
  if (argc != 5) return 2;
  for (int turn = 0; turn < TURNS; turn++) {
    for (int part = 0; part < 4; part++) parts[part](atol(argv[part + 1]) * 1000000 / TURNS);
  }
  return 0;
}
