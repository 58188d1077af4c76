#include "support/binaries.h"

#include <cstdlib>

#include "base/text/text.h"
#include "support/subprocess.h"

namespace regprof::test {

ScopedVariable::ScopedVariable(std::string name, const std::string& value) : name_(std::move(name)) {
  if (const char* earlier = std::getenv(name_.c_str())) earlier_ = earlier;
  setenv(name_.c_str(), value.c_str(), 1);
}

ScopedVariable::~ScopedVariable() {
  if (earlier_) {
    setenv(name_.c_str(), earlier_->c_str(), 1);
  } else {
    unsetenv(name_.c_str());
  }
}

std::string shell(const TempDir& folder, const std::string& script) {
  return output_of(
      {"bash", "-ec", script},
      {.folder = folder.path(), .environment = {"programs=" + source_path("tests/programs"), "clang=" + clang_path()}});
}

std::string build_go(const TempDir& folder, const std::string& name, const Arguments& flags) {
  Arguments command{"go", "build", "-o", folder / name};
  command.insert(command.end(), flags.begin(), flags.end());
  command.push_back(source_path("tests/programs/" + name + ".go"));
  output_of(command, {.environment = {"GOCACHE=" + build_path("go-cache"), "GOPATH=" + folder / "go",
                                      "GOFLAGS=-buildvcs=false"}});
  return folder / name;
}

std::string build_id_by_readelf(const std::string& path) {
  return std::string(trim(output_of({"sh", "-c", "readelf -n \"$0\" | sed -n 's/.*Build ID://p'", path})));
}

std::uint64_t address_by_nm(const std::string& path, const std::string& symbol) {
  return parse_hex(trim(output_of({"sh", "-c", "nm \"$0\" | sed -n \"s/ . $1\\$//p\"", path, symbol}))).value();
}

}  // namespace regprof::test
