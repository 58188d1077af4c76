// Never run. Each "accesses:" line lists all that the function below it loads or stores, apart from its own scalars.
// "A or B" is one access that has two true names. One that starts with "?" need not be found.
#include <stddef.h>

struct address {
  int zip;
  long street;
};
struct customer {
  long id;
  struct address home;
  char* name;
};
struct order {
  char state;
  long price;
  struct customer* customer;
  int items[12];
  int counts[12];
  struct order* next;
  unsigned urgent : 1;
};
typedef struct {
  long length;
  long spare;
  struct address entries[];
} book;
struct link {
  struct link* next;
  struct link* previous;
};
struct task {
  long priority;
  long spare;
  struct link queue;
};
struct tagged {
  int tag;
  union {
    long number;
    struct order* order;
  } as;
};
struct header {
  long length;
  long spare;
};

long counter;
int first_table[64], second_table[64];
struct order ledger[100];
struct customer owner;
struct order* current;
_Thread_local long per_thread;
__attribute__((weak)) void use(void* any) { __asm__ volatile("" : : "r"(any) : "memory"); }
__attribute__((weak)) struct order* find(long id) { return (struct order*)id; }

// accesses: order.price
long plain(struct order* order) { return order->price; }

// accesses: order.customer, customer.home.street
long through_pointers(struct order* order) { return order->customer->home.street; }

// accesses: order.next, order.price
long list(struct order* order) {
  long total = 0;
  for (; order; order = order->next) total += order->price;
  return total;
}

// accesses: order.price
long stepped(struct order* orders, long count) {
  long total = 0;
  for (long i = 0; i < count; ++i) total += orders[i].price;
  return total;
}

// accesses: order.state
long indexed(struct order* orders, int index) { return orders[index].state; }

// accesses: order.items, order.counts
long member_arrays(struct order* order, long i, long j) { return order->items[i] * order->counts[j]; }

// accesses: ?order.counts
long before_an_array(struct order* order, long i) { return order->counts[i - 3]; }

// accesses: ?order.items, ?order.counts
long either_array(struct order* order, long i, int which) { return (which ? order->items : order->counts)[i]; }

// accesses: order.urgent
long bit_field(struct order* order) { return order->urgent; }

// accesses: counter
void global(void) { ++counter; }

// accesses: second_table
long global_array(long i) { return second_table[i]; }

// accesses: ?first_table, ?second_table, ?*table in either_global
long either_global(long i, int which) {
  int* table = which ? first_table : second_table;
  return table[i];
}

// accesses: order.price
long global_structures(long count) {
  long total = 0;
  for (long i = 0; i < count; ++i) total += ledger[i].price;
  return total;
}

// accesses: customer.home.zip
long global_structure(void) { return owner.home.zip; }

// accesses: current, order.state
long global_pointer(void) { return current->state; }

// accesses: per_thread
void thread_local_counter(void) { ++per_thread; }

// accesses: customer.name, *customer.name
long text(struct customer* customer, long i) { return customer->name[i]; }

// accesses: address.street
long flexible(book* all, long i) { return all->entries[i].street; }

// accesses: order.price
long returned(long id) { return find(id)->price; }

// accesses: address.street
long on_the_stack(void) {
  struct address local;
  use(&local);
  return local.street;
}

// accesses: link.next or task.queue.next, ?task.priority
long container(struct link* head) {
  struct task* task = (struct task*)((char*)head->next - offsetof(struct task, queue));
  return task->priority;
}

// accesses: tagged.as, ?order.price
long in_a_union(struct tagged* value) { return value->as.order->price; }

// accesses: ?order.price
long payload(struct header* header) { return ((struct order*)(header + 1))->price; }

// accesses: ?*order in any_bytes
long any_bytes(struct order* order, long offset) { return *(long*)((char*)order + offset); }

// accesses: order.price, customer.id
long across_calls(struct order* order, struct customer* customer) {
  use(order);
  use(customer);
  return order->price + customer->id;
}

// accesses: order.price, order.state, order.urgent, order.next, order.items, order.counts
long cases(struct order* order, int which) {
  long total = 1;
  switch (which) {
    case 0: total *= order->price;       // fall through
    case 1: total ^= order->state;       // fall through
    case 2: total *= order->urgent;      // fall through
    case 3: total ^= (long)order->next;  // fall through
    case 4: total *= order->items[1];    // fall through
    case 5: total ^= order->counts[2];   // fall through
    case 6: total *= 7;                  // fall through
    case 7: total ^= 9;                  // fall through
    case 8: total *= 11;                 // fall through
    case 9: total ^= 13;                 // fall through
    case 10: total *= 15;                // fall through
    case 11: total ^= 17;
  }
  return total;
}

// accesses: order.price
void atomic(struct order* order) { __atomic_fetch_add(&order->price, 1, __ATOMIC_RELAXED); }

int main(void) { return 0; }
