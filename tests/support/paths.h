#pragma once

#include <gtest/gtest.h>

#include <string>

namespace regprof::test {

/// A file of the project, such as "workloads/calltree.c".
std::string source_path(const std::string& relative);
std::string build_path(const std::string& relative);
/// A file under REGPROF_TEST_DATA, such as "corpus/manifest.tsv".
std::string data_path(const std::string& relative);
bool has_test_data();
/// A recent Clang, whatever its name is on this machine.
std::string clang_path();

/// A folder that is removed with its contents. Any user may enter it and write to it.
class TempDir {
 public:
  TempDir();
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  [[nodiscard]] const std::string& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ + "/" + name; }
  /// Writes a file, with any folders above it, and returns its path.
  std::string write(const std::string& name, std::string_view contents) const;

 private:
  std::string path_;
};

}  // namespace regprof::test

#define REQUIRE_TEST_DATA() \
  if (!::regprof::test::has_test_data()) GTEST_SKIP() << "set REGPROF_TEST_DATA to the folder of public recordings"
