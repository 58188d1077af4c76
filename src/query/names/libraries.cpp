#include "query/names/libraries.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <span>

#include "base/text/text.h"
#include "query/names/short_names.h"
#include "runtimes/own_code.h"

namespace regprof {
namespace {

using KnownTexts = std::span<const std::string_view>;
template <class... Text>
constexpr auto texts(Text... each) {
  return std::array{std::string_view(each)...};
}

/// /usr/local/bin, /usr/src and /opt are missing on purpose: people put their own programs there.
constexpr auto kSystemFolders =
    texts("/bin/", "/sbin/", "/lib/", "/lib32/", "/lib64/", "/usr/bin/", "/usr/sbin/", "/usr/lib/", "/usr/lib32/",
          "/usr/lib64/", "/usr/libexec/", "/usr/share/", "/usr/include/", "/usr/local/lib/", "/usr/local/lib64/",
          "/usr/local/include/", "/usr/src/debug/", "/usr/src/rustc-", "/nix/store/", "/gnu/store/", "/snap/",
          "/opt/rh/", "/usr/local/cuda");

/// Wherever they are in a path, for binaries and sources alike.
constexpr auto kPackageFolders = texts(
    "/site-packages/", "/dist-packages/", "/lib/python2", "/lib/python3", "/lib64/python3", "/node_modules/", "/gems/",
    "/lib/ruby/", "/.rustup/", "/.conan/", "/.conan2/", "/vcpkg_installed/", "/vcpkg/installed/", "/_deps/", "/.nuget/",
    "/shared/Microsoft.", "/lib/jvm/", "/conda/lib/", "/miniconda3/", "/anaconda3/", "/miniforge3/", "/.opam/");

constexpr auto kSourceFolders =
    texts("/include/c++/", "/lib/gcc/", "/lib/clang/", "/sysroot/usr/", "/libstdc++-v3/", "/libgcc/", "/sysdeps/",
          "/include/boost/", "/.cargo/", "/cargo/registry/", "/cargo/git/", "/rustlib/", "/pkg/mod/", "/vendor/",
          "/third_party/", "/third-party/", "/thirdparty/", "/3rdparty/");

/// rustc's names for its own library, Bazel's for dependencies, Node's for its built-in modules, and cgo's glue.
constexpr auto kSourcePrefixes = texts("/rustc/", "/rust/deps/", "library/core/", "library/std/", "library/alloc/",
                                       "external/", "node:", "_cgo_", "cgo-gcc-prolog");

/// They are libraries wherever they lie, as in a toolchain's folder or beside the program.
constexpr auto kRuntimeLibraries =
    texts("ld", "libc", "libm", "libdl", "librt", "libpthread", "libstdc++", "libc++", "libc++abi", "libgcc_s",
          "libunwind", "libgomp", "libomp", "libgfortran", "libasan", "libtsan", "libubsan", "libjemalloc",
          "libtcmalloc", "libmimalloc", "libssl", "libcrypto", "libz", "libstd", "libjvm", "libjava");

constexpr auto kGoPackages = texts(
    "archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug", "embed",
    "encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "internal", "io", "iter",
    "log", "maps", "math", "mime", "net", "os", "path", "plugin", "reflect", "regexp", "runtime", "slices", "sort",
    "strconv", "strings", "sync", "syscall", "testing", "text", "time", "unicode", "unique", "vendor", "weak");

/// C and C++ reserve the names that start with two underscores for their implementation.
constexpr auto kFunctionPrefixes =
    texts("std::", "__", "boost::", "absl::", "fmt::", "Eigen::", "google::protobuf::", "operator new",
          "operator delete", "_int_", "_IO_", "_dl_", "_Unwind_", "pthread_", "_rjem_", "camlStdlib", "caml_");
constexpr auto kRustPrefixes = texts(
    "core::", "alloc::", "hashbrown::", "compiler_builtins::", "tokio::", "rayon::", "rayon_core::", "serde::",
    "serde_json::", "futures_util::", "u8::", "u32::", "u64::", "usize::", "i32::", "i64::", "f64::", "str::", "[T]::");
constexpr auto kCFunctions =
    texts("_start", "malloc", "calloc", "realloc", "free", "cfree", "memcpy", "memmove", "memset", "memcmp", "strlen",
          "strcmp", "qsort", "qsort_r", "start_thread", "clone", "clone3", "syscall");

constexpr auto kJvmPackages =
    texts("java.", "javax.", "jakarta.", "jdk.", "sun.", "com.sun.", "kotlin.", "kotlinx.", "scala.", "clojure.",
          "groovy.", "org.apache.", "org.eclipse.", "org.hibernate.", "org.junit.", "org.slf4j.",
          "org.springframework.", "ch.qos.logback.", "com.fasterxml.", "com.google.common.", "com.google.gson.",
          "com.google.protobuf.", "io.grpc.", "io.netty.", "reactor.");
constexpr auto kDotnetNamespaces = texts("System.", "Microsoft.", "Internal.", "Interop", "FSharp.", "Newtonsoft.");

bool starts_with_any(std::string_view text, KnownTexts prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

/// The first folder of a relative path counts too.
bool has_any_folder(std::string_view path, KnownTexts folders) {
  return std::ranges::any_of(folders, [&](std::string_view folder) {
    return path.find(folder) != std::string_view::npos || path.starts_with(folder.substr(1));
  });
}

/// A dependency in a Go build with -trimpath: "golang.org/x/text@v0.3.0/width.go".
bool has_module_version(std::string_view path) {
  const std::size_t mark = path.find("@v");
  return mark != std::string_view::npos && mark + 2 < path.size() &&
         absl::ascii_isdigit(static_cast<unsigned char>(path[mark + 2]));
}

}  // namespace

bool is_shared_library(std::string_view path) { return base_name(path).find(".so") != std::string_view::npos; }

bool is_installed_binary(std::string_view path) {
  const std::string_view name = base_name(path);
  const bool is_runtime =
      is_shared_library(path) && std::ranges::count(kRuntimeLibraries, name.substr(0, name.find_first_of(".-"))) != 0;
  return is_runtime || starts_with_any(path, kSystemFolders) || has_any_folder(path, kPackageFolders);
}

bool is_library_source(std::string_view path) {
  // Such as "<frozen site>", "<internal:kernel>" and "<autogenerated>", but not a script from the command line.
  if (base_name(path).starts_with('<')) return path != "<string>" && path != "<stdin>";
  return starts_with_any(path, kSystemFolders) || starts_with_any(path, kSourcePrefixes) ||
         has_any_folder(path, kPackageFolders) || has_any_folder(path, kSourceFolders) || has_module_version(path);
}

std::optional<std::string_view> go_library_folder(std::string_view path, std::string_view function) {
  constexpr std::string_view kPackage = "runtime/";
  const std::string_view folder = path.substr(0, path.size() - base_name(path).size());
  if (!function.starts_with("runtime.") || !folder.ends_with(kPackage)) return std::nullopt;
  return folder.substr(0, folder.size() - kPackage.size());
}

bool is_standard_go_package(std::string_view path) {
  const std::size_t end = path.find_first_of("./");
  // A host, as in "go.uber.org/zap", has a dot before the first slash.
  const bool has_host = end < path.find('/') && path.substr(0, path.find('[')).find('/') != std::string_view::npos;
  return end != std::string_view::npos && !has_host && std::ranges::count(kGoPackages, path.substr(0, end)) != 0;
}

bool is_library_function(std::string_view name) {
  const std::string bare = bare_name(name);
  // Only C++ has parameters in its names, and there `core` is anybody's namespace.
  const bool may_be_rust = !name.ends_with(')') && !name.ends_with(" const");
  // A JIT's map can have the file in the name.
  const bool names_a_package =
      name.find("/node_modules/") != std::string_view::npos || name.find(" node:") != std::string_view::npos;
  return name.ends_with("@plt") || names_a_package || starts_with_any(bare, kFunctionPrefixes) ||
         (may_be_rust && starts_with_any(bare, kRustPrefixes)) || std::ranges::count(kCFunctions, bare) != 0 ||
         starts_with_any(bare, kJvmPackages);
}

bool is_library_method(std::string_view name, std::string_view runtime) {
  return (runtime == "jvm" && starts_with_any(name, kJvmPackages)) ||
         (runtime == "dotnet" && starts_with_any(name, kDotnetNamespaces));
}

bool is_interpreter_of(std::string_view runtime, std::string_view path) {
  const OwnCode* interpreter = own_code_of(runtime);
  return interpreter != nullptr && interpreter->has_file(path);
}

}  // namespace regprof
