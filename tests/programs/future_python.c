// Has the symbols of a CPython that does not exist yet.

#include <time.h>

const unsigned long Py_Version = 0x036300f0;
char _PyRuntime[64] = "xdebugpy";
char PyCode_Type[64];

__attribute__((noinline)) void _PyEval_EvalFrameDefault(void) {
  while (clock() < CLOCKS_PER_SEC / 4) {
    for (volatile int count = 0; count < 100000; ++count) continue;
  }
}

void PyEval_EvalFrameEx(void) {}

int main(void) {
  _PyEval_EvalFrameDefault();
  return 0;
}
