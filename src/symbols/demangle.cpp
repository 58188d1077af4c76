#include "symbols/demangle.h"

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

#include "base/bounds.h"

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

}  // namespace

std::string demangle(std::string_view name) {
  if (!name.starts_with("_Z") && !name.starts_with("_R")) return std::string(name);
  const std::string mangled(name.substr(0, name.find('@')));
  if (mangled.size() > kLongestMangledName) return std::string(name);

  // Rust's older names are valid C++ names that end in a hash, so Rust goes first. libiberty's own limit refuses C++
  // names over 1 KiB, which templates do reach; its bound on the depth of printing holds without it.
  const bool may_be_rust = name.starts_with("_R") || name.find("17h") != std::string_view::npos;
  constexpr int kCppOptions = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
  DemangledText out;
  if ((may_be_rust && run_demangler(rust_demangle_callback, mangled.c_str(), 0, out)) ||
      run_demangler(cplus_demangle_v3_callback, mangled.c_str(), kCppOptions, out)) {
    return std::move(out.text.append(name.substr(mangled.size())));
  }
  return std::string(name);
}

std::string_view without_clone_suffix(std::string_view name) {
  static constexpr std::array<std::string_view, 9> kSuffixes{
      ".cold", ".constprop", ".isra", ".part", ".lto_priv", ".llvm", ".localalias", ".__uniq", ".specialized"};
  for (std::size_t dot = name.find('.', 1); dot != std::string_view::npos; dot = name.find('.', dot + 1)) {
    const std::string_view word = name.substr(dot, name.find('.', dot + 1) - dot);
    if (std::ranges::find(kSuffixes, word) != kSuffixes.end()) return name.substr(0, dot);
  }
  return name;
}

}  // namespace regprof
