#pragma once

#include "support/subprocess.h"

namespace regprof::test {

/// Options under which regprof sees the machine that `settings` describe: see tests/programs/mock_machine.c.
inline RunOptions on_mock_machine(std::vector<std::string> settings) {
  settings.push_back("LD_PRELOAD=" + compile("tests/programs/mock_machine.c", {"-O1", "-shared", "-fPIC"}));
  // A sanitizer's library wants to be the first.
  settings.emplace_back("ASAN_OPTIONS=verify_asan_link_order=0");
  return {.environment = std::move(settings)};
}

}  // namespace regprof::test
