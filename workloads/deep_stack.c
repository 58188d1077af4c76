/* 200 frames x ~1 KB = ~200 KB of stack */
#include <string.h>
#define NI __attribute__((noinline))
volatile unsigned long sink;
NI void leaf(void) {
  for (int i = 0; i < 3000000; i++) sink += i;
}
NI int rec(int n) {
  volatile char b[1008];
  b[0] = n;
  b[1000] = n;
  if (n)
    rec(n - 1);
  else
    leaf();
  return b[0] + b[1000];
}
int main() {
  for (int i = 0; i < 1000; i++) sink += rec(200);
}
