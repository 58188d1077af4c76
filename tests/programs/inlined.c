// Prints the file offset of one of its own return addresses, and then the true inline stack there: a line of
// "function line" for each frame, innermost first. With OTHER_UNIT it is a second unit for the same program.
#include <stdio.h>
#include <unistd.h>

#define INLINE static inline __attribute__((always_inline))

#ifdef OTHER_UNIT

__attribute__((noinline)) void report(int inner_line, int middle_line, int holder_line) {
  const unsigned long address = (unsigned long)__builtin_return_address(0);
  FILE* maps = fopen("/proc/self/maps", "r");
  unsigned long start, end, offset;
  while (fscanf(maps, "%lx-%lx %*s %lx%*[^\n]", &start, &end, &offset) == 3) {
    if (start <= address && address < end) printf("%lx\n", address - start + offset);
  }
  printf("inner %d\nmiddle %d\nholder %d\n", inner_line, middle_line, holder_line);
}

#else

void report(int inner_line, int middle_line, int holder_line);
volatile int sink;

// The loops and the unlikely branches scatter each inlined call over several ranges.
INLINE void inner(int middle_line, int holder_line) {
  for (int i = 0; i < sink; ++i) sink += getpid();
  if (__builtin_expect(sink == 77, 0)) puts("unlikely");
  report(__LINE__, middle_line, holder_line);
  sink = 1;
}

INLINE void middle(int holder_line) {
  if (__builtin_expect(sink == 78, 0)) puts("unlikely too");
  inner(__LINE__, holder_line);
  sink = 2;
}

__attribute__((noinline)) static void holder(void) {
  middle(__LINE__);
  sink = 3;
}

int main(void) {
  holder();
  return 0;
}

#endif
