// Runs code that is not where the linker put it.  usage: moved_code KIND [FILE OFFSET FUNCTION]
//
//   copied      copies its own text to anonymous memory at the same address    main {middle {spin}}
//   waits       the same, then prints "ready" and never ends
//   embedded    maps a library from OFFSET in FILE; FUNCTION is its address    main {library_outer {library_spin}}
//   unlinked    loads the library FILE and deletes it; then as "waits"         the same
//   planted     a fiber whose bottom is a function's start, just after a call  fiber_entry {spin}
//   jitdump     JIT code without a frame pointer, described in a jitdump       main {jit_caller {spin}}
//   trampoline  CPython's perf trampoline                                      main {? {_PyEval_EvalFrameDefault
//   {spin}}}
//
// With -DLIBRARY this file is the library, and with -DBRIEF each kind spins only once, and briefly.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

#ifdef BRIEF
enum { kTurns = 3, kClocks = 0 };
#else
enum { kTurns = 1000000, kClocks = CLOCKS_PER_SEC / 3 };
#endif

#ifdef LIBRARY

__attribute__((visibility("protected"))) OWN_FRAME void library_spin(void) {
  for (volatile int i = 0; i < kTurns; i++) {
  }
}

int library_outer(void) {
  library_spin();
  return 1;
}

#else

#define REPEAT(statement) \
  do {                    \
    statement;            \
  } while (kClocks != 0 && clock() < kClocks)

extern char _init[], etext[];
static volatile int sink;

OWN_FRAME void spin(void) {
  for (volatile int i = 0; i < kTurns; i++) {
  }
}

OWN_FRAME void middle(void) {
  spin();
  sink++;
}

OWN_FRAME void _PyEval_EvalFrameDefault(void) {
  spin();
  sink++;
}

static void* new_memory(size_t size, int protection) {
  void* memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) exit(1);
  return memory;
}

static void copy_own_text(void) {
  const uintptr_t page = (uintptr_t)getpagesize();
  char* text = (char*)((uintptr_t)_init / page * page);
  const size_t size = ((size_t)(etext - text) + page - 1) / page * page;
  char* copy = memcpy(new_memory(size, PROT_READ | PROT_WRITE | PROT_EXEC), text, size);
  if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, text) != text) exit(1);
  if (mprotect(text, size, PROT_READ | PROT_EXEC) != 0) exit(1);
}

typedef void (*Trampoline)(int, int, int, void (*)(void));

/// sub rsp, 8; call rcx; add rsp, 8; ret
static const char kTrampoline[] = "\x48\x83\xec\x08\xff\xd1\x48\x83\xc4\x08\xc3";
/// The same with a frame of 40 bytes.
static const char kJitCaller[] = "\x48\x83\xec\x28\xff\xd1\x48\x83\xc4\x28\xc3";

static void* new_code(const char* bytes) {
  return memcpy(new_memory(4096, PROT_READ | PROT_WRITE | PROT_EXEC), bytes, sizeof kTrampoline - 1);
}

static void write_record(FILE* dump, uint32_t type, const void* fields, size_t size, const void* rest,
                         size_t rest_size) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  const uint64_t header[] = {type | (16 + size + rest_size) << 32, now.tv_sec * 1000000000ULL + now.tv_nsec};
  fwrite(header, sizeof header, 1, dump);
  fwrite(fields, size, 1, dump);
  fwrite(rest, rest_size, 1, dump);
}

static void announce(void* code) {
  // A CIE with CFA = rsp + 8, and an FDE for 11 bytes: CFA = rsp + 48 from the fourth, and rsp + 8 at the last.
  static const char eh_frame[] =
      "\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"
      "\x14\0\0\0\x1c\0\0\0\xd0\xff\xff\xff\x0b\0\0\0\0\x44\x0e\x30\x46\x0e\x08\0";
  char path[32];
  snprintf(path, sizeof path, "jit-%d.dump", getpid());
  FILE* dump = fopen(path, "w+");
  const uint32_t header[10] = {0x4A695444, 1, sizeof header, 62, 0, getpid()};
  fwrite(header, sizeof header, 1, dump);
  const uint64_t sizes[] = {sizeof eh_frame - 1, 0, 0};
  write_record(dump, 4, sizes, sizeof sizes, eh_frame, sizeof eh_frame - 1);
  const uint64_t load[] = {getpid() | (uint64_t)getpid() << 32, (uintptr_t)code, (uintptr_t)code, 11, 1};
  char name_and_code[sizeof "jit_caller" + 11] = "jit_caller";
  memcpy(name_and_code + sizeof "jit_caller", code, 11);
  write_record(dump, 0, load, sizeof load, name_and_code, sizeof name_and_code);
  fflush(dump);
  mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);
}

OWN_FRAME void fiber_entry(void) {
  REPEAT(spin());
  _exit(0);
}

#ifdef __x86_64__
// The address of planted_bottom is also the return address of the call before it.
void planted_bottom(void), start_fiber(void** sp);
__asm__(
    ".type gives_up, @function\n"
    "gives_up: .cfi_startproc; push %rax; .cfi_adjust_cfa_offset 8; call middle; .cfi_endproc\n"
    ".size gives_up, . - gives_up\n"
    ".type planted_bottom, @function\n"
    "planted_bottom: .cfi_startproc; ud2; .cfi_endproc\n"
    ".size planted_bottom, . - planted_bottom\n"
    ".type start_fiber, @function\n"
    "start_fiber: mov %rdi, %rsp; ret\n"
    ".size start_fiber, . - start_fiber\n");
#endif

int main(int argc, char** argv) {
  const char* kind = argc > 1 ? argv[1] : "";
  if (strcmp(kind, "copied") == 0) {
    copy_own_text();
    REPEAT(middle());
  } else if (strcmp(kind, "waits") == 0) {
    copy_own_text();
    puts("ready");
    for (fflush(stdout);;) middle();
  } else if (strcmp(kind, "embedded") == 0) {
    char* library = mmap(NULL, 1 << 16, PROT_READ | PROT_EXEC, MAP_PRIVATE, open(argv[2], O_RDONLY), atol(argv[3]));
    REPEAT(sink += ((int (*)(void))(library + atol(argv[4])))());
  } else if (strcmp(kind, "unlinked") == 0) {
    int (*outer)(void) = (int (*)(void))dlsym(dlopen(argv[2], RTLD_NOW), "library_outer");
    unlink(argv[2]);
    puts("ready");
    for (fflush(stdout);;) sink += outer();
#ifdef __x86_64__
  } else if (strcmp(kind, "planted") == 0) {
    void** sp = (void**)((char*)new_memory(1 << 16, PROT_READ | PROT_WRITE) + (1 << 15));
    *--sp = (void*)planted_bottom;
    *--sp = (void*)fiber_entry;
    start_fiber(sp);
  } else if (strcmp(kind, "jitdump") == 0) {
    void* code = new_code(kJitCaller);
    announce(code);
    REPEAT(((Trampoline)code)(0, 0, 0, spin));
  } else if (strcmp(kind, "trampoline") == 0) {
    void* code = new_code(kTrampoline);
    REPEAT(((Trampoline)code)(0, 0, 0, _PyEval_EvalFrameDefault));
#endif
  }
  return 0;
}

#endif
