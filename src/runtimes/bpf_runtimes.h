#pragma once

// The runtimes that have the BPF capture collect more than the stack that sp is in. Only a virtual machine is
// described to the program, so each of the others checks whether the task's memory looks like its own structures.

#include "go/bpf_stacks.h"
#include "hotspot/bpf_stacks.h"
#include "ocaml/bpf_stacks.h"

/// Room for a runtime's variables outside BPF's stack, where the verifier would follow them through every loop.
union runtime_scratch {
  struct go_scratch go;
  struct ocaml_scratch ocaml;
};

/// Returns whether the task's memo has changed.
static __always_inline int find_runtime_stacks(const struct runtime_task* task, union runtime_scratch* scratch,
                                               struct runtime_stacks* stacks) {
  int has_learned = 0;
  stacks->record_tag = stacks->current_end = stacks->region_count = 0;
  if (hotspot_find_stacks(task, stacks)) return 0;
  if (go_find_stacks(task, &scratch->go, stacks, &has_learned)) return has_learned;
  ocaml_find_stacks(task, &scratch->ocaml, stacks, &has_learned);
  return has_learned;
}
