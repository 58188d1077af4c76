/* With -DLIBRARY, a library whose two threads each keep their kind of request in a thread-local, and publish it as
 * OpenTelemetry's thread context. Without, a program that runs the library, or that first loads the one that it is
 * given. It runs until it is killed. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#ifdef LIBRARY

struct otel_record {
  uint8_t trace_id[16], span_id[8], valid, flags;
  uint16_t attribute_bytes;
  uint8_t attributes[4];
};

__thread char padding[40] = "moves the others";
__thread int worker_kind;
__thread struct otel_record* otel_thread_ctx_v1;
static volatile unsigned long sink;

__attribute__((noinline)) void serve_0(void) {
  for (int i = 0; i < 200000; ++i) sink += 3;
}

__attribute__((noinline)) void serve_1(void) {
  for (int i = 0; i < 200000; ++i) sink += 5;
}

/* The extra attribute threadlocal.attribute_key_map = ["unused", "route"] of OTEP 4719. */
static void publish_keys(void) {
  static const char payload[] =
      "\x12\x36\x0a\x1dthreadlocal.attribute_key_map\x12\x15\x2a\x13\x0a\x08\x0a\x06unused\x0a\x07\x0a\x05route";
  const int file = memfd_create("OTEL_CTX", 0);
  if (ftruncate(file, 32) != 0) _exit(1);
  uint64_t* header = mmap(NULL, 32, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
  memcpy(header, "OTEL_CTX", 8);
  header[1] = 2 | (uint64_t)(sizeof payload - 1) << 32;
  header[2] = 1;
  header[3] = (uintptr_t)payload;
}

static void* work(void* argument) {
  const int kind = argument != NULL;
  struct otel_record record = {{0xab, [15] = kind}, {[7] = 0xf0 + kind}, 1, 0, 4, {1, 2, 'r', '0' + kind}};
  worker_kind = 50 + kind;
  otel_thread_ctx_v1 = &record;
  while (padding[0] != 0) kind == 0 ? serve_0() : serve_1();
  return otel_thread_ctx_v1 = NULL;
}

void run(void) {
  publish_keys();
  pthread_t other;
  pthread_create(&other, NULL, work, &other);
  work(NULL);
}

#else

int main(int argc, char** argv) {
  void (*run)(void) = dlsym(argc > 1 ? dlopen(argv[1], RTLD_NOW) : RTLD_DEFAULT, "run");
  run();
}

#endif
