// Allocates known numbers of bytes with each operator new, and with jemalloc's own functions if it has them.

#include <cstdint>
#include <cstdlib>
#include <new>

extern "C" {
__attribute__((weak)) void* mallocx(std::size_t size, int flags);
__attribute__((weak)) void* rallocx(void* block, std::size_t size, int flags);
__attribute__((weak)) void sdallocx(void* block, std::size_t size, int flags);

static void* volatile kept;
static volatile std::size_t absurd = SIZE_MAX / 4;
static void* use(void* block) { return kept = block; }

__attribute__((noinline)) void with_operators() {
  operator delete(use(operator new(100)), 100);
  operator delete[](use(operator new[](200)));
  operator delete(use(operator new(512, std::align_val_t{256})), std::align_val_t{256});
  operator delete(use(operator new(800, std::nothrow)));
  use(operator new(1600));
}

__attribute__((noinline)) void after_exception() { use(operator new(3200)); }

__attribute__((noinline)) void with_mallocx() {
  sdallocx(use(rallocx(use(mallocx(1000, 0)), 3000, 0)), 3000, 0);
  sdallocx(use(std::malloc(500)), 500, 0);
  use(mallocx(70, 0));
}
}

int main() {
  with_operators();
  try {
    use(operator new(absurd));
    return 1;
  } catch (const std::bad_alloc&) {
    after_exception();
  }
  if (mallocx != nullptr) with_mallocx();
  return 0;
}
