#include "capture/events/event_choice.h"

#include <gtest/gtest.h>

#include <cerrno>

#include "capture/events/kernel_access.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

constexpr std::uint64_t kOptionalSlot = std::uint64_t{1} << 46;

/// A machine whose PMU takes what `accepts` says.
struct PretendMachine {
  std::function<bool(const perf_event_attr&)> accepts;
  bool samples_kernel_code = true;
  std::string said;

  Event choose(const CaptureOptions& options = {}) {
    Diagnostics diagnostics([this](Diagnostics::Kind, std::string_view text) { said += text; });
    const auto try_open = [this](const EventGroup& group) {
      const Event& event = group.events.front();
      return event.attr.type == PERF_TYPE_SOFTWARE || (accepts && accepts(event.attr)) ? 0 : EOPNOTSUPP;
    };
    const EventSupport support{try_open, samples_kernel_code, 5000, true, kOptionalSlot, {.pmus = "/nonexistent"}};
    return choose_events(options, support, diagnostics).at(0).events.at(0);
  }
  [[nodiscard]] bool has_said(std::string_view text) const { return said.find(text) != std::string::npos; }
};

TEST(EventChoice, TakesTheBestPrecisionThatOpens) {
  for (unsigned best = 0; best <= 3; ++best) {
    PretendMachine machine{[best](const perf_event_attr& attr) { return attr.precise_ip <= best; }};
    const Event event = machine.choose();
    EXPECT_EQ(event.attr.type, PERF_TYPE_HARDWARE);
    EXPECT_EQ(std::uint64_t{event.attr.precise_ip}, best);
    EXPECT_EQ(event.attr.sample_freq, 999U);
  }
}

TEST(EventChoice, SaysWhenThePrecisionThatWasAskedForIsRefused) {
  PretendMachine machine{[](const perf_event_attr& attr) { return attr.precise_ip <= 1; }};
  EXPECT_EQ(std::uint64_t{machine.choose({.events = {"instructions:ppp"}}).attr.precise_ip}, 1U);
  EXPECT_TRUE(machine.has_said("precision 1")) << machine.said;
}

TEST(EventChoice, KeepsPrecisionOnAPmuThatCannotExcludeGuests) {
  PretendMachine ibs{[](const perf_event_attr& attr) { return attr.precise_ip <= 2 && !attr.exclude_guest; }};
  EXPECT_EQ(std::uint64_t{ibs.choose().attr.precise_ip}, 2U);
}

TEST(EventChoice, AsksForAnOptionalRegisterOnlyWhereItIsGranted) {
  EXPECT_EQ(PretendMachine{[](const perf_event_attr&) { return true; }}.choose().attr.sample_regs_user, kOptionalSlot);
  PretendMachine without_sve{[](const perf_event_attr& attr) { return attr.sample_regs_user == 0; }};
  const perf_event_attr attr = without_sve.choose().attr;
  EXPECT_TRUE(attr.type == PERF_TYPE_HARDWARE && attr.sample_regs_user == 0);
}

TEST(EventChoice, FallsBackToTheClockAndToUserCodeAndSaysSo) {
  PretendMachine machine{.samples_kernel_code = false};
  const Event event = machine.choose();
  EXPECT_EQ(event.name, "cpu-clock:u");
  EXPECT_EQ(event.attr.config, PERF_COUNT_SW_CPU_CLOCK);
  EXPECT_TRUE(event.attr.exclude_kernel && event.attr.precise_ip == 0);
  EXPECT_TRUE(machine.has_said("cpu-clock is used") && machine.has_said("only user code")) << machine.said;
}

TEST(EventChoice, PutsNoOtherEventInPlaceOfOneThatWasNamed) {
  EXPECT_EQ(PretendMachine{}.choose({.events = {"cache-misses"}}).attr.config, PERF_COUNT_HW_CACHE_MISSES);
  EXPECT_FALSE(PretendMachine{.samples_kernel_code = false}.choose({.events = {"cpu-clock:k"}}).attr.exclude_kernel);
}

TEST(EventChoice, LowersTheRateToTheKernelsLimit) {
  PretendMachine machine;
  EXPECT_EQ(machine.choose({.frequency_hz = 20'000}).attr.sample_freq, 5000U);
  EXPECT_TRUE(machine.has_said("perf_event_max_sample_rate"));
}

TEST(EventChoice, CountsCpuTimeInNanosecondsBesideWaitingTime) {
  EXPECT_EQ(PretendMachine{[](const perf_event_attr&) { return true; }}.choose({.off_cpu = true}).name, "cpu-clock");
}

std::string remedy_for(int error, const perf_event_attr& attr, Subject subject, const Restrictions& restrictions) {
  return explain_refusal(error, "cpu-clock", attr, subject, restrictions).remedy();
}

TEST(Refusal, NamesTheSettingThatWouldAllowIt) {
  perf_event_attr attr = software_event(PERF_COUNT_SW_CPU_CLOCK);
  const auto npos = std::string::npos;
  for (const int level : {3, 4}) {
    EXPECT_NE(remedy_for(EACCES, attr, {.id = 0}, {.paranoid = level}).find("perf_event_paranoid=2"), npos);
  }
  EXPECT_NE(remedy_for(EACCES, attr, {}, {.paranoid = 2}).find("perf_event_paranoid=0"), npos);
  EXPECT_NE(remedy_for(EPERM, attr, {.id = 0}, {.has_seccomp_filter = true}).find("--cap-add PERFMON"), npos);
  EXPECT_EQ(remedy_for(EACCES, attr, {.id = 7}, {.paranoid = 2}), "Run regprof with sudo.");
  attr.exclude_kernel = 0;
  EXPECT_NE(remedy_for(EACCES, attr, {.id = 0}, {.paranoid = 2}).find("perf_event_paranoid=1"), npos);
  attr.sample_type = PERF_SAMPLE_REGS_INTR;
  EXPECT_NE(remedy_for(EPERM, attr, {.id = 0}, {.is_privileged = true, .is_locked_down = true}).find("--intr-regs"),
            npos);
}

TEST(CpuList, IsSortedAndChecked) {
  EXPECT_EQ(parse_cpu_list("5, 0-2,1"), (std::vector{0, 1, 2, 5}));
  for (const char* wrong : {"", "3-1", "a", "1-", "-1", "0-99999999999"}) {
    EXPECT_THROW((void)parse_cpu_list(wrong), UsageError) << wrong;
  }
}

}  // namespace
}  // namespace regprof
