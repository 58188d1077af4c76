/* usage: oddities ROUNDS.  Everything that a viewer must show differently, or must not be fooled by:
 *  main > holder > inlined_spin             an inlined call, with r12 or x19 holding 0x5eed
 *  main > (a name that is markup)           in a thread whose name is markup and not UTF-8
 *  main > from_secret, from_link            whose debug information names files that are not source */
#include <stdlib.h>
#include <sys/prctl.h>

#define FN __attribute__((noipa))
#define SPIN(rounds) \
  for (long i = 0; i < (rounds); i++) sink += i

static volatile long sink;

static inline __attribute__((always_inline)) void inlined_spin(long rounds) {
#ifdef __aarch64__
  register long mark __asm__("x19") = 0x5eed;
#else
  register long mark __asm__("r12") = 0x5eed;
#endif
  for (long i = 0; i < 3 * rounds; i++) __asm__ volatile("" : "+r"(mark) : "r"(sink += i)); /* the hot line */
}

FN void holder(long rounds) { inlined_spin(rounds); }

/* The tests rename this with objcopy. */
FN void markup(long rounds) { SPIN(rounds); }

void from_secret(long rounds);
void from_link(long rounds);

int main(int argc, char** argv) {
  const long rounds = argc > 1 ? atol(argv[1]) : 1;
  prctl(PR_SET_NAME, "<b>\xff\"x</b>");
  holder(rounds);
  markup(rounds);
  from_secret(rounds);
  from_link(rounds);
  return 0;
}

#line 1 "secret.pem"
FN void from_secret(long rounds) { SPIN(rounds); }
#line 1 "link.c"
FN void from_link(long rounds) { SPIN(rounds); }
