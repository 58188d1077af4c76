#include <gmock/gmock.h>

#include "base/text/text.h"
#include "capture/labels/process_labeller.h"

namespace regprof::test {
namespace {

TEST(ProcessFacts, ACgroupsPathNamesItsUnitAndItsContainer) {
  const std::string id = "4f1c9a2b7d3e" + std::string(52, 'a');
  struct Case {
    std::string path, unit, container;
  };
  for (const Case& each :
       std::vector<Case>{{"/", "", ""},
                         {"/system.slice/nginx.service", "nginx.service", ""},
                         {"/system.slice/systemd-udevd.service/udev", "systemd-udevd.service", ""},
                         {"/user.slice/user-1000.slice/user@1000.service/app.slice/dbus.service", "dbus.service", ""},
                         {"/docker/" + id, "", "4f1c9a2b7d3e"},
                         {"/system.slice/docker-" + id + ".scope", "docker-" + id + ".scope", "4f1c9a2b7d3e"},
                         {"/kubepods/burstable/pod0d1e2f3a-1111-2222-3333-444455556666/" + id, "", "4f1c9a2b7d3e"},
                         {"/kubepods.slice/cri-containerd-" + id + ".scope/a.service", "a.service", "4f1c9a2b7d3e"},
                         {"/machine.slice/libpod-conmon-" + id + ".scope", "libpod-conmon-" + id + ".scope", ""},
                         {"/lxc.payload.web/system.slice/cron.service", "cron.service", "web"},
                         {"/machine.slice/systemd-nspawn@db.service/payload", "systemd-nspawn@db.service", "db"}}) {
    EXPECT_EQ(unit_of_cgroup(each.path), each.unit) << each.path;
    EXPECT_EQ(container_of_cgroup(each.path), each.container) << each.path;
  }
}

TEST(ProcessFacts, TheCgroupComesFromAHierarchyThatIsInUse) {
  EXPECT_EQ(cgroup_in("0::/a:b.service\n"), "/a:b.service");
  EXPECT_EQ(cgroup_in("0::/gone (deleted)\n"), "/gone");
  EXPECT_EQ(cgroup_in("4:memory:/m\n3:cpu,cpuacct:/c\n1:name=systemd:/s.service\n0::/\n"), "/s.service");
  EXPECT_EQ(cgroup_in("3:cpuset:/x\n2:cpu:/\n0::/\n"), "/");
  EXPECT_EQ(cgroup_in(""), "");
}

TEST(ProcessFacts, ALongCommandLineKeepsBothEndsAndWholeCharacters) {
  using namespace std::string_literals;
  EXPECT_EQ(command_line_in("nginx: worker process   \0\0\0"s), "nginx: worker process");
  std::string arguments = "cc1\0-I"s;
  while (arguments.size() < 100'000) arguments += "é";
  const std::string line = command_line_in(arguments + "\0main.c\0"s);
  EXPECT_LE(line.size(), kMostCommandLineBytes);
  EXPECT_THAT(
      line, testing::AllOf(testing::StartsWith("cc1 -Ié"), testing::HasSubstr("é … é"), testing::EndsWith("é main.c")));
}

/// Plays both threads of a session, on a /proc that the test dictates.
class LabelledProcesses : public testing::Test {
 protected:
  static constexpr FactChoice kBoth{.command_line = true, .cgroup = true};

  Record drained(const decltype(Record::body)& body) {
    const Record record{.origin = {.time_ns = ++now_ns}, .body = body};
    execs.observe(record);
    execs.read_new_programs();
    return record;
  }
  Record drained_exec(std::uint32_t pid, std::string_view name) { return drained(CommRecord{pid, pid, name, true}); }
  Record drained_fork(std::uint32_t pid, std::uint32_t parent) {
    return drained(TaskRecord{.pid = pid, .parent_pid = parent, .tid = pid, .parent_tid = parent});
  }
  void consume(const Record& record) { EXPECT_EQ(labeller.observe(record), nullptr); }

  /// The keys and values that are stated before a sample, with "|" between them.
  std::string sample(std::uint32_t pid, std::optional<std::uint64_t> time_ns = {}) {
    const Record* stated =
        labeller.observe({&event, {.time_ns = time_ns.value_or(++now_ns)}, RawSample{.pid = pid, .tid = pid}});
    return stated == nullptr ? "" : join(split(std::get<CommRecord>(stated->body).process_labels, '\0'), "|");
  }

  std::uint64_t now_ns = 10'000'000'000;
  std::map<std::uint32_t, ProcessFacts> proc;
  std::size_t reads = 0;
  Event event;
  ExecWatch execs{kBoth, [this](std::uint32_t pid, FactChoice) {
                    ++reads;
                    return proc.contains(pid) ? proc[pid] : ProcessFacts{.has_ended = true};
                  }};
  ProcessLabeller labeller{execs, kBoth};
};

TEST_F(LabelledProcesses, AProgramThatIsGoneByItsFirstSampleHasWhatWasReadAtItsExec) {
  proc[7] = {};
  const Record exec = drained_exec(7, "cc1plus");
  proc[7] = {"cc1plus a.cpp", "/ci.service"};
  drained(MmapRecord{.pid = 7});
  proc.clear();
  consume(exec);
  EXPECT_EQ(sample(7), "cgroup|/ci.service|cmdline|cc1plus a.cpp|unit|ci.service");
}

TEST_F(LabelledProcesses, OneThatWasNeverReadHasItsNameAndNotItsParentsArguments) {
  proc[1] = {"make", "/b"};
  consume(drained_fork(7, 1));
  EXPECT_EQ(sample(7), "cgroup|/b|cmdline|make");
  consume(drained_exec(7, "true"));
  EXPECT_EQ(sample(7), "cgroup|/b|cmdline|[true]");
}

TEST_F(LabelledProcesses, ALateSampleDoesNotGetTheArgumentsOfALaterProgram) {
  proc[7] = {"sh job"};
  consume(drained_exec(7, "sh"));
  const std::uint64_t in_shell_ns = ++now_ns;
  proc[7] = {"gzip log"};
  const Record later = drained_exec(7, "gzip");
  EXPECT_EQ(sample(7, in_shell_ns), "cmdline|sh job");
  consume(later);
  EXPECT_EQ(sample(7), "cmdline|gzip log");
}

TEST_F(LabelledProcesses, AReusedIdStartsAfresh) {
  proc = {{1, {"init"}}, {7, {"old"}}};
  EXPECT_EQ(sample(7), "cmdline|old");
  proc.erase(7);
  consume(drained_fork(7, 1));
  EXPECT_EQ(sample(7), "cmdline|init");
}

TEST_F(LabelledProcesses, ANewTitleIsStatedOnceAndProcIsReadAboutOnceASecond) {
  proc[7] = {"postgres -D data"};
  std::vector<std::string> statements;
  for (int millisecond = 0; millisecond < 20'000; ++millisecond) {
    if (millisecond == 10'000) proc[7] = {"postgres: checkpointer"};
    if (const std::string stated = sample(7, now_ns += 1'000'000); !stated.empty()) statements.push_back(stated);
  }
  EXPECT_THAT(statements, testing::ElementsAre("cmdline|postgres -D data", "cmdline|postgres: checkpointer"));
  EXPECT_LT(reads, 30U);
}

}  // namespace
}  // namespace regprof::test
