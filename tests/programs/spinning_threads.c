/* Two threads that each spin for a fifth of a second of CPU time, in worker and spin. */
#include <pthread.h>
#include <time.h>

static volatile unsigned sink;

__attribute__((noipa)) void spin(void) {
  for (unsigned i = 0; i < 200000; i++) sink += i;
}

__attribute__((noipa)) void* worker(void* result) {
  struct timespec used = {0};
  while (used.tv_nsec < 200000000 && clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0) spin();
  return result;
}

int main(void) {
  pthread_t threads[2];
  for (int i = 0; i < 2; i++) pthread_create(&threads[i], NULL, worker, NULL);
  for (int i = 0; i < 2; i++) pthread_join(threads[i], NULL);
  return 0;
}
