// The records that a session makes or drops itself, from streams that a two-core machine rarely gives.

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>

#include "binary/find/proc_maps.h"
#include "capture/rings/overlap_filter.h"
#include "capture/session/map_recovery.h"
#include "capture/target/procfs.h"
#include "capture/target/snapshot.h"
#include "capture/waits/wait_tracker.h"
#include "support/paths.h"

namespace regprof {
namespace {

const Event kClockEvent{.ids = {1}};
const Event kWaitEvent{.ids = {2}, .role = EventRole::off_cpu};

Record sample_at(std::uint64_t time_ns, std::uint32_t tid, const Event& event = kClockEvent, std::uint64_t ip = 0) {
  return {&event, {tid, tid, 0, time_ns}, RawSample{.ip = ip, .pid = tid, .tid = tid, .time_ns = time_ns}};
}

template <class Body>
Record record_at(std::uint64_t time_ns, std::uint32_t tid, Body body) {
  return {nullptr, {tid, tid, 0, time_ns}, body};
}

/// Each as "time:period@ip".
std::string waits_from(const std::vector<Record>& records, std::uint64_t end_ns) {
  SwitchCosts costs;
  WaitTracker waits(kWaitEvent, costs);
  Outbox out;
  for (const Record& record : records) waits.consume(record, out);
  waits.slice(end_ns, 0, out);
  std::string text;
  for (const OwnedRecord& made : out) {
    const auto& sample = std::get<RawSample>(made.record.body);
    text += fmt::format("{}:{}@{} ", sample.time_ns, sample.period, sample.ip);
  }
  return text;
}

constexpr SwitchRecord kOut{.is_out = true};
constexpr SwitchRecord kIn{};

TEST(WaitTracker, ChargesAWaitToTheStackAtItsStart) {
  EXPECT_EQ(waits_from({sample_at(9, 7, kWaitEvent, 100), record_at(10, 7, kOut), record_at(50, 7, kIn),
                        sample_at(59, 7, kWaitEvent, 200), record_at(60, 7, kOut)},
                       90),
            "50:40@100 90:30@200 ");
}

TEST(WaitTracker, ReusesNoStackAndInventsNoTimeAfterALoss) {
  EXPECT_EQ(waits_from({sample_at(9, 7, kWaitEvent, 100), record_at(10, 7, kOut), record_at(60, 7, kOut)}, 90),
            "90:30@0 ");
  EXPECT_EQ(waits_from({record_at(10, 7, kOut), sample_at(30, 7)}, 90), "");
}

TEST(WaitTracker, GivesASleeperNoStackThatWasReadAfterItWoke) {
  SwitchCosts costs;
  WaitTracker waits(kWaitEvent, costs);
  Outbox out;
  for (const std::uint32_t tid : {7U, 8U}) waits.add_sleeper({.ip = 100, .tid = tid, .time_ns = 20}, 10);
  waits.consume(record_at(15, 7, kIn), out);
  waits.consume(record_at(25, 8, kIn), out);
  ASSERT_EQ(out.size(), 2U);
  EXPECT_EQ(std::get<RawSample>(out[0].record.body).ip, 0U);
  EXPECT_EQ(std::get<RawSample>(out[1].record.body).ip, 100U);
}

/// A thread leaves its CPU at 10, is woken at 50, and runs again at `in_ns`. Each wait as "time:period reason woken".
std::string woken_waits(SwitchRecord out_record, std::uint64_t in_ns) {
  SwitchCosts costs;
  WaitTracker waits(kWaitEvent, costs);
  Outbox out;
  waits.consume(record_at(10, 7, out_record), out);
  EXPECT_FALSE(waits.wake(8, 50, true));
  EXPECT_EQ(waits.wake(7, 50, true), !out_record.is_preemption);
  waits.advance(in_ns, out);
  waits.consume(record_at(in_ns, 7, kIn), out);
  std::string text;
  for (const OwnedRecord& made : out) {
    const auto& sample = std::get<RawSample>(made.record.body);
    text +=
        fmt::format("{}:{} {} {}; ", sample.time_ns, sample.period, name(sample.wait->reason), sample.wait->woken_ns);
  }
  return text;
}

TEST(WaitTracker, TellsAWokenThreadThatGetsNoCpuFromABlockedOne) {
  EXPECT_EQ(woken_waits(kOut, 60), "60:50 other 50; ");
  EXPECT_EQ(woken_waits(kOut, 900'050), "200050:200040 other 50; 900050:700000 runnable 0; ");
  EXPECT_EQ(woken_waits({.is_out = true, .is_preemption = true}, 900'050), "900050:900040 preempted 0; ");
}

TEST(WaitTracker, NeitherTheDeadNorTheIdleTaskWaits) {
  EXPECT_EQ(waits_from({record_at(5, 7, TaskRecord{.is_exit = true, .pid = 7, .tid = 7}), sample_at(9, 7, kWaitEvent),
                        record_at(10, 7, kOut), sample_at(11, 0, kWaitEvent), record_at(12, 0, kOut)},
                       90),
            "");
}

TEST(MapRecovery, EmptiesAProcessAtOnceAndRefillsItOnlyFromWhenProcWasRead) {
  const auto self = static_cast<std::uint32_t>(getpid());
  MapRecovery recovery(false);
  Outbox out;
  recovery.trust(self);
  recovery.observe(sample_at(10, self), out);
  EXPECT_TRUE(out.empty());

  recovery.begin_gap(20);
  recovery.observe(sample_at(30, self), out);
  recovery.observe(sample_at(40, self), out);
  ASSERT_EQ(out.size(), 1U);
  EXPECT_TRUE(std::get<TaskRecord>(out.front().record.body).is_synthesized);

  recovery.observe(sample_at(kernel_time_ns(), self), out);
  const Address own_code{reinterpret_cast<std::uintptr_t>(&waits_from)};
  EXPECT_TRUE(std::ranges::any_of(out, [&](const OwnedRecord& made) {
    const auto* mapping = std::get_if<MmapRecord>(&made.record.body);
    return mapping != nullptr && mapping->range.contains(own_code) && mapping->path.ends_with("/capture_tests");
  }));
}

TEST(MapRecovery, TrustsAnExecAfterTheGapAndItsChildrenButNotOneWithin) {
  MapRecovery recovery(false);
  Outbox out;
  recovery.begin_gap(20);
  recovery.observe(record_at(15, 7, CommRecord{7, 7, "early", true}), out);
  recovery.observe(record_at(25, 8, CommRecord{8, 8, "late", true}), out);
  recovery.observe(record_at(26, 8, TaskRecord{.pid = 9, .parent_pid = 8, .tid = 9}), out);
  for (const std::uint32_t pid : {7U, 8U, 9U}) recovery.observe(sample_at(30, pid), out);
  ASSERT_EQ(out.size(), 1U);
  EXPECT_EQ(out.front().record.origin.pid, 7U);
}

TEST(OverlapFilter, KeepsOneOfTwoDescriptorsForEachThread) {
  OverlapFilter filter;
  const Source inherited{.opening = 0, .id = 11};
  const Source own{.opening = 0, .id = 12};
  EXPECT_FALSE(filter.is_duplicate(inherited, sample_at(1, 7)));
  EXPECT_TRUE(filter.is_duplicate(own, sample_at(2, 7)));
  EXPECT_FALSE(filter.is_duplicate(inherited, sample_at(3, 7)));
  EXPECT_FALSE(filter.is_duplicate(own, sample_at(4, 8)));
  EXPECT_FALSE(filter.is_duplicate({.opening = 1, .id = 13}, sample_at(5, 7)));
}

TEST(Snapshot, ReadsMapsLinesWithAnyPath) {
  const auto file = parse_maps_line("7f00-7f80 r-xp 00002000 fe:01 42     /opt/my app/lib.so (deleted)");
  ASSERT_TRUE(file);
  EXPECT_EQ(file->path, "/opt/my app/lib.so (deleted)");
  EXPECT_TRUE(file->executable && file->offset.value == 0x2000 && file->device_major == 0xfe && file->inode == 42);
  EXPECT_EQ(parse_maps_line("1000-2000 rwxp 00000000 00:00 0")->path, "//anon");
  EXPECT_FALSE(parse_maps_line("1000 r-xp"));
}

TEST(Snapshot, DescribesTheKernelAndItsModulesAsPerfDoes) {
  const test::TempDir root;
  root.write("proc/kallsyms", "0000000000000000 A percpu\nffffffff81000000 T _stext\nffffffff81000000 T _text\n");
  root.write("proc/modules", "xfs 8192 1 - Live 0xffffffffc0200000 (E)\nloop 4096 0 - Live 0xffffffffc0100000\n");
  Outbox out;
  ASSERT_TRUE(snapshot_kernel(0, out, root.path()));
  std::string text;
  for (const OwnedRecord& made : out) {
    const auto& mapping = std::get<MmapRecord>(made.record.body);
    text += fmt::format("{} {:x}+{:x} ", mapping.path, mapping.range.start.value, mapping.range.size());
  }
  EXPECT_EQ(text,
            "[kernel.kallsyms]_text ffffffff81000000+3f100000 [loop] ffffffffc0100000+1000 "
            "[xfs] ffffffffc0200000+2000 ");

  root.write("proc/kallsyms", "0000000000000000 T _text\n");
  EXPECT_FALSE(snapshot_kernel(0, out, root.path()));
}

}  // namespace
}  // namespace regprof
