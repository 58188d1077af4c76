// A program whose true profile is known: `drive` calls `common` 15 times for each call of `rare`, both through one
// pointer, and `step` is inlined into both. It runs for the CPU milliseconds in its argument, and prints a checksum.
#include <cstdio>
#include <cstdlib>
#include <ctime>

using Word = unsigned long;

static inline __attribute__((always_inline)) Word step(Word x) {
  return (x ^ x >> 7) * 0x9e3779b97f4a7c15 + (x >> 3) * (x >> 11);
}

__attribute__((noinline)) Word common(Word x) { return step(step(x) + 1); }

__attribute__((noinline)) Word rare(Word x) { return step(step(x) + 2); }

// Nothing calls this, so no sample can hit it.
Word unused(Word x) { return step(x + 3); }

Word (*volatile handlers[2])(Word) = {common, rare};

__attribute__((noinline)) static Word drive(Word x, int rounds) {
  for (int round = 0; round < rounds; ++round) x = handlers[round % 16 == 0](x);
  return x;
}

int main(int argc, char** argv) {
  const Word checksum = drive(1, 1000);
  Word x = checksum;
  while (argc > 1 && std::clock() < std::atol(argv[1]) * (CLOCKS_PER_SEC / 1000)) x = drive(x, 100000 + argc);
  std::printf("%lx\n", checksum);
  return x == 0;
}
