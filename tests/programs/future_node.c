// Has the size and the symbols of a V8 that does not exist yet.

#include <time.h>

int major __asm__("_ZN2v88internal7Version6major_E") = 99;
int minor __asm__("_ZN2v88internal7Version6minor_E") = 1;
const char bulk[16 << 20] = {1};

int main(void) {
  while (clock() < CLOCKS_PER_SEC / 8) {
    for (volatile int count = 0; count < 100000; ++count) continue;
  }
  return 0;
}
