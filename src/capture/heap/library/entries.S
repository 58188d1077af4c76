// The ways into the library. `hook_KIND` takes the arguments of the hooked function, and in a scratch register the
// address of a pointer to the real one. It builds a `struct call`, and passes that to `handle_KIND`. An exported
// function sets that register itself. For a patched one, the recorder writes the code that does.

#include "exports.h"

.macro begin name
  .text
  .p2align 4
  .globl \name
  .type \name, %function
\name:
  .cfi_startproc
.endm

.macro end name
  .cfi_endproc
  .size \name, . - \name
.endm

#if defined(__aarch64__)

.macro enter_free
  mov x3, x9
  b handle_free
.endm

.macro enter kind
  sub sp, sp, 128
  .cfi_adjust_cfa_offset 128
  stp x19, x20, [sp]
  stp x21, x22, [sp, 16]
  stp x23, x24, [sp, 32]
  stp x25, x26, [sp, 48]
  stp x27, x28, [sp, 64]
  stp x29, x9, [sp, 80]
  stp x3, x4, [sp, 96]
  stp x5, x30, [sp, 112]
  .cfi_offset x30, -8
  mov x3, sp
  bl handle_\kind
  ldr x30, [sp, 120]
  .cfi_restore x30
  add sp, sp, 128
  .cfi_adjust_cfa_offset -128
  ret
.endm

.macro point_at_real index
  adrp x9, real_functions + 8 * \index
  add x9, x9, :lo12:real_functions + 8 * \index
.endm

#else

.macro enter_free
  mov %r11, %rcx
  jmp handle_free
.endm

.macro enter kind
  sub $88, %rsp
  .cfi_adjust_cfa_offset 88
  mov %rbx, (%rsp)
  mov %rbp, 8(%rsp)
  mov %r12, 16(%rsp)
  mov %r13, 24(%rsp)
  mov %r14, 32(%rsp)
  mov %r15, 40(%rsp)
  mov %r11, 56(%rsp)
  .ifnc \kind,malloc
  mov %rcx, 64(%rsp)
  mov %r8, 72(%rsp)
  mov %r9, 80(%rsp)
  .endif
  mov %rsp, %rcx
  call handle_\kind
  add $88, %rsp
  .cfi_adjust_cfa_offset -88
  ret
.endm

.macro point_at_real index
  lea real_functions + 8 * \index(%rip), %r11
.endm

#endif

.macro enter_any kind
  .ifc \kind,free
  enter_free
  .else
  enter \kind
  .endif
.endm

.irp kind, malloc, memalign, calloc, posix_memalign, realloc, free, mmap, mremap, munmap
  begin hook_\kind
  .hidden hook_\kind
  enter_any \kind
  end hook_\kind
.endr

.macro export name, kind, index
  begin \name
  point_at_real \index
  enter_any \kind
  end \name
.endm

#define EXPORT(name, kind, index) export name, kind, index;
FOR_EACH_EXPORT(EXPORT)

// C23's, for which free always serves.
export free_sized, free, 0
export free_aligned_sized, free, 0

.section .note.GNU-stack, "", %progbits
