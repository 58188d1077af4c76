#include "symbols/demangle/demangle.h"

// Without this, libiberty declares a basename() that clashes with glibc's.
#define HAVE_DECL_BASENAME 1
#if __has_include(<libiberty/demangle.h>)
#include <libiberty/demangle.h>
#else
// Where Red Hat puts it.
#include <demangle.h>
#endif
#undef HAVE_DECL_BASENAME

#include <algorithm>
#include <array>
#include <csetjmp>
#include <memory>
#include <vector>

#include "base/bounds.h"
#include "runtimes/runtime.h"
#include "symbols/demangle/llvm_demangler.h"

namespace regprof {
namespace {

/// The demanglers keep their tables on the stack, at about 100 bytes for each byte of the name.
constexpr std::size_t kLongestMangledName = 8192;

struct DemangledText {
  std::string text;
  std::jmp_buf too_long;
};

/// Back references let a short name expand exponentially, and libiberty has no way to be told to stop. Its callback
/// interface holds no heap memory while it prints C++, so jumping out is safe.
void append_demangled(const char* piece, std::size_t size, void* context) {
  auto& out = *static_cast<DemangledText*>(context);
  if (out.text.size() + size > limits::kNameBytes) std::longjmp(out.too_long, 1);
  out.text.append(piece, size);
}

bool run_demangler(decltype(cplus_demangle_v3_callback)* demangler, const char* name, int options, DemangledText& out) {
  out.text.clear();
  if (setjmp(out.too_long) != 0) return false;
  return demangler(name, options, append_demangled, &out) != 0;
}

std::optional<std::string> demangle_cpp_or_rust(const std::string& mangled) {
  // Rust's older names are valid C++ names that end in a hash, so Rust goes first. libiberty's own limit refuses C++
  // names over 1 KiB, which templates do reach; its bound on the depth of printing holds without it.
  const bool may_be_rust = mangled.starts_with("_R") || mangled.find("17h") != std::string::npos;
  constexpr int kCppOptions = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
  DemangledText out;
  if ((may_be_rust && run_demangler(rust_demangle_callback, mangled.c_str(), 0, out)) ||
      run_demangler(cplus_demangle_v3_callback, mangled.c_str(), kCppOptions, out)) {
    return std::move(out.text);
  }
  // LLVM spells some things otherwise, so it comes second, and the usual names stay those that perf and gdb show.
  return demangle_by_llvm(mangled);
}

/// D's demangler cannot be stopped either. A reference, "Q" and a distance in base 26, repeats at most all that lies
/// between its target and itself.
bool may_expand_without_bound(std::string_view mangled) {
  std::vector<double> bytes_before{0};
  for (std::size_t at = 0; at < mangled.size(); ++at) {
    std::size_t distance = 0;
    for (const char digit : mangled[at] == 'Q' ? mangled.substr(at + 1, 4) : std::string_view{}) {
      const bool is_last = digit >= 'a' && digit <= 'z';
      distance = is_last || (digit >= 'A' && digit <= 'Z')
                     ? 26 * distance + static_cast<std::size_t>((digit | 0x20) - 'a')
                     : 0;
      if (is_last || distance == 0) break;
    }
    // A reference to an identifier, which starts with its length, repeats only that.
    const bool repeats_type =
        distance != 0 && distance <= at && (mangled[at - distance] < '0' || mangled[at - distance] > '9');
    bytes_before.push_back(bytes_before[at] + 1 + (repeats_type ? bytes_before[at] - bytes_before[at - distance] : 0));
  }
  return bytes_before.back() > 1 << 22;
}

std::optional<std::string> demangle_d(const std::string& mangled) {
  constexpr std::size_t kLongestDName = 2048;
  if (mangled.size() > kLongestDName || may_expand_without_bound(mangled)) return std::nullopt;
  const std::unique_ptr<char, decltype(&std::free)> name(dlang_demangle(mangled.c_str(), DMGL_DLANG), std::free);
  return name ? std::optional<std::string>(name.get()) : std::nullopt;
}

std::optional<std::string> demangle_unversioned(std::string_view symbol) {
  if (symbol.size() > kLongestMangledName) return std::nullopt;
  if (symbol.starts_with("_Z") || symbol.starts_with("_R")) return demangle_cpp_or_rust(std::string(symbol));
  if (symbol.starts_with("_D")) return demangle_d(std::string(symbol));
  for (const Runtime* runtime : all_runtimes()) {
    if (std::optional<std::string> name = runtime->demangle(symbol)) return name;
  }
  return std::nullopt;
}

}  // namespace

std::string demangle(std::string_view name) {
  const std::string_view symbol = name.substr(0, name.find('@'));
  const std::optional<std::string> demangled = demangle_unversioned(symbol);
  return demangled ? *demangled + std::string(name.substr(symbol.size())) : std::string(name);
}

std::string_view without_clone_suffix(std::string_view name) {
  static constexpr auto kSuffixes = std::to_array<std::string_view>({
      // Copies that a compiler has specialised or renamed.
      ".constprop",
      ".isra",
      ".lto_priv",
      ".llvm",
      ".localalias",
      ".__uniq",
      ".specialized",
      ".argelim",
      ".argprom",
      ".cfi",
      // Parts that a compiler or BOLT has split off.
      ".cold",
      ".part",
      ".__part",
      ".eh",
      ".warm",
      ".org",
  });
  static constexpr auto kCoroutineParts =
      std::to_array<std::string_view>({".resume", ".actor", ".destroy", ".cleanup"});
  // These words can also be the names of functions in a language that puts a dot after a module.
  const bool has_dots_of_its_own =
      std::ranges::any_of(all_runtimes(), [&](const Runtime* runtime) { return runtime->demangle(name).has_value(); });
  if (has_dots_of_its_own) return name;
  for (std::size_t dot = name.find('.', 1); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    const std::string_view word = name.substr(dot, name.find('.', dot + 1) - dot);
    // Rust's older mangling writes "::" as "..".
    if (name[dot - 1] == '.') continue;
    const bool is_coroutine_part = name.starts_with("_Z") && std::ranges::count(kCoroutineParts, word) != 0;
    if (is_coroutine_part || std::ranges::count(kSuffixes, word) != 0) return name.substr(0, dot);
  }
  return name;
}

}  // namespace regprof
