#pragma once

#include <filesystem>

#include "support/subprocess.h"

namespace regprof::test {

/// tests/programs/java/natives.c as a library.
inline std::string java_natives() {
  const std::string compiler = output_of({"sh", "-c", "printf %s \"$(command -v javac)\""});
  const std::string headers = std::filesystem::canonical(compiler).parent_path().parent_path() / "include";
  return compile("tests/programs/java/natives.c",
                 {"-O1", "-shared", "-fPIC", "-I" + headers, "-I" + headers + "/linux"});
}

/// Makes java pass for a version that regprof does not know.
inline std::string future_java_option() { return "-agentpath:" + java_natives(); }

}  // namespace regprof::test
