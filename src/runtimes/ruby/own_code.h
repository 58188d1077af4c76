#pragma once

#include <array>

#include "runtimes/own_code.h"

namespace regprof::ruby {

inline constexpr auto kFileStems = std::to_array<std::string_view>({"ruby", "libruby"});

/// Those of its API, and those of the static functions that most stacks have.
inline constexpr auto kFunctionPrefixes = std::to_array<std::string_view>(
    {"rb_", "ruby_", "rbimpl_", "vm_exec", "vm_call", "vm_sendish", "vm_yield", "vm_invoke_", "invoke_block_",
     "ractor_safe_call_cfunc", "call_cfunc_", "thread_start_func_", "thread_do_start", "jit_exec", "yjit::", "[JIT]"});

inline constexpr OwnCode kOwnCode{"ruby", kFileStems, kFunctionPrefixes};

}  // namespace regprof::ruby
