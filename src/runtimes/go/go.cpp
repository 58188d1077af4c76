#include "runtimes/go/go.h"

#include <elf.h>

#include "runtimes/go/file_rules.h"
#include "runtimes/go/roles.h"

namespace regprof::go {
namespace {

/// The note that holds Go's own build id. It is all that tells of Go in a file without section headers.
bool has_go_note(const ElfFile& elf) {
  constexpr std::size_t kNameOffset = sizeof(Elf64_Nhdr);
  const std::optional<ElfRegion> notes = elf.segment(PT_NOTE);
  return notes && notes->bytes.size() > kNameOffset &&
         text_of(notes->bytes.subspan(kNameOffset)).starts_with(std::string_view("Go\0", 3));
}

class GoRuntime final : public Runtime {
 public:
  [[nodiscard]] bool built(const ElfFile& elf) const override {
    return elf.find_section(".go.buildinfo") != nullptr || elf.find_section(".gopclntab") != nullptr ||
           elf.find_section(".data.rel.ro.gopclntab") != nullptr || has_go_note(elf);
  }

  [[nodiscard]] std::unique_ptr<unwind::FileRules> rules_for(const Module& module, const AbiInfo& abi) const override {
    return std::make_unique<GoFileRules>(module, abi);
  }

  [[nodiscard]] std::vector<Symbol> symbols(const ElfFile& elf) const override {
    std::vector<Symbol> symbols;
    const std::optional<Pclntab> table = Pclntab::of(elf);
    for (std::uint64_t index = 0; table && index < table->size(); ++index) {
      const std::optional<Pclntab::Function> function = table->function(index);
      if (function && !function->name.empty()) symbols.push_back({.name = function->name, .range = function->range});
    }
    return symbols;
  }

  /// "main.cold" is a function, and no clone of "main".
  [[nodiscard]] bool has_plain_symbols() const override { return true; }

  /// Go's functions have their package in their name, unlike the C functions that cgo links beside them.
  [[nodiscard]] bool compiled(const Symbol& function) const override {
    return function.name.find('.') != std::string_view::npos;
  }

  [[nodiscard]] std::optional<RuntimeAdvice> explain_arguments(Abi abi) const override {
    if (abi == Abi::arm64 || abi == Abi::x86_32) return std::nullopt;
    return RuntimeAdvice{"a Go function, which has a calling convention of its own",
                         "Name a register. On x86-64, Go passes its first words in ax, bx, cx, di and si."};
  }

  [[nodiscard]] std::optional<std::string_view> explain_restarts() const override {
    return "starts again when its stack has grown or it was preempted, and that counts as a call";
  }

  [[nodiscard]] bool marks_module(std::string_view /*path*/, std::string_view function) const override {
    return function.starts_with("runtime.");
  }

  [[nodiscard]] std::optional<RuntimeAdvice> advise(CodeFault fault) const override {
    switch (fault) {
      case CodeFault::no_unwind_info:
        return RuntimeAdvice{
            .remedy = "Nothing, where Go's runtime is switching stacks. Before Go 1.18, link without -s and -w."};
      case CodeFault::guessed_callers:
        return RuntimeAdvice{.remedy = "Nothing, for Go's calls to the vDSO. Before Go 1.18, link without -s and -w.",
                             .wants_bpf = true};
      default: break;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<RuntimeAdvice> explain_truncation(std::string_view function) const override {
    constexpr std::string_view kRemedy =
        "Nothing: in a 32-bit program, or at the moment of the switch, both are not known.";
    switch (role_of(function)) {
      case Role::calls_vdso:
        return RuntimeAdvice{"Go calls the vDSO on another stack, and the goroutine's own was not copied.", kRemedy,
                             false, true};
      case Role::systemstack:
      case Role::asmcgocall:
      case Role::morestack:
      case Role::cgocallback:
        return RuntimeAdvice{"Go switches between a goroutine's stack and the system stack, and only one was copied.",
                             kRemedy, false, true};
      default: return std::nullopt;
    }
  }
};

}  // namespace

const Runtime& runtime() {
  static const GoRuntime go;
  return go;
}

}  // namespace regprof::go
