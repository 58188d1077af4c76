#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "support/paths.h"

namespace regprof::test {

/// Collects what a component has to say.
struct Messages {
  /// One message a line.
  std::string text;
  std::string progress;
  Diagnostics diagnostics{[this](Diagnostics::Kind kind, std::string_view message) {
    (kind == Diagnostics::Kind::progress ? progress : text).append(message).push_back('\n');
  }};
};

/// Sets an environment variable for as long as it lives.
class ScopedVariable {
 public:
  ScopedVariable(std::string name, const std::string& value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  std::string name_;
  std::optional<std::string> earlier_;
};

/// Runs a script that must succeed in `folder`, and returns its output. `$programs` is tests/programs, and
/// `$clang` is clang_path().
std::string shell(const TempDir& folder, const std::string& script);

/// Builds tests/programs/NAME.go in `folder`, with the `go` that is on the PATH, and returns the program.
std::string build_go(const TempDir& folder, const std::string& name, const std::vector<std::string>& flags = {});

/// In hex, as readelf gives it.
std::string build_id_by_readelf(const std::string& path);
/// The address of a symbol, as nm gives it.
std::uint64_t address_by_nm(const std::string& path, const std::string& symbol);

}  // namespace regprof::test
