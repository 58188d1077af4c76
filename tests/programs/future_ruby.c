// Has the symbols of a Ruby that does not exist yet.

#include <time.h>

const int ruby_api_version[] = {9, 9, 0};

__attribute__((noinline)) void rb_eval_string(void) {
  while (clock() < CLOCKS_PER_SEC / 4) {
    for (volatile int count = 0; count < 100000; ++count) continue;
  }
}

int main(void) {
  rb_eval_string();
  return 0;
}
