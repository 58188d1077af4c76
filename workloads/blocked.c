/* holder: sleeps 3 s under the lock; waiter: blocked on the lock; main: 1 s poll, 0.2 s CPU, rest in join */
#include <poll.h>
#include <pthread.h>
#include <unistd.h>
#define NI __attribute__((noinline))
pthread_mutex_t m = PTHREAD_MUTEX_INITIALIZER;
volatile unsigned long sink;
volatile int done;
NI void sleep_locked(void) {
  pthread_mutex_lock(&m);
  usleep(30000);
  pthread_mutex_unlock(&m);
  sink++;
}
NI void wait_lock(void) {
  pthread_mutex_lock(&m);
  sink++;
  pthread_mutex_unlock(&m);
  sink++;
}
NI void short_poll(void) {
  poll(0, 0, 1);
  sink++;
}
NI void burn(void) {
  for (long i = 0; i < 100000000; i++) sink += i;
}
void* holder(void* a) {
  for (int i = 0; i < 100; i++) {
    sleep_locked();
    usleep(200);
  }
  done = 1;
  return 0;
}
void* waiter(void* a) {
  while (!done) {
    wait_lock();
    usleep(500);
  }
  return 0;
}
int main() {
  pthread_t a, b;
  pthread_create(&a, 0, holder, 0);
  pthread_create(&b, 0, waiter, 0);
  for (int i = 0; i < 1000; i++) short_poll();
  burn();
  pthread_join(a, 0);
  pthread_join(b, 0);
}
