// The manual's `./app`. It has each function, variable and structure that the manual's commands name.
#include <pthread.h>
#include <unistd.h>

#include <cstdlib>
#include <ctime>

struct order {
  order* next;
  long price;
};

struct request {
  const char* path;
  useconds_t sleep_us;
};

constexpr long kOrders = 1 << 14;
constexpr std::size_t kBlockBytes = 64 << 20;  // So large that the heap's sampling cannot miss it.
order* cursor;
pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

[[gnu::noipa]] void handle(const request* req) {
  for (long step = 0; step < 50'000; ++step) cursor = cursor->next;  // The hottest line.
  if (req->sleep_us != 0) usleep(req->sleep_us);
}

void* wait_for_lock(void*) {
  pthread_mutex_lock(&lock);
  pthread_mutex_unlock(&lock);
  return nullptr;
}

int main() {
  auto* orders = static_cast<order*>(std::malloc(kBlockBytes));
  for (long i = 0; i < kOrders; ++i) orders[i].next = &orders[(i * 1'664'525 + 1'013'904'223) % kOrders];
  cursor = orders;

  pthread_t waiter;
  pthread_mutex_lock(&lock);
  pthread_create(&waiter, nullptr, wait_for_lock, nullptr);

  const request quick{"/quick", 0};
  const request slow{"/slow", 6'000};
  const std::clock_t end = std::clock() + CLOCKS_PER_SEC / 20;
  while (std::clock() < end) handle(&quick);
  handle(&slow);

  pthread_mutex_unlock(&lock);
  pthread_join(waiter, nullptr);
}
