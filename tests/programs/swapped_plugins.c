// Loads two libraries in turn at one address, and spins in each.  usage: swapped_plugins FIRST SECOND [truncate]
// True stacks: via_first {first_spin} and via_second {second_spin}. It fails if their addresses differ.
// With -DSPIN=NAME this file is such a library, and with "truncate" the first is emptied in the end.

#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

#ifdef SPIN

/// A small file would be copied, not mapped.
const char padding[3 << 20] = {1};

void SPIN(void) {
  for (volatile int i = 0; i < 2000000; i++) {
  }
}

#else

static volatile int loads;

static inline __attribute__((always_inline)) void use(const char* path, const char* name) {
  static void (*last)(void);
  void* library = dlopen(path, RTLD_NOW);
  void (*spin)(void) = library != NULL ? (void (*)(void))dlsym(library, name) : NULL;
  if (spin == NULL || (last != NULL && spin != last)) exit(1);
  (last = spin)();
  dlclose(library);
  loads++;
}

OWN_FRAME void via_first(const char* path) { use(path, "first_spin"); }
OWN_FRAME void via_second(const char* path) { use(path, "second_spin"); }

int main(int argc, char** argv) {
  while (clock() < CLOCKS_PER_SEC / 3) {
    via_first(argv[1]);
    via_second(argv[2]);
  }
  return argc > 3 && truncate(argv[1], 0) != 0;
}

#endif
