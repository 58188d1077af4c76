// Spends its time in one loop, which divides by 1000 in a random tenth of its calls and by 7 in the others.
#include <stdlib.h>
#include <time.h>

__attribute__((noipa)) unsigned divide_often(unsigned value, unsigned divisor) {
  for (int i = 0; i < 20000; ++i) value = ~(value / divisor);
  return value;
}

int main(void) {
  unsigned value = 1;
  for (unsigned call = 0; call % 10 != 0 || clock() < CLOCKS_PER_SEC / 4; ++call) {
    // Ten calls take about a millisecond, so every tenth would keep step with the sampling timer.
    value = divide_often(value, rand() % 10 == 0 ? 1000 : 7);
  }
  return value == 0;
}
