/* Reads the clock for two seconds, and prints the share of that time which fell in short gaps between two readings.
 * Those are interrupts. A longer gap is another task's turn, and does not count. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { SHORTEST_GAP_NS = 500, LONGEST_GAP_NS = 300000 };

struct request {
  char* path;
  struct request* next;
};

struct request* current;
__thread long tenant = 7;
static long counted_ns, interrupted_ns;

static long now_ns(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

__attribute__((noipa)) void watch_clock(long for_ns) {
  for (long last = now_ns(), end = last + for_ns; last < end;) {
    const long gap = now_ns() - last;
    last += gap;
    if (gap < LONGEST_GAP_NS) counted_ns += gap;
    if (gap < LONGEST_GAP_NS && gap > SHORTEST_GAP_NS) interrupted_ns += gap;
  }
}

__attribute__((noipa)) int handle(struct request* req) {
  struct request* own = req->next;
  watch_clock(10000000);
  return own->path[0];
}

int main(void) {
  current = malloc(sizeof *current);
  *current = (struct request){strdup("/shop/cart/items?customer=1234567"), current};
  for (int turn = 0; turn < 200; ++turn) tenant += handle(current);
  printf("%f\n", (double)interrupted_ns / (double)counted_ns);
}
