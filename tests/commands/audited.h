#pragma once

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <map>
#include <sstream>

#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {

/// Records into one file, and reads what `audit` and `report` say of it.
class Audited : public testing::Test {
 protected:
  /// By function.
  using Milliseconds = std::map<std::string, double>;

  void SetUp() override { REQUIRE_ROOT(); }

  /// A copy that any user may run.
  std::string program(const std::string& source, const Arguments& flags = {"-O2", "-pthread"}) const {
    std::string copy = folder_ / std::filesystem::path(source).stem();
    std::filesystem::copy_file(compile(source, flags), copy, std::filesystem::copy_options::skip_existing);
    return copy;
  }
  std::string shares() const { return program("workloads/shares.c"); }

  /// Returns the command's output.
  std::string record(const Arguments& arguments, bool unprivileged = false) const {
    std::filesystem::remove(data_);
    Arguments command{"record", "-o", data_, "-e", "cpu-clock"};
    command.insert(command.end(), arguments.begin(), arguments.end());
    return regprof_output(command, {.folder = folder_.path(), .unprivileged = unprivileged});
  }

  /// From the output of workloads/shares.c.
  static Milliseconds truth_in(const std::string& output) {
    Milliseconds truth;
    std::istringstream lines(output);
    double ms = 0;
    for (std::string function; lines >> function >> ms;) truth[function] += ms;
    return truth;
  }

  nlohmann::json json_of(Arguments arguments) const {
    arguments.insert(arguments.end(), {"-i", data_, "--json"});
    return nlohmann::json::parse(regprof_output(arguments));
  }
  nlohmann::json audit() const { return json_of({"audit"}); }

  /// Each function's total in the first measure, with that measure's own under "".
  Milliseconds totals(Arguments options = {}) const {
    options.insert(options.begin(), "report");
    const nlohmann::json report = json_of(options);
    Milliseconds totals;
    if (report["events"].empty()) return totals;
    totals[""] = report["events"][0]["weight"].get<double>() / 1e6;
    for (const auto& entry : report["events"][0]["entries"])
      totals[entry["name"]] += entry["total_weight"].get<double>() / 1e6;
    return totals;
  }

  /// The summaries and remedies of the findings whose kind starts so.
  std::string advice(const std::string& kind = "") const {
    std::string text;
    const nlohmann::json findings = audit()["findings"];
    for (const auto& finding : findings) {
      if (!finding["kind"].get<std::string>().starts_with(kind)) continue;
      text.append(finding["summary"].get<std::string>())
          .append(" ")
          .append(finding["remedy"].get<std::string>())
          .append("\n");
    }
    return text;
  }

  TempDir folder_;
  std::string data_ = folder_ / "audited.data";
};

}  // namespace regprof::test

#define REQUIRE_CGROUPS() \
  if (::regprof::test::writable_cgroup().empty()) GTEST_SKIP() << "cannot make a cgroup"
#define REQUIRE_USERS_WITHOUT_KERNEL_SAMPLES() \
  if (::regprof::read_file("/proc/sys/kernel/perf_event_paranoid") != "2\n") GTEST_SKIP() << "needs paranoid 2"
