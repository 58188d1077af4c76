// Inlines functions from each kind of C++ scope into app::run.
volatile int sink;

namespace app {
namespace {

struct Local {
  __attribute__((always_inline)) static void touch() { sink = 1; }
};

}  // namespace

template <class T>
struct Box {
  __attribute__((always_inline)) void put(T value) { sink = value; }
};

__attribute__((noinline)) void run(int count) {
  // GCC describes this function inside the one around it.
  struct Nested {
    __attribute__((noinline)) static void call() { Local::touch(); }
  };
  Box<int>().put(count);
  Nested::call();
  sink = 2;
}

}  // namespace app

int main(int count, char**) { app::run(count); }
