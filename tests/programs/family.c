// A tree of processes, for recording one that already runs.
//
// family tree: a child and a grandchild wait.
// family breed: up to 60 generations are born, each from the last, while the first process forks 60 children.
//
// Each process waits until the file `go` exists, calls `work` once, which takes exactly 20 page faults, and prints its
// pid. The first process makes the file `done` when all the others have exited.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kFaults = 20, kMostBirths = 60 };

__attribute__((noipa)) void work(volatile char* pages, long page_bytes) {
  for (int page = 0; page < kFaults; ++page) pages[page * page_bytes] = 1;
}

static int exists(const char* path) { return access(path, F_OK) == 0; }

static void live(void) {
  const long page_bytes = sysconf(_SC_PAGESIZE);
  while (!exists("go")) usleep(20000);
  work(mmap(NULL, kFaults * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), page_bytes);
  dprintf(STDOUT_FILENO, "%d\n", getpid());
  while (wait(NULL) > 0) continue;
}

// The test makes `attaching` when the recorder is about to start.
static void pause_between_births(void) {
  while (!exists("attaching")) usleep(200);
  usleep(2000);
}

int main(int argc, char** argv) {
  const int breeds = argc > 1 && strcmp(argv[1], "breed") == 0;
  if (fork() == 0) {
    if (!breeds && fork() == 0) dprintf(STDERR_FILENO, "ready\n");
    for (int birth = 0; breeds && birth < kMostBirths && !exists("go"); ++birth) {
      pause_between_births();
      if (fork() != 0) break;
    }
    live();
    return 0;
  }
  if (breeds) dprintf(STDERR_FILENO, "ready\n");
  for (int birth = 0; breeds && birth < kMostBirths && !exists("go"); ++birth) {
    pause_between_births();
    if (fork() != 0) continue;
    live();
    return 0;
  }
  live();
  close(creat("done", 0644));
  // The recorder's command ends the recording, so that nothing is cut short.
  while (exists("done")) usleep(10000);
  return 0;
}
