#include "process/process_table.h"

#include <gmock/gmock.h>

#include "perfdata/header/recording_info.h"

namespace regprof {
namespace {

class ProcessTableTest : public testing::Test {
 protected:
  void map(std::uint32_t pid, std::uint64_t start, std::uint64_t end, std::string_view path) {
    table.apply(
        {.body = MmapRecord{.pid = pid, .tid = pid, .range = {{start}, {end}}, .offset = {0x1000}, .path = path}});
  }
  void fork(std::uint32_t parent, std::uint32_t pid, std::uint32_t tid) {
    table.apply({.body = TaskRecord{false, pid, parent, tid, parent}});
  }
  void exit(std::uint32_t pid, std::uint32_t tid) { table.apply({.body = TaskRecord{true, pid, pid, tid, tid}}); }
  void exec(std::uint32_t pid, std::string_view name) { table.apply({.body = CommRecord{pid, pid, name, true}}); }
  void churn_threads(std::uint32_t pid) {
    for (std::uint32_t tid = 10'000; tid < 12'000; ++tid) {
      fork(pid, pid, tid);
      exit(pid, tid);
    }
  }

  static std::string path_in(const ProcessTable& processes, std::uint32_t pid, std::uint64_t address) {
    const Mapping* mapping = processes.process(pid).space->find({address});
    return mapping != nullptr ? mapping->module->path() : "";
  }
  [[nodiscard]] std::string path_at(std::uint32_t pid, std::uint64_t address) const {
    return path_in(table, pid, address);
  }

  RecordingInfo info;
  Diagnostics diagnostics;
  ModuleStore modules{{}, info, diagnostics};
  ProcessTable table{modules};
};

TEST_F(ProcessTableTest, AMappingSplitsTheOneThatItCovers) {
  map(1, 0x10000, 0x40000, "/old");
  map(1, 0x20000, 0x30000, "/new");
  EXPECT_EQ(path_at(1, 0x1ffff), "/old");
  EXPECT_EQ(path_at(1, 0x20000), "/new");
  EXPECT_EQ(path_at(1, 0x40000), "");
  EXPECT_EQ(table.process(1).space->find({0x30010})->offset_of({0x30010}).value, 0x21010U);
}

TEST_F(ProcessTableTest, AChildHasItsParentsMappingsUntilItCallsExec) {
  exec(1, "sh");
  map(1, 0x10000, 0x20000, "/sh");
  fork(1, 2, 2);
  map(1, 0x30000, 0x40000, "/later");
  EXPECT_EQ(path_at(2, 0x10000), "/sh");
  EXPECT_EQ(path_at(2, 0x30000), "");
  EXPECT_EQ(table.thread_name(2, 2), "sh");
  exec(2, "app");
  EXPECT_EQ(path_at(2, 0x10000), "");
  EXPECT_EQ(path_at(1, 0x10000), "/sh");
}

TEST_F(ProcessTableTest, AReusedPidStartsAfresh) {
  map(1, 0x10000, 0x20000, "/parent");
  map(2, 0x30000, 0x40000, "/first");
  exit(2, 2);
  fork(1, 2, 2);
  churn_threads(1);
  EXPECT_EQ(path_at(2, 0x30000), "");
  EXPECT_EQ(path_at(2, 0x10000), "/parent");
}

TEST_F(ProcessTableTest, AProcessOutlivesItsLeaderAndIsThenForgotten) {
  map(2, 0x10000, 0x20000, "/app");
  fork(2, 2, 3);
  exit(2, 2);
  churn_threads(1);
  EXPECT_EQ(path_at(2, 0x10000), "/app");
  exit(2, 3);
  EXPECT_EQ(path_at(2, 0x10000), "/app") << "samples trail the exit";
  churn_threads(1);
  EXPECT_EQ(path_at(2, 0x10000), "");
}

TEST_F(ProcessTableTest, AKernelModulesOffsetsCountFromItsStart) {
  constexpr Address kStart{0xffffffffc0002000};
  table.apply({.body = MmapRecord{
                   .pid = kKernelPid, .range = {kStart, kStart + 0x1000}, .path = "[nf_nat]", .mode = Mode::kernel}});
  ASSERT_NE(table.kernel()->find(kStart), nullptr);
  EXPECT_EQ(table.kernel()->find(kStart)->offset_of(kStart + 0x110).value, 0x110U);
}

TEST_F(ProcessTableTest, ItsDescriptionSaysWhereTheKernelLies) {
  constexpr Address kText{0xffffffff81000000};
  std::string path = "[kernel.kallsyms]_text";
  table.apply({.body = MmapRecord{.pid = kKernelPid,
                                  .range = {kText, {UINT64_MAX}},
                                  .offset = {kText.value},
                                  .path = path,
                                  .mode = Mode::kernel}});
  path.assign(path.size(), '?');
  std::vector<std::pair<std::string, std::uint64_t>> anchors;
  table.describe([&](const Record& record, const Module*) {
    const auto& mapping = std::get<MmapRecord>(record.body);
    anchors.emplace_back(mapping.path, mapping.offset.value);
  });
  EXPECT_THAT(anchors, testing::ElementsAre(testing::Pair("[kernel.kallsyms]_text", kText.value)));
}

TEST_F(ProcessTableTest, ItsDescriptionRebuildsWhatStillRuns) {
  exec(1, "app");
  map(1, 0x10000, 0x20000, "/app");
  fork(1, 2, 2);
  exit(2, 2);
  ProcessTable copy(modules);
  table.describe([&](const Record& record, const Module*) { copy.apply(record); });
  EXPECT_EQ(path_in(copy, 1, 0x10000), "/app");
  EXPECT_EQ(copy.thread_name(1, 1), "app");
  EXPECT_EQ(path_in(copy, 2, 0x10000), "");
}

}  // namespace
}  // namespace regprof
