/* Prints a line, and then waits in a function whose frame only the frame pointer finds. */
#include <alloca.h>
#include <poll.h>
#include <stdio.h>

__attribute__((noipa)) void waiter(int bytes) {
  struct pollfd* nothing = alloca(bytes);
  nothing->fd = -1;
  poll(nothing, 1, 60000);
}

int main(void) {
  puts("waiting");
  fflush(stdout);
  waiter(64);
  return 0;
}
