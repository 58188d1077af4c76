#include "capture/events/spec/event_spec.h"

#include <linux/hw_breakpoint.h>

#include "perfdata/header/tracing_data.h"
#include "regprof/error.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

/// A machine whose sysfs and tracefs are folders of the test's.
class EventSpec : public testing::Test {
 protected:
  EventSpec() {
    add_core("cpu", "4");
    folder_.write("pmus/ibs_op/type", "11\n");
    folder_.write("pmus/ibs_op/format/cnt_ctl", "config:19\n");
    folder_.write("trace/events/sched/sched_switch/id", "316\n");
    folder_.write("trace/events/sched/sched_switch/format", "name: sched_switch\nID: 316\nformat:\n");
    folder_.write("trace/events/sched/sched_wakeup/id", "318\n");
    folder_.write("trace/events/sched/enable", "0\n");
  }

  void add_core(const std::string& name, const std::string& type) {
    folder_.write("pmus/" + name + "/type", type + "\n");
    folder_.write("pmus/" + name + "/format/event", "config:0-7,32-35\n");
    folder_.write("pmus/" + name + "/format/umask", "config:8-15\n");
    folder_.write("pmus/" + name + "/format/ldlat", "config1:0-15\n");
    folder_.write("pmus/" + name + "/events/mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
    if (name != "cpu") folder_.write("pmus/" + name + "/cpus", "0-7\n");
  }

  [[nodiscard]] std::deque<Event> all(std::string_view spec) const {
    std::deque<Event> events;
    for (const EventGroup& group : parse_events(spec, sources_)) {
      events.insert(events.end(), group.events.begin(), group.events.end());
    }
    return events;
  }

  /// As in "{a b} {c} ".
  [[nodiscard]] std::string groups(std::string_view spec) const {
    std::string text;
    for (const EventGroup& group : parse_events(spec, sources_)) {
      text += group.name + (group.auxiliary_leader ? "{aux " : "{");
      for (const Event& event : group.events) text += event.name + (&event == &group.events.back() ? "} " : " ");
    }
    return text;
  }

  [[nodiscard]] Event one(std::string_view spec) const {
    const std::deque<Event> events = all(spec);
    EXPECT_EQ(events.size(), 1U) << spec;
    return events.at(0);
  }

  [[nodiscard]] std::string refusal(std::string_view spec) const {
    try {
      return "accepted " + all(spec).at(0).name;
    } catch (const UsageError& error) {
      return std::string(error.what()) + ". " + error.remedy();
    }
  }

  TempDir folder_;
  EventSources sources_{folder_ / "pmus", folder_ / "trace"};
};

TEST_F(EventSpec, EachSpellingGivesTheKernelsNumbers) {
  const std::vector<std::tuple<std::string, std::uint32_t, std::uint64_t>> cases{
      {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
      {"branch-misses:u", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
      {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
      {"L1-dcache-load-misses", PERF_TYPE_HW_CACHE, 0x10000},
      {"LLC-stores", PERF_TYPE_HW_CACHE, 0x102},
      {"r1a8:pp", PERF_TYPE_RAW, 0x1a8},
      {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
      {"cpu/event=0x1c2,umask=3/u", 4, 0x1'0000'03c2},
      {"cpu/mem-loads,ldlat=30/", 4, 0x1cd},
      {"mem-loads", 4, 0x1cd},
      {"ibs_op//", 11, 0},
      {"ibs_op/cnt_ctl/p", 11, 1 << 19},
      {"sched:sched_switch:k", PERF_TYPE_TRACEPOINT, 316}};
  for (const auto& [spec, type, config] : cases) {
    const Event event = one(spec);
    EXPECT_EQ(event.name, spec);
    EXPECT_EQ(event.attr.type, type) << spec;
    EXPECT_EQ(event.attr.config, config) << spec;
  }
  EXPECT_EQ(one("cpu/mem-loads,ldlat=30/").attr.config1, 30U);
}

TEST_F(EventSpec, ModifiersExcludeWhatTheyDoNotName) {
  const perf_event_attr user = one("cycles:uppH").attr;
  EXPECT_TRUE(!user.exclude_user && user.exclude_kernel && user.exclude_hv);
  EXPECT_TRUE(user.exclude_guest && !user.exclude_host && user.precise_ip == 2);
  const perf_event_attr guest = one("cycles:G").attr;
  EXPECT_TRUE(!guest.exclude_user && !guest.exclude_kernel && guest.exclude_host && !guest.exclude_guest);
}

TEST_F(EventSpec, ListsGroupsPatternsAndTerms) {
  const std::deque<Event> events =
      all("mem:0x1000/8:w:u, cpu/event=1,umask=2,name=mine/,{cs,faults/period=10k/}:u,sched:*");
  std::string names;
  for (const Event& event : events) names += event.name + " ";
  ASSERT_EQ(names, "mem:0x1000/8:w:u mine cs:u faults/period=10k/u sched:sched_switch sched:sched_wakeup ");
  const perf_event_attr& watch = events[0].attr;
  EXPECT_TRUE(watch.bp_addr == 0x1000 && watch.bp_len == 8 && watch.bp_type == HW_BREAKPOINT_W && watch.exclude_kernel);
  EXPECT_EQ(events[3].attr.sample_period, 10000U);
}

TEST_F(EventSpec, AHybridCpuGetsOneEventForEachKindOfCore) {
  add_core("cpu_atom", "10");
  add_core("cpu_core", "8");
  const std::deque<Event> events = all("instructions:u");
  ASSERT_EQ(events.size(), 2U);
  EXPECT_EQ(events[0].name, "cpu_atom/instructions/u");
  EXPECT_EQ(events[0].attr.config, 0xa'0000'0001U);
  EXPECT_EQ(events[1].attr.config, 0x8'0000'0001U);
  EXPECT_EQ(one("cpu_core/instructions/").attr.config, 0x8'0000'0001U);
  EXPECT_EQ(one("cpu-clock").name, "cpu-clock");
}

TEST_F(EventSpec, BracesMakeAGroupAndItsModifiersStayOutOfTheNames) {
  EXPECT_EQ(groups("cs,ipc{cycles,instructions:k}:Su,sched:*,{sched:*}"),
            "{cs} ipc{cycles:u instructions:ku} {sched:sched_switch} {sched:sched_wakeup} "
            "{sched:sched_switch sched:sched_wakeup} ");
  const std::vector<EventGroup> parsed = parse_events("{cycles,cs}:SW,{cycles,cs},cycles:S", sources_);
  EXPECT_TRUE(parsed[0].reads_counters && parsed[0].is_weak);
  EXPECT_FALSE(parsed[1].reads_counters || parsed[1].is_weak);
  EXPECT_TRUE(parsed[2].reads_counters);
}

TEST_F(EventSpec, NoGroupSpansTwoKindsOfCore) {
  add_core("cpu_atom", "10");
  add_core("cpu_core", "8");
  EXPECT_EQ(groups("{cycles,faults,r3c}"),
            "{cpu_atom/cycles/ faults cpu_atom/r3c/} {cpu_core/cycles/ faults cpu_core/r3c/} ");
  EXPECT_EQ(groups("{cpu_core/cycles/,faults}"), "{cpu_core/cycles/ faults} ");
  EXPECT_EQ(groups("{cs,faults}"), "{cs faults} ");
}

TEST_F(EventSpec, LoadLatencyGetsItsLeaderOnTheCoresThatListOne) {
  EXPECT_EQ(groups("cpu/mem-loads/"), "{cpu/mem-loads/} ");
  add_core("cpu_atom", "10");
  add_core("cpu_core", "8");
  folder_.write("pmus/cpu_core/events/mem-loads-aux", "event=0x03,umask=0x82\n");
  EXPECT_EQ(groups("cpu_atom/mem-loads/,cpu_core/event=0xcd,umask=1/"),
            "{cpu_atom/mem-loads/} {aux cpu_core/event=0xcd,umask=1/} ");
  EXPECT_EQ(groups("{cpu_core/mem-loads-aux/,cpu_core/mem-loads,ldlat=30/}"), "{aux cpu_core/mem-loads,ldlat=30/} ");
  EXPECT_EQ(parse_events("cpu_core/mem-loads/", sources_).at(0).auxiliary_leader.value().config, 0x8203U);
}

TEST_F(EventSpec, TheEventAfterSlotsTakesItsGroupsSamples) {
  folder_.write("pmus/cpu/events/slots", "event=0x00,umask=0x4\n");
  EXPECT_EQ(parse_events("{slots,cycles}:S", sources_).at(0).sampler, 1U);
  EXPECT_EQ(parse_events("{cycles,slots}:S", sources_).at(0).sampler, 0U);
}

TEST_F(EventSpec, LibpfmNamesReachTheLibrary) {
  EXPECT_EQ(one("perf::PERF_COUNT_SW_TASK_CLOCK:u").attr.config, PERF_COUNT_SW_TASK_CLOCK);
}

TEST_F(EventSpec, AMistakeIsNamedWithWhatWouldBeRight) {
  const std::vector<std::pair<std::string, std::string>> cases{{"cylces", "Did you mean cycles"},
                                                               {"cycles:z", "'z' is not an event modifier"},
                                                               {"cycles:pppp", "at most three"},
                                                               {"cpu/umask=256/", "at most 0xff"},
                                                               {"cpu/evnt=1/", "event, ldlat, umask"},
                                                               {"gpu/x/", "cpu, ibs_op"},
                                                               {"cpu/event=1", "lacks the slash"},
                                                               {"sched:sched_swtch", "sched:sched_switch"},
                                                               {"mem:here", "address"},
                                                               {"{}", "is empty"},
                                                               {"{a,{b,c}}", "group inside"},
                                                               {"{cycles", "closing brace"},
                                                               {" , ", "is empty"}};
  for (const auto& [spec, words] : cases) EXPECT_NE(refusal(spec).find(words), std::string::npos) << refusal(spec);
}

TEST_F(EventSpec, TracingDataHoldsTheFormatOfEachTracepoint) {
  const ByteBuffer bytes = tracing_data_for(all("cycles,sched:sched_switch/name=renamed/"), sources_);
  const TracingData data = decode_tracing_data(bytes);
  ASSERT_EQ(data.formats.size(), 1U);
  EXPECT_EQ(data.formats[0].system, "sched");
  EXPECT_EQ(data.formats[0].id(), 316U);
  EXPECT_TRUE(tracing_data_for(all("cycles"), sources_).empty());
}

TEST(BranchFilter, AListWithoutAKindOfBranchMeansAny) {
  EXPECT_EQ(parse_branch_filter("u"), PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_ANY);
  EXPECT_EQ(parse_branch_filter("ANY_CALL, k"), PERF_SAMPLE_BRANCH_KERNEL | PERF_SAMPLE_BRANCH_ANY_CALL);
  EXPECT_THROW(std::ignore = parse_branch_filter("jumps"), UsageError);
}

TEST(RegisterList, NamesInAnyCaseGiveTheKernelsBits) {
  EXPECT_EQ(parse_register_list("AX,sp, Ip,r15", Abi::x86_64), 0x800181U);
  EXPECT_EQ(parse_register_list("All", Abi::x86_64), 0xff0fffU);
  EXPECT_EQ(parse_register_list("", Abi::arm64), 0x1'ffff'ffffU);
  EXPECT_EQ(parse_register_list("x0,r3,LR,pc", Abi::arm64), 0x1'4000'0009U);
  for (const char* wrong : {"?", "x0", "ds"})
    EXPECT_THROW(std::ignore = parse_register_list(wrong, Abi::x86_64), UsageError) << wrong;
}

}  // namespace
}  // namespace regprof::test
