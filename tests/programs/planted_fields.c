// planted_fields SCENE MILLISECONDS: each scene spends its time on one field, for that much CPU time.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct node {
  long key;
  char label[40];
  struct node* next;
  long visits;
};

// `customer` is alone in its cache line.
struct order {
  char state;
  long price;
  unsigned urgent : 1;
  unsigned region : 5;
  char note[100];
  short kind;
  long customer;
  int items[13];
};

struct counters {
  long produced;
  long consumed;
};

struct padded_counters {
  _Alignas(128) long produced;
  _Alignas(128) long consumed;
};

enum { kNodes = 1 << 17, kOrders = 1 << 16, kPicks = 1 << 14 };
static long budget_ms;
volatile long sink;
struct order ledger[4096];

static long cpu_ms(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

#define FOR_MS(ms) for (const long end = cpu_ms() + (ms); cpu_ms() < end;)

__attribute__((noinline)) struct node* chase(struct node* node, long steps) {
  while (steps-- > 0) node = node->next;
  return node;
}

static void chase_scene(void) {
  struct node* nodes = calloc(kNodes, sizeof *nodes);
  // This generator has the full period, so the list is one cycle.
  for (long i = 0; i < kNodes; ++i) nodes[i].next = &nodes[(i * 1664525 + 1013904223) % kNodes];
  struct node* node = nodes;
  FOR_MS(budget_ms) node = chase(node, 100000);
  sink = node->key;
}

// The prices are those of a few orders, which stay in the cache. The customers are those of all.
__attribute__((noinline)) unsigned long bill(const struct order* orders, unsigned long pick) {
  unsigned long total = 0;
  for (long i = 0; i < kPicks; ++i) {
    total += orders[i % 8].price;
    pick = (pick * 1664525 + 1013904223 + orders[pick].customer) % kOrders;
  }
  sink = total;
  return pick;
}

static void cold_scene(void) {
  struct order* orders = malloc(kOrders * sizeof *orders);
  for (long i = 0; i < kOrders; ++i) orders[i].price = 1, orders[i].customer = 4;
  unsigned long pick = 0;
  FOR_MS(budget_ms) pick = bill(orders, pick);
}

// The threads keep in step, so that their writes alternate however busy the machine is.
static pthread_barrier_t round_end;

#define COUNTING_THREAD(name, type, field)                                                       \
  static void* name(void* argument) {                                                            \
    struct type* shared = argument;                                                              \
    for (int round = 0; round < 10; ++round) {                                                   \
      FOR_MS(budget_ms / 10) {                                                                   \
        for (int i = 0; i < 50000; ++i) __atomic_fetch_add(&shared->field, 1, __ATOMIC_RELAXED); \
      }                                                                                          \
      pthread_barrier_wait(&round_end);                                                          \
    }                                                                                            \
    return NULL;                                                                                 \
  }

COUNTING_THREAD(produce, counters, produced)
COUNTING_THREAD(consume, counters, consumed)
COUNTING_THREAD(produce_apart, padded_counters, produced)
COUNTING_THREAD(consume_apart, padded_counters, consumed)

// Its time goes to arithmetic, and next to none to its store.
static void* tally(void* argument) {
  static int threads;
  volatile long* own = (long*)argument + __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
  unsigned long value = 3;
  for (int round = 0; round < 10; ++round) {
    FOR_MS(budget_ms / 10) {
      for (int i = 0; i < 50000; ++i) *own = value = value * value * value + 1;
    }
    pthread_barrier_wait(&round_end);
  }
  return NULL;
}

static void run_threads(void* (*first)(void*), void* (*second)(void*), int at_once) {
  void* shared = (void*)(((unsigned long)calloc(1, 1 << 20) + 4096) & -128UL);
  pthread_barrier_init(&round_end, NULL, at_once ? 2 : 1);
  pthread_t threads[2];
  pthread_create(&threads[0], NULL, first, shared);
  if (!at_once) pthread_join(threads[0], NULL);
  pthread_create(&threads[1], NULL, second, shared);
  if (at_once) pthread_join(threads[0], NULL);
  pthread_join(threads[1], NULL);
}

// No type says what this writes. Only the address of its page fault does.
__attribute__((noinline)) void poke(unsigned long address) { *(volatile long*)address = 1; }

static void fault_scene(void) {
  for (int i = 64; i < 4096; i += 64) poke((unsigned long)&ledger[i].customer + sink);
}

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  budget_ms = atol(argv[2]);
  if (strcmp(argv[1], "chase") == 0) chase_scene();
  if (strcmp(argv[1], "cold") == 0) cold_scene();
  if (strcmp(argv[1], "false-sharing") == 0) run_threads(produce, consume, 1);
  if (strcmp(argv[1], "plain-stores") == 0) run_threads(tally, tally, 1);
  if (strcmp(argv[1], "true-sharing") == 0) run_threads(produce, produce, 1);
  if (strcmp(argv[1], "padded") == 0) run_threads(produce_apart, consume_apart, 1);
  if (strcmp(argv[1], "in-turn") == 0) run_threads(produce, consume, 0);
  if (strcmp(argv[1], "faults") == 0) fault_scene();
  return 0;
}
