// Makes new code without end, as a build server or a service with a JIT does.  usage: churn
//
// One process announces functions in a perf map and runs each, always at the same few thousand addresses. Its parent
// writes, runs and deletes copies of this program, each with a build id of its own, and some of those have a JIT too.

#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { kSlots = 4096, kSlotBytes = 32, kPaddingBytes = 4 << 20 };

__attribute__((noinline)) static void spin(void) {
  for (volatile int i = 0; i < 3000000; i++) {
  }
}

static void map_path(char* path, size_t size, pid_t pid) { snprintf(path, size, "/tmp/perf-%d.map", pid); }

static void run_jit(uint64_t functions) {
  // push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret
  static const char countdown[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
  char path[64];
  map_path(path, sizeof path, getpid());
  FILE* map = fopen(path, "w");
  char* cache = mmap(NULL, kSlots * kSlotBytes, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (map == NULL || cache == MAP_FAILED) exit(1);
  for (uint64_t number = 0; number < functions; number++) {
    char* code = cache + number % kSlots * kSlotBytes;
    memcpy(code, countdown, sizeof countdown);
    fprintf(map, "%lx %x compiled_function_%lu\n", (unsigned long)code, kSlotBytes, (unsigned long)number);
    ((void (*)(long))code)(20000);
    if (number % 100 == 99 && functions == UINT64_MAX && fflush(map) == 0) usleep(20000);
  }
  fclose(map);
}

static void run_fresh_copy(char* image, size_t size, char* build_id, uint64_t number) {
  char path[64];
  snprintf(path, sizeof path, "./fresh-%lu", (unsigned long)number);
  memcpy(build_id, &number, sizeof number);
  const int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0700);
  if (write(file, image, size) != (ssize_t)size || ftruncate(file, kPaddingBytes) != 0 || close(file) != 0) exit(1);
  const pid_t child = fork();
  if (child == 0) _exit(execl(path, path, number % 10 == 0 ? "jit" : "spin", NULL));
  waitpid(child, NULL, 0);
  unlink(path);
  map_path(path, sizeof path, child);
  usleep(40000);
  unlink(path);
}

int main(int argc, char** argv) {
  if (argc > 1) {
    if (strcmp(argv[1], "jit") == 0) run_jit(500);
    spin();
    return 0;
  }
  const pid_t jit = fork();
  if (jit == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    run_jit(UINT64_MAX);
  }
  printf("%d\n", jit);
  fflush(stdout);

  struct stat status;
  const int self = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
  if (fstat(self, &status) != 0) return 1;
  const size_t size = (size_t)status.st_size;
  char* image = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, self, 0);
  static const char note_header[] = {20, 0, 0, 0, 3, 0, 0, 0, 'G', 'N', 'U', 0};
  char* note = memmem(image, size, note_header, sizeof note_header);
  if (note == NULL) return 1;
  for (uint64_t number = 0;; number++) run_fresh_copy(image, size, note + sizeof note_header, number);
}
