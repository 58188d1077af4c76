// Runs code that no path leads to, until there is a file named "seen".
//   pathless                deletes its own file, ends its first thread, prints "ready" and spins in leaderless_spin
//   pathless LIBRARY        loads a copy of LIBRARY from a memfd, and spins in its library_spin
// With -DLIBRARY this file is that library.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

static inline __attribute__((always_inline)) void spin_until_seen(void) {
  while (access("seen", F_OK) != 0) {
    for (volatile int i = 0; i < 1000000; i++) {
    }
  }
}

#ifdef LIBRARY

void library_spin(void) { spin_until_seen(); }

#else

static void* leaderless_spin(void* unused) {
  while (access("/proc/self/root", F_OK) == 0) usleep(1000);
  puts("ready");
  fflush(stdout);
  spin_until_seen();
  return unused;
}

static int run_from_memory(const char* path) {
  const int memory = memfd_create("plugin", 0);
  if (sendfile(memory, open(path, O_RDONLY), NULL, 1 << 24) <= 0) return 1;
  char name[32];
  snprintf(name, sizeof name, "/proc/self/fd/%d", memory);
  void* library = dlopen(name, RTLD_NOW);
  if (library == NULL) return 1;
  ((void (*)(void))dlsym(library, "library_spin"))();
  return 0;
}

int main(int count, char** arguments) {
  if (count > 1) return run_from_memory(arguments[1]);
  pthread_t thread;
  if (unlink(arguments[0]) != 0 || pthread_create(&thread, NULL, leaderless_spin, NULL) != 0) return 1;
  pthread_exit(NULL);
}

#endif
