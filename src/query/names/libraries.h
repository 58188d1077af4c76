#pragma once

// What tells a library's code from a program's own, by paths and names alone. The files need not be on this machine.

#include <optional>
#include <string_view>

namespace regprof {

/// A program or a shared library that the system, a toolchain or a package manager has installed.
[[nodiscard]] bool is_installed_binary(std::string_view path);
[[nodiscard]] bool is_shared_library(std::string_view path);

/// A source file or a script of a standard library, an installed package or a vendored dependency.
[[nodiscard]] bool is_library_source(std::string_view path);

/// For a file of the Go runtime, the folder that holds Go's standard library, with its last slash. It is empty in a
/// build with -trimpath. For any other file, the result has no value.
[[nodiscard]] std::optional<std::string_view> go_library_folder(std::string_view path, std::string_view function);
/// Whether an import path, or a function's name or a trimmed file name that starts with one, is of Go's own library.
[[nodiscard]] bool is_standard_go_package(std::string_view path);

/// For native code without a source file: a name from a standard library, a runtime or a well-known package.
[[nodiscard]] bool is_library_function(std::string_view name);
/// The same for Java and .NET, whose frames do not say which archive or assembly they came from.
[[nodiscard]] bool is_library_method(std::string_view name, std::string_view runtime);

/// Whether the file is the interpreter or the virtual machine of this runtime.
[[nodiscard]] bool is_interpreter_of(std::string_view runtime, std::string_view path);

}  // namespace regprof
