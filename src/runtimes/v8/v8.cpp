#include "runtimes/v8/v8.h"

#include "base/text/text.h"

namespace regprof::v8 {
namespace {

class V8Runtime final : public Runtime {
 public:
  [[nodiscard]] bool marks_module(std::string_view path, std::string_view function) const override {
    // A stripped build has no names for its built-ins.
    return function.starts_with("Builtins_") || function.starts_with("v8::internal::") ||
           base_name(path).starts_with("libnode.so");
  }

  [[nodiscard]] std::optional<RuntimeAdvice> advise(CodeFault fault) const override {
    switch (fault) {
      case CodeFault::guessed_callers:
        return RuntimeAdvice{.remedy = "Nothing: V8's built-ins have no tables, and are left by their frame pointers."};
      case CodeFault::no_unwind_info:
      case CodeFault::no_jit_unwind_info:
        return RuntimeAdvice{.remedy = "Nothing: V8's code has no tables, and has no frame while it enters or leaves."};
      case CodeFault::no_jit_names:
        return RuntimeAdvice{.remedy = "Run node with --perf-basic-prof.", .needs_new_recording = true};
      case CodeFault::no_names: break;
    }
    return std::nullopt;
  }
};

}  // namespace

const Runtime& runtime() {
  static const V8Runtime v8;
  return v8;
}

}  // namespace regprof::v8
