// USDT probes whose arguments are known. `usdt ROUNDS` passes each site that often, and then prints its semaphore.
// With -DSEMAPHORES, each probe has one, and `gated` is skipped unless that is raised.
#ifdef SEMAPHORES
#define _SDT_HAS_SEMAPHORES 1
#endif
#include <stdio.h>
#include <stdlib.h>
#include <sys/sdt.h>

#define SEMAPHORE(name) __attribute__((section(".probes"))) volatile unsigned short shop_##name##_semaphore
SEMAPHORE(order__start);
SEMAPHORE(places);
SEMAPHORE(gated);

int stock = 5;
static volatile int sink;

// Two sites of one probe, with the arguments in other places.
__attribute__((noipa)) void by_card(int cents, unsigned char shelf) {
  STAP_PROBE3(shop, order__start, cents, shelf, 7);
}
__attribute__((noipa)) void by_cash(int unused, unsigned char shelf, int cents) {
  STAP_PROBE3(shop, order__start, cents, shelf, -2);
  sink = unused;
}

// The constraint makes each of these an operand in memory.
#undef STAP_SDT_ARG_CONSTRAINT
#define STAP_SDT_ARG_CONSTRAINT m
__attribute__((noipa)) void in_memory(short change, int* on_heap) {
  short local = change;
  long long wide = 0x123456789LL;
  double price = 1.5;
  STAP_PROBE5(shop, places, local, wide, stock, *on_heap, price);
  // With a call, the locals are above sp.
  by_card(250, 200);
}

int main(int argc, char** argv) {
  int* on_heap = calloc(1, sizeof *on_heap);
  for (int round = argc > 1 ? atoi(argv[1]) : 1; round > 0; --round) {
    in_memory(-300, on_heap);
    by_cash(1, 3, -40);
    if (shop_gated_semaphore) STAP_PROBE(shop, gated);
  }
  printf("%d\n", shop_gated_semaphore);
  return 0;
}
