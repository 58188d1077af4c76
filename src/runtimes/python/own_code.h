#pragma once

#include <array>

#include "runtimes/own_code.h"

namespace regprof::python {

inline constexpr auto kFileStems = std::to_array<std::string_view>({"python", "libpython", "platform-python"});

/// Those of its API, and those of the static functions that most stacks have.
inline constexpr auto kFunctionPrefixes = std::to_array<std::string_view>({"Py",
                                                                           "_Py",
                                                                           "_TAIL_CALL_",
                                                                           "py::",
                                                                           "py_trampoline_",
                                                                           "pymain_",
                                                                           "pyrun_",
                                                                           "pymalloc_",
                                                                           "pythread_",
                                                                           "run_mod",
                                                                           "run_eval_code_obj",
                                                                           "thread_run",
                                                                           "cfunction_",
                                                                           "method_vectorcall",
                                                                           "object_vacall",
                                                                           "vectorcall_",
                                                                           "type_call",
                                                                           "slot_tp_",
                                                                           "slot_nb_",
                                                                           "slot_sq_",
                                                                           "slot_mp_",
                                                                           "wrapperdescr_",
                                                                           "gen_send_ex",
                                                                           "gen_iternext",
                                                                           "take_gil",
                                                                           "drop_gil",
                                                                           "gc_collect_",
                                                                           "subtype_dealloc",
                                                                           "binary_op1",
                                                                           "unicodekeys_"});

inline constexpr OwnCode kOwnCode{"python", kFileStems, kFunctionPrefixes};

}  // namespace regprof::python
