// A cache that grows and is never freed, and then a buffer that is freed again.

#include <stdlib.h>
#include <unistd.h>

static void* volatile kept;

__attribute__((noinline)) static void fill_cache(void) {
  for (int i = 0; i < 10; ++i, usleep(2000)) kept = malloc(100000);
}

__attribute__((noinline)) static void use_buffer(void) {
  kept = malloc(3000000);
  usleep(20000);
  free(kept);
  usleep(20000);
}

int main(void) {
  fill_cache();
  use_buffer();
  return 0;
}
