/* usage: oddities MS.  Everything that a viewer must show differently, or must not be fooled by:
 *  main > holder > inlined_spin             an inlined call, with r12 or x19 holding 0x5eed
 *  main > (a name that is markup)           in a thread whose name is markup and not UTF-8
 *  main > from_secret, from_link            whose debug information names files that are not source */
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>

#define FN __attribute__((noipa))
/* By CPU time, since the same loop can run several times faster at another address. */
#define FOR_MS(ms) for (long i = 1, end = clock() + (ms) * (CLOCKS_PER_SEC / 1000); i % (1 << 20) || clock() < end; i++)
#define SPIN(ms) FOR_MS(ms) sink += i

static volatile long sink;

static inline __attribute__((always_inline)) void inlined_spin(long ms) {
#ifdef __aarch64__
  register long mark __asm__("x19") = 0x5eed;
#else
  register long mark __asm__("r12") = 0x5eed;
#endif
  FOR_MS(4 * ms) __asm__ volatile("" : "+r"(mark) : "r"(sink += i)); /* the hot line */
}

FN void holder(long ms) { inlined_spin(ms); }

/* The tests rename this with objcopy. */
FN void markup(long ms) { SPIN(ms); }

void from_secret(long ms);
void from_link(long ms);

int main(int argc, char** argv) {
  const long ms = argc > 1 ? atol(argv[1]) : 1;
  prctl(PR_SET_NAME, "<b>\xff\"x</b>");
  holder(ms);
  markup(ms);
  from_secret(ms);
  from_link(ms);
  return 0;
}

#line 1 "secret.pem"
FN void from_secret(long ms) { SPIN(ms); }
#line 1 "link.c"
FN void from_link(long ms) { SPIN(ms); }
