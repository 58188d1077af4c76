// Different functions that GCC gives no linkage name, all inlined into run. `both` is also called.
volatile long sink;

#define INLINED __attribute__((always_inline))

namespace {
struct Point {
  int x;
};
}  // namespace

static inline INLINED void add(int value) { sink = value; }
static inline INLINED void add(const Point& point, unsigned long scale) { sink = point.x * scale; }

template <class T>
static inline INLINED void both(T value) {
  sink = value + 1;
}
void (*volatile pointer)(long) = both<long>;

__attribute__((noinline)) void run(int count) {
  const auto first = [](int value) INLINED { sink = value + 2; };
  const auto second = [](int value) INLINED { sink = value + 3; };
  add(count);
  add({count}, sink);
  both<long>(count);
  first(count);
  second(count);
  sink = 0;
}

int main(int count, char**) { run(count); }
