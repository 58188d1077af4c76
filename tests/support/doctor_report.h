#pragma once

#include <map>

#include "support/subprocess.h"

namespace regprof::test {

/// A check of `doctor --json`. What is null there is empty here.
struct DoctorCheck {
  std::string status;
  std::string result;
  std::string remedy;
  std::map<std::string, std::int64_t> numbers;
  std::map<std::string, std::vector<std::string>> lists;
};

struct DoctorReport {
  int status = 0;
  std::map<std::string, DoctorCheck> checks;

  const DoctorCheck& operator[](const std::string& name) const { return checks.at(name); }
};

DoctorReport parse_doctor_report(const RunResult& result);
DoctorReport run_doctor(const RunOptions& options = {});

}  // namespace regprof::test
