#pragma once

// OCaml 5 runs its own code on stacks in the heap, one for each fiber, and its collector and all C code on the thread's
// stack. Its CFI leads from each to the next, so the unwinder needs nothing but copies of them all. The domain state
// says where they are.

#include "../bpf_support.h"

enum {
  OCAML_TAG = 2,
  /// A struct stack_handler ends each stack. Its last word is the parent fiber.
  OCAML_HANDLER_BYTES = 32,
  OCAML_PARENT_FIBERS = 3,
};

/// The first fields of caml_domain_state.
struct ocaml_domain {
  __u64 young_limit, young_ptr, young_start, young_end, young_trigger;
  __u64 current_stack, exn_handler, action_pending, c_stack;
};

/// struct stack_info, which lies at the low end of its stack. `sp` holds while the stack is not running.
struct ocaml_stack {
  __u64 sp, exception_ptr, handler;
};

struct ocaml_scratch {
  struct ocaml_domain domain;
  struct ocaml_stack stack;
  __u64 stack_address;
  struct tls_search search;
};

static __always_inline int ocaml_read_stack(struct ocaml_scratch* ocaml, __u64 address) {
  ocaml->stack_address = address;
  return read_user_object(&ocaml->stack, sizeof ocaml->stack, address) && address < ocaml->stack.sp &&
         ocaml->stack.sp <= ocaml->stack.handler;
}

static __always_inline int ocaml_read_domain(struct ocaml_scratch* ocaml, __u64 address) {
  const struct ocaml_domain* domain = &ocaml->domain;
  if (!read_user_object(&ocaml->domain, sizeof ocaml->domain, address)) return 0;
  const int has_minor_heap = domain->young_start >= LOWEST_DATA_ADDRESS && domain->young_start % 4096 == 0 &&
                             domain->young_start <= domain->young_trigger && domain->young_trigger < domain->young_end;
  return has_minor_heap && domain->c_stack != 0 && ocaml_read_stack(ocaml, domain->current_stack);
}

static __always_inline int ocaml_find_stacks(const struct runtime_task* task, struct ocaml_scratch* ocaml,
                                             struct runtime_stacks* stacks, int* has_learned) {
  if (!ocaml_read_domain(ocaml, state_by_memo(task, OCAML_TAG))) {
    const __u64 domain = task->registers[RUNTIME_STATE_SLOT];
    if (!ocaml_read_domain(ocaml, domain)) return 0;
    ocaml->search.wanted = ocaml->search.also_wanted = domain;
    *has_learned = learn_tls_offset(task, OCAML_TAG, &ocaml->search);
  }

  const __u64 end = ocaml->stack.handler + OCAML_HANDLER_BYTES;
  if (task->sp > ocaml->stack_address && task->sp < end) {
    stacks->current_end = end;
    add_region(stacks, ocaml->domain.c_stack, 0);
  } else {
    add_region(stacks, ocaml->stack.sp, end);
  }
#ifdef __bpf__
#pragma unroll
#endif
  for (int fiber = 0; fiber < OCAML_PARENT_FIBERS; ++fiber) {
    if (!ocaml_read_stack(ocaml, user_word(ocaml->stack.handler + OCAML_HANDLER_BYTES - 8))) break;
    add_region(stacks, ocaml->stack_address, ocaml->stack_address + sizeof ocaml->stack.sp);
    add_region(stacks, ocaml->stack.sp, ocaml->stack.handler + OCAML_HANDLER_BYTES);
  }
  return 1;
}
