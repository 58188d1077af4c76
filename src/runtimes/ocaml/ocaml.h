#pragma once

// OCaml. Its native code has ordinary CFI, so it needs only its names spelled out, and its stacks copied: see
// bpf_stacks.h.

#include "runtimes/runtime.h"

namespace regprof::ocaml {

[[nodiscard]] const Runtime& runtime();

}  // namespace regprof::ocaml
