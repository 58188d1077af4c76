// Spends its time in one loop, which divides by 7 in nine calls of ten and by 1000 in the tenth.

#include <time.h>

__attribute__((noipa)) unsigned divide_often(unsigned value, unsigned divisor) {
  for (int i = 0; i < 20000; ++i) value = ~(value / divisor);
  return value;
}

int main(void) {
  unsigned value = 1;
  for (unsigned call = 0; call % 10 != 0 || clock() < CLOCKS_PER_SEC / 4; ++call) {
    value = divide_often(value, call % 10 == 9 ? 1000 : 7);
  }
  return value == 0;
}
