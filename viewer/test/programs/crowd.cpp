// A C++ program with long names, two files of one name, and more threads than the timeline shows at once:
//  main > storage::Index<…>::fold   takes a quarter of the time with -DFIX
//  main > tally > helper            tally's own time is on one line, and most of its total on another
//  main > in_two_files              has lines in parse/mod.h and in emit/mod.h
//  work > take                      in each of 12 threads, with an argument of its own
#include <pthread.h>
#include <stdio.h>
#include <time.h>

#define FN __attribute__((noipa))
#define FOR_US(us) for (long i = 1, end = cpu_us() + (us); i % (1 << 16) || cpu_us() < end; i++)

static volatile long sink;

FN long cpu_us() {
  timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

namespace a_namespace_whose_name_takes_more_room_than_a_narrow_table_has::storage {

template <class First, class Second>
struct Pair {};

template <class Key>
struct Index {
  template <class Step>
  FN static Pair<Key, Pair<Key, Step>> fold(Step us) {
    FOR_US(us) sink = sink + i;
    return {};
  }
};

}  // namespace a_namespace_whose_name_takes_more_room_than_a_narrow_table_has::storage

FN void helper() { FOR_US(4000) sink = sink + i; }

FN void tally() {
  helper();                      // the line with the largest total
  FOR_US(2000) sink = sink ^ i;  // the line with the most self time
}

extern "C" FN void take(long number) { sink = number; }

FN void* work(void* number) {
  char name[16];
  snprintf(name, sizeof name, "worker-%ld", (long)number);
  pthread_setname_np(pthread_self(), name);
  take(1000 * (long)number);
  FOR_US(5000) sink = sink + i;
  return nullptr;
}

void in_two_files();

int main() {
  using namespace a_namespace_whose_name_takes_more_room_than_a_narrow_table_has;
  for (int round = 0; round < 24; round++) {
#ifdef FIX
    storage::Index<long>::fold(2000);
#else
    storage::Index<long>::fold(8000);
#endif
    tally();
    in_two_files();
  }
  for (long number = 1; number <= 12; number++) {
    pthread_t thread;
    pthread_create(&thread, nullptr, work, (void*)number);
    pthread_join(thread, nullptr);
  }
}

FN void in_two_files() {
#line 1 "parse/mod.h"
  FOR_US(1000) sink = sink + i;
#line 1 "emit/mod.h"
  FOR_US(1000) sink = sink ^ i;
}
