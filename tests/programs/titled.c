// Faults in pages under one title and then under another, as a server's worker does.  usage: titled ROOM-FOR-A-TITLE
//
// It says "ready", and works in rounds until there is a file "retitle". It works on under the title "titled: worker"
// until there is a file "stop".

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

__attribute__((noinline)) static void work_until(const char* file) {
  while (access(file, F_OK) != 0) {
    volatile char* page = mmap(NULL, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *page = 1;
    munmap((void*)page, 4096);
    usleep(5000);
  }
}

int main(int argc, char** argv) {
  puts("ready");
  fflush(stdout);
  work_until("retitle");
  memset(argv[0], 0, (size_t)(strchr(argv[argc - 1], 0) - argv[0]));
  strcpy(argv[0], "titled: worker");
  work_until("stop");
}
