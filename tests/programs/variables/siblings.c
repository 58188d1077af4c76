/* With -DLIBRARY=NAME, a library whose one variable has that name. Without, a program whose two children each load one
 * of the libraries that it is given, and so have them at the same address. It runs until it is killed. */
#ifdef LIBRARY

int LIBRARY = VALUE;

#else

#include <dlfcn.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

static volatile unsigned long sink;

__attribute__((noinline)) void serve_0(void) {
  while (1) sink += 3;
}

__attribute__((noinline)) void serve_1(void) {
  while (1) sink += 5;
}

int main(int argc, char** argv) {
  for (int child = 0; child < argc - 1; ++child) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (dlopen(argv[1 + child], RTLD_NOW) == NULL) return 1;
    child == 0 ? serve_0() : serve_1();
  }
  pause();
}

#endif
