// malloc_loop PAIRS: calls malloc and free, for blocks of 16 to 264 bytes, and does nothing else.

#include <stdlib.h>

int main(int argc, char** argv) {
  static void* volatile blocks[64];
  const long pairs = argc > 1 ? atol(argv[1]) : 0;
  for (long i = 0; i < pairs; ++i) {
    free(blocks[i % 64]);
    blocks[i % 64] = malloc(16 + 8 * (size_t)(i % 32));
  }
  return 0;
}
