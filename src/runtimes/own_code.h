#pragma once

#include <span>
#include <string_view>

namespace regprof {

/// How an interpreter's own machine code is known by names alone, as a recording has them without the files.
struct OwnCode {
  /// As in ScriptPlace.
  std::string_view runtime;
  /// The names of its programs and libraries, without a version and without ".so".
  std::span<const std::string_view> file_stems;
  /// For code that shares a file with another program's, and for JIT code. Each is made of whole words,
  /// so "Py" starts PyList_New but not Pyramid.
  std::span<const std::string_view> function_prefixes;
  /// Its stripped launcher is copied to the name of each program, as .NET's apphost is.
  bool has_renamed_launcher = false;
  /// Its frames are named from its memory after the sample, and not with it.
  bool is_virtual_machine = false;
  /// Where projects keep the sources that it names by relative paths.
  std::span<const std::string_view> source_roots{};

  /// Whether the file holds the interpreter and no other program.
  [[nodiscard]] bool has_file(std::string_view path) const;
  [[nodiscard]] bool has_function(std::string_view name) const;
};

/// Null for a runtime that has no interpreter to leave out of stacks.
[[nodiscard]] const OwnCode* own_code_of(std::string_view runtime);

}  // namespace regprof
