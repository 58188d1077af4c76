/* Spins under 200 frames of about 1 KB each.  usage: deep_stack [CPU_MILLISECONDS]
 * True stack: main rec ... rec leaf. */
#include <stdlib.h>
#include <time.h>

#define OWN_FRAME __attribute__((noinline))

static volatile unsigned long sink;

OWN_FRAME void leaf(void) {
  for (int i = 0; i < 3000000; i++) sink += i;
}

OWN_FRAME int rec(int levels) {
  volatile char frame[1008];
  frame[0] = frame[1000] = levels;
  levels > 0 ? (void)rec(levels - 1) : leaf();
  return frame[0] + frame[1000];
}

int main(int argc, char** argv) {
  const long milliseconds = argc > 1 ? atol(argv[1]) : 3000;
  while (clock() / (CLOCKS_PER_SEC / 1000) < milliseconds) sink += rec(200);
}
