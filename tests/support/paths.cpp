#include "support/paths.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace regprof::test {

std::string source_path(const std::string& relative) { return REGPROF_SOURCE_DIR "/" + relative; }
std::string build_path(const std::string& relative) { return REGPROF_BINARY_DIR "/" + relative; }

std::string data_path(const std::string& relative) {
  const char* folder = std::getenv("REGPROF_TEST_DATA");
  return (folder != nullptr ? folder : source_path("../shared")) + "/" + relative;
}

bool has_test_data() { return access(data_path("corpus/manifest.tsv").c_str(), R_OK) == 0; }

std::string clang_path() { return REGPROF_CLANG; }

TempDir::TempDir() : path_(std::filesystem::temp_directory_path() / "regprof-test-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) throw std::runtime_error("cannot create " + path_);
  chmod(path_.c_str(), 0777);
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(const std::string& name, std::string_view contents) const {
  const std::filesystem::path file = *this / name;
  std::filesystem::create_directories(file.parent_path());
  std::ofstream(file, std::ios::binary) << contents;
  return file;
}

}  // namespace regprof::test
