#include "runtimes/ocaml/ocaml.h"

#include <absl/strings/ascii.h>

#include "base/text/text.h"

namespace regprof::ocaml {
namespace {

class OcamlRuntime final : public Runtime {
 public:
  /// "camlShape__$2b$2b_271" is "Shape.++_271". The number stays, for it tells functions of one name apart.
  [[nodiscard]] std::optional<std::string> demangle(std::string_view symbol) const override {
    constexpr std::string_view kPrefix = "caml";
    if (!symbol.starts_with(kPrefix) || symbol.size() == kPrefix.size()) return std::nullopt;
    symbol.remove_prefix(kPrefix.size());
    if (!absl::ascii_isupper(static_cast<unsigned char>(symbol.front()))) return std::nullopt;
    std::string name;
    while (!symbol.empty()) {
      const bool is_escape = symbol.front() == '$' && symbol.size() >= 3;
      const std::optional<std::uint64_t> escaped = is_escape ? parse_hex(symbol.substr(1, 2)) : std::nullopt;
      // Only punctuation is escaped. Some versions also put a lone "$" between a module and its function.
      if (escaped && absl::ascii_ispunct(static_cast<unsigned char>(*escaped))) {
        name += static_cast<char>(*escaped);
        symbol.remove_prefix(3);
      } else {
        const bool is_separator = symbol.starts_with("__");
        name += is_separator || symbol.front() == '$' ? '.' : symbol.front();
        symbol.remove_prefix(is_separator ? 2 : 1);
      }
    }
    return name;
  }

  [[nodiscard]] std::optional<RuntimeAdvice> explain_truncation(std::string_view function) const override {
    for (const std::string_view name : {"caml_call_gc", "caml_c_call", "caml_call_realloc_stack", "caml_start_program",
                                        "caml_callback", "caml_runstack"}) {
      if (!function.starts_with(name)) continue;
      return RuntimeAdvice{
          "OCaml runs its own code and C code on different stacks, and the next one was not copied.",
          "Nothing: the BPF capture copies no more than three parent fibers, and only in a 64-bit program.", false,
          true};
    }
    return std::nullopt;
  }
};

}  // namespace

const Runtime& runtime() {
  static const OcamlRuntime ocaml;
  return ocaml;
}

}  // namespace regprof::ocaml
