#include <gmock/gmock.h>

#include <csignal>

#include "support/doctor_report.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

/// Each line is a result or has its reason, and what does not work has its remedy.
void expect_complete_answers(const DoctorReport& report) {
  EXPECT_GE(report.checks.size(), 27U);
  for (const auto& [name, check] : report.checks) {
    EXPECT_THAT(check.status, testing::AnyOf("ok", "unavailable", "failed", "untestable")) << name;
    EXPECT_NE(check.result, "") << name;
    EXPECT_EQ(check.remedy.empty(), check.status == "ok" || check.status == "untestable") << name;
    EXPECT_THAT(check.remedy, testing::Not(HasSubstr("regprof doctor"))) << name;
  }
}

bool perf_records(const std::string& event) {
  const TempDir folder;
  return run({"perf", "record", "-N", "-B", "-e", event, "-o", folder / "perf.data", "true"}).status == 0;
}

TEST(Doctor, AnswersEveryCheckWithNothingOnThePath) {
  REQUIRE_ROOT();
  const DoctorReport report = run_doctor({.environment = {"PATH=/nonexistent", "TMPDIR=/nonexistent"}});
  EXPECT_EQ(report.status, 0);
  expect_complete_answers(report);
  for (const char* name : {"cpu-clock", "default-event", "native-slots", "two-sets", "ptrace"}) {
    EXPECT_EQ(report[name].status, "ok") << name << ": " << report[name].result;
  }
  EXPECT_EQ(report["perf-events"].numbers.at("paranoid"),
            std::stoi(read_file("/proc/sys/kernel/perf_event_paranoid").value()));
  EXPECT_EQ(report["two-sets"].numbers.at("mixed_without") + report["two-sets"].numbers.at("mixed_with"), 0);
}

#ifdef __x86_64__
TEST(Doctor, FindsPlantedValuesInBothAbis) {
  if (!users_may_profile()) GTEST_SKIP() << "ordinary users may not use perf events";
  const DoctorReport report = run_doctor({.unprivileged = true});
  EXPECT_EQ(report["native-slots"].numbers.at("registers"), 17);
  EXPECT_THAT(report["user-registers"].lists.at("granted"), testing::IsSupersetOf({"ax", "sp", "ip", "r15"}));
  EXPECT_THAT(report["user-registers"].lists.at("refused"), testing::ElementsAre("ds", "es", "fs", "gs"));
  if (run({compile("workloads/calltree.c", {"-O2", "-m32"}), "0"}).status != 0)
    GTEST_SKIP() << "i386 does not run here";
  ASSERT_EQ(report["compat-slots"].status, "ok") << report["compat-slots"].result;
  EXPECT_EQ(report["compat-slots"].numbers.at("registers"), 9);
}
#endif

TEST(Doctor, TellsAnOrdinaryUserWhatNeedsRoot) {
  REQUIRE_ROOT();
  if (!users_may_profile()) GTEST_SKIP() << "ordinary users may not use perf events";
  const DoctorReport report = run_doctor({.unprivileged = true});
  EXPECT_EQ(report.status, 0);
  expect_complete_answers(report);
  EXPECT_EQ(report["native-slots"].status, "ok");
  for (const char* name : {"bpf", "uprobes"}) {
    EXPECT_EQ(report[name].status, "unavailable") << name;
    EXPECT_THAT(report[name].remedy, HasSubstr("sudo")) << name;
  }
  EXPECT_EQ(report["kernel-samples"].status == "ok", report["perf-events"].numbers.at("paranoid") <= 1);
}

TEST(Doctor, AgreesWithPerfOnWhatOpens) {
  REQUIRE_ROOT();
  REQUIRE_PROGRAM("perf");
  ASSERT_TRUE(perf_records("page-faults"))
      << "a perf that records nothing would agree with a doctor that opens nothing";
  const DoctorReport report = run_doctor();
  for (const char* event : {"page-faults", "context-switches", "instructions", "cache-misses"}) {
    EXPECT_EQ(report[event].status == "ok", perf_records(event)) << event;
  }
  const bool has_counter = perf_records("instructions:u");
  EXPECT_EQ(report["skid"].status, has_counter ? "ok" : "untestable") << report["skid"].result;
}

TEST(Doctor, AgreesWithRecordOnBpf) {
  const TempDir folder;
  const RunResult recorded = run_regprof({"record", "--capture", "bpf", "-o", folder / "data", "true"});
  EXPECT_EQ(recorded.status, may_capture_by_bpf() ? 0 : 1) << recorded.err;
  const DoctorCheck bpf = run_doctor()["bpf"];
  EXPECT_EQ(bpf.status == "ok", may_capture_by_bpf()) << bpf.result;
}

TEST(Doctor, FailsWithTheRemedyWhereASandboxForbidsPerfEvents) {
  const std::string sandbox = compile("tests/programs/without_perf_events.c", {"-O1"});
  const RunResult result = run({sandbox, regprof_path(), "doctor", "--json"});
  const DoctorReport report = parse_doctor_report(result);
  EXPECT_EQ(report.status, 1);
  expect_complete_answers(report);
  EXPECT_EQ(report["perf-events"].status, "failed");
  EXPECT_THAT(report["perf-events"].result, HasSubstr("seccomp"));
  EXPECT_EQ(report["native-slots"].status, "untestable");

  const RunResult text = run({sandbox, regprof_path(), "doctor"});
  EXPECT_THAT(text.out, HasSubstr("not testable here: no perf event opens"));
  EXPECT_THAT(text.out, HasSubstr("Start the container with"));
  for (const auto& [name, check] : report.checks) EXPECT_THAT(text.out, HasSubstr(" " + name + " "));
}

TEST(Doctor, ReportsALowDescriptorLimit) {
  const DoctorReport report =
      parse_doctor_report(run({"sh", "-c", "ulimit -n 60; exec \"$0\" doctor --json", regprof_path()}));
  EXPECT_EQ(report["descriptors"].numbers.at("limit"), 60);
  EXPECT_THAT(report["descriptors"].remedy, HasSubstr("ulimit"));
}

TEST(Doctor, LeavesNoProcessBehind) {
  Subprocess doctor({regprof_path(), "doctor"});
  const pid_t group = doctor.pid();
  EXPECT_THAT(doctor.wait().out, HasSubstr("native-slots"));
  EXPECT_NE(kill(-group, 0), 0);
}

}  // namespace
}  // namespace regprof::test
