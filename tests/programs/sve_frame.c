// sve_frame MILLISECONDS: spins in main;holds_vector;spin. The middle frame holds an SVE vector and no frame pointer,
// so its size is a multiple of the vector length, which the unwinder knows only from the register vg.

#include <arm_sve.h>
#include <stdlib.h>
#include <time.h>

__attribute__((noipa)) static void spin(svuint64_t* vector, long milliseconds) {
  (void)vector;
  const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
  while (clock() < end) {
    for (volatile int turn = 0; turn < 1000000; ++turn) {
    }
  }
}

__attribute__((noipa)) static uint64_t holds_vector(long milliseconds) {
  svuint64_t vector = svdup_u64(1);
  spin(&vector, milliseconds);
  return svaddv_u64(svptrue_b64(), vector);
}

int main(int argc, char** argv) { return argc < 2 || holds_vector(atol(argv[1])) == 0; }
