// Runs code that then goes away.
//   passing_code work           spins in passing_spin
//   passing_code load LIBRARY   does that in a library built with -DLIBRARY, waits for the file "proceed", unloads
//                               and deletes the library, prints "done", and waits for a signal

#include <dlfcn.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

/// A small file would be copied, not mapped.
const char padding[3 << 20] = {1};

__attribute__((noinline)) void passing_spin(void) {
  for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;) {
    for (volatile int i = 0; i < 100000; i++) {
    }
  }
}

#ifndef LIBRARY

int main(int argc, char** argv) {
  if (argc == 2) {
    passing_spin();
    return 0;
  }
  void* library = dlopen(argv[2], RTLD_NOW);
  if (library == NULL) return 1;
  ((void (*)(void))dlsym(library, "passing_spin"))();
  // The recorder must have had time to open the file.
  while (access("proceed", F_OK) != 0) usleep(10000);
  if (dlclose(library) != 0 || unlink(argv[2]) != 0) return 1;
  puts("done");
  fflush(stdout);
  pause();
}

#endif
