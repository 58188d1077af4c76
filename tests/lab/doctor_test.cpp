#include <gmock/gmock.h>

#include "lab/lab.h"
#include "support/doctor_report.h"

namespace regprof::test {
namespace {

TEST_F(Arm64Lab, DoctorSeesRealSkidAndTheSlotsOfBothAbis) {
  for (const bool unprivileged : {false, true}) {
    SCOPED_TRACE(unprivileged ? "as an ordinary user" : "as root");
    const DoctorReport report = run_doctor({.unprivileged = unprivileged});
    EXPECT_EQ(report.status, 0);
    for (const char* name : {"cycles", "default-event", "native-slots", "compat-slots", "skid", "breakpoints"}) {
      ASSERT_EQ(report[name].status, "ok") << name << ": " << report[name].result;
    }
    EXPECT_EQ(report["native-slots"].numbers.at("registers"), 33);
    EXPECT_EQ(report["compat-slots"].numbers.at("registers"), 16);
    EXPECT_GT(report["skid"].numbers.at("skidded"), 0);
    EXPECT_LT(report["skid"].numbers.at("skidded"), report["skid"].numbers.at("samples"));
    EXPECT_EQ(report["precision"].numbers.at("exact_samples"), 0);
    EXPECT_THAT(report["default-event"].result, testing::Not(testing::ContainsRegex(":u?p")));
    EXPECT_THAT(report["user-registers"].lists.at("refused"), testing::ElementsAre("vg"));
    for (const char* name : {"bpf", "uprobes"}) {
      EXPECT_EQ(report[name].status, unprivileged ? "unavailable" : "ok") << name << ": " << report[name].result;
    }
  }
}

TEST_F(X86Lab, DoctorSeesTheSlotsOfBothAbisAndWhatThisKernelLacks) {
  for (const bool unprivileged : {false, true}) {
    SCOPED_TRACE(unprivileged ? "as an ordinary user" : "as root");
    const DoctorReport report = run_doctor({.unprivileged = unprivileged});
    EXPECT_EQ(report.status, 0);
    for (const char* name : {"cpu-clock", "default-event", "native-slots", "compat-slots", "breakpoints", "ptrace"}) {
      ASSERT_EQ(report[name].status, "ok") << name << ": " << report[name].result;
    }
    EXPECT_EQ(report["native-slots"].numbers.at("registers"), 17);
    EXPECT_EQ(report["compat-slots"].numbers.at("registers"), 9);
    EXPECT_EQ(report["uprobes"].status, unprivileged ? "unavailable" : "ok") << report["uprobes"].result;
    EXPECT_EQ(report["bpf"].status, !unprivileged && may_capture_by_bpf() ? "ok" : "unavailable")
        << report["bpf"].result;
  }
}

TEST_F(Lab, DoctorNamesTheSettingThatDebianShips) {
  set_paranoid(3);
  const RunResult result = run_regprof({"doctor", "--json"}, {.unprivileged = true});
  set_paranoid(2);
  const DoctorReport report = parse_doctor_report(result);
  EXPECT_EQ(report.status, 1);
  EXPECT_THAT(report["perf-events"].remedy, testing::HasSubstr("kernel.perf_event_paranoid=2"));
}

}  // namespace
}  // namespace regprof::test
