#include "support/doctor_report.h"

#include <nlohmann/json.hpp>

namespace regprof::test {

DoctorReport parse_doctor_report(const RunResult& result) {
  EXPECT_EQ(result.err, "");
  DoctorReport report{result.status};
  const nlohmann::json document = nlohmann::json::parse(result.out);
  for (const nlohmann::json& object : document.at("checks")) {
    DoctorCheck& check = report.checks[object.at("name").get<std::string>()];
    object.at("status").get_to(check.status);
    object.at("result").get_to(check.result);
    if (!object.at("remedy").is_null()) object.at("remedy").get_to(check.remedy);
    for (const auto& fact : object.at("facts").items()) {
      if (fact.value().is_array()) {
        fact.value().get_to(check.lists[fact.key()]);
      } else {
        fact.value().get_to(check.numbers[fact.key()]);
      }
    }
  }
  return report;
}

DoctorReport run_doctor(const RunOptions& options) {
  return parse_doctor_report(run_regprof({"doctor", "--json"}, options));
}

}  // namespace regprof::test
