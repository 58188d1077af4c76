// Spins for a fifth of a second of CPU time where the way to main is unusual. usage: odd_stacks KIND
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static volatile unsigned sink;

static int has_time(void) { return clock() < CLOCKS_PER_SEC / 5; }

__attribute__((noipa)) void spin(void) {
  while (has_time()) {
    for (unsigned i = 0; i < 200000; ++i) sink += i;
  }
}

__attribute__((noipa)) void on_fault(int number) {
  spin();
  _exit(number != SIGSEGV);
}

__attribute__((noipa)) void call_through(void (*pointer)(void)) {
  pointer();
  sink = 0;
}

/// Needs more than the first segment of a split stack.
__attribute__((noipa)) void large_frame(void) {
  volatile char bytes[20000];
  for (size_t i = 0; i < sizeof bytes; ++i) bytes[i] = 1;
  spin();
  sink = (unsigned)bytes[0];
}

#ifdef __x86_64__
/// As OpenSSL's SHA-512 does, it keeps the address of its frame below sp. `sp_in_page` is sp's offset in its page.
void in_red_zone(uintptr_t sp_in_page);
__asm__(
    ".text\n"
    ".type in_red_zone, @function\n"
    "in_red_zone:\n"
    "  .cfi_startproc\n"
    "  mov %rsp, %rax\n"
    "  .cfi_def_cfa_register %rax\n"
    "  sub $0x10000, %rsp\n"
    "  and $-4096, %rsp\n"
    "  add %rdi, %rsp\n"
    "  mov %rax, -8(%rsp)\n"
    "  .cfi_escape 0x0f, 5, 0x77, 0x78, 0x06, 0x23, 8\n"  // CFA = *(rsp - 8) + 8
    "  mov $1000000, %eax\n"
    "1:dec %eax\n"
    "  jnz 1b\n"
    "  mov -8(%rsp), %rsp\n"
    "  .cfi_def_cfa %rsp, 8\n"
    "  ret\n"
    "  .cfi_endproc\n"
    ".size in_red_zone, . - in_red_zone\n");

/// Returns to address 0, and leaves a true return address at sp, as a call to 0 would.
void return_to_null(void);
__asm__(
    ".text\n"
    "return_to_null:\n"
    "  push (%rsp)\n"
    "  push $0\n"
    "  ret\n");
#endif

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  signal(SIGSEGV, on_fault);
  if (strcmp(argv[1], "null") == 0) call_through(NULL);
  if (strcmp(argv[1], "wild") == 0) call_through((void (*)(void))(uintptr_t)&sink);
  if (strcmp(argv[1], "large") == 0) large_frame();
#ifdef __x86_64__
  if (strcmp(argv[1], "return") == 0) return_to_null();
  while (strcmp(argv[1], "red-zone") == 0 && has_time()) {
    in_red_zone(2048);
    in_red_zone(16);
  }
#endif
  return 0;
}
