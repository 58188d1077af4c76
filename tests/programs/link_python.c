// A program that has CPython linked in. Its script calls back into it.

#include <Python.h>

static void Pyramid_draw(void) {
  for (volatile int step = 0; step < 200000; ++step) {
  }
}

static PyObject* host_callback(PyObject* self, PyObject* unused) {
  (void)self;
  (void)unused;
  Pyramid_draw();
  Py_RETURN_NONE;
}

static int host_run(void) {
  static PyMethodDef methods[] = {{"draw", host_callback, METH_NOARGS, NULL}, {NULL, NULL, 0, NULL}};
  PyModule_AddFunctions(PyImport_AddModule("__main__"), methods);
  return PyRun_SimpleString(
      "import time\n"
      "def plugin():\n"
      "  while time.thread_time() < 0.4: draw()\n"
      "plugin()\n");
}

int main(void) {
  Py_Initialize();
  return host_run();
}
