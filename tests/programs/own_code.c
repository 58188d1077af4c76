/* Spins for a third of a second in x86-64 code that it has made itself.  usage: own_code [helpful]
 * That code clears the frame pointer, unless it is helpful: then it keeps a frame, and is named in a perf map. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int main(int argc, char** argv) {
  /* push rbp; mov rbp, rsp; 1: dec rdi; jnz 1b; pop rbp; ret */
  static const char framed[] = "\x55\x48\x89\xe5\x48\xff\xcf\x75\xfb\x5d\xc3";
  /* The same with xor rbp, rbp in place of the move. */
  static const char frameless[] = "\x55\x48\x31\xed\x48\xff\xcf\x75\xfb\x5d\xc3";
  char* code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memcpy(code, argc > 1 ? framed : frameless, sizeof framed);
  if (argc > 1) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "w");
    fprintf(map, "%lx %zx made_here\n", (unsigned long)code, sizeof framed);
    fclose(map);
    puts(path);
  }
  while (clock() < CLOCKS_PER_SEC / 3) ((void (*)(long))code)(1000000);
  return argv == NULL;
}
