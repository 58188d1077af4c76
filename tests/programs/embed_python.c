// embed_python LIBRARY: loads libpython as a plug-in host would, and runs a script on a thread of its own.

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>

static void* host_thread(void* library) {
  ((void (*)(void))dlsym(library, "Py_Initialize"))();
  ((int (*)(const char*))dlsym(library, "PyRun_SimpleString"))(
      "import time\n"
      "def plugin():\n"
      "  while time.thread_time() < 0.5:\n"
      "    for _ in range(20000): pass\n"
      "plugin()\n");
  return NULL;
}

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
  if (library == NULL) return fprintf(stderr, "%s\n", dlerror()), 1;
  pthread_t thread;
  pthread_create(&thread, NULL, host_thread, library);
  return pthread_join(thread, NULL);
}
