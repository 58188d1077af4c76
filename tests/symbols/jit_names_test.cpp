#include <fcntl.h>
#include <sys/stat.h>

#include <csignal>
#include <ctime>
#include <fstream>

#include "base/byte_writer.h"
#include "support/machine.h"
#include "symbols/naming_fixture.h"

namespace regprof::test {
namespace {

/// Above the kernel's largest pid.
constexpr std::uint32_t kRecordedPid = 5'000'000;

std::uint64_t sample_clock_ns() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return static_cast<std::uint64_t>(now.tv_sec * 1'000'000'000 + now.tv_nsec);
}

/// After tools/perf/Documentation/jitdump-specification.txt in the kernel's source.
struct JitDumpWriter {
  explicit JitDumpWriter(std::endian order) : out(bytes, order) {
    for (const std::uint32_t field : {0x4A695444U, 1U, 40U, 62U, 0U, kRecordedPid}) out.u32(field);
    out.zeros(16);
  }
  void record(std::uint32_t type, std::uint64_t time, std::initializer_list<std::uint64_t> fields,
              std::string_view tail) {
    out.u32(type);
    out.u32(static_cast<std::uint32_t>(24 + 8 * fields.size() + tail.size()));
    out.u64(time);
    out.zeros(8);
    for (const std::uint64_t field : fields) out.u64(field);
    out.bytes(bytes_of(tail));
  }
  void load(std::uint64_t time, std::uint64_t address, std::uint64_t index, const std::string& name) {
    record(0, time, {address, address, 16, index}, name + '\0' + std::string(16, '\x90'));
  }

  ByteBuffer bytes;
  ByteWriter out;
};

std::string_view jit_label(NamingSession& names, std::uint64_t address, FrameOwner owner) {
  return names.locate({{address}, &names.modules().module_for({.path = "//anon"}), {address}}, owner).label;
}

class JitFiles : public NamingTest {
 protected:
  void TearDown() override { unlink(live_map.c_str()); }

  void write_recorded_map(std::string_view text) {
    session.options.sysroot = folder.path();
    folder.write(fmt::format("tmp/perf-{}.map", kRecordedPid), text);
  }
  std::uint32_t start(const Arguments& command, const RunOptions& options = {}) {
    EXPECT_TRUE(child.emplace(command, options).wait_for_output("ready"));
    live_map = fmt::format("/tmp/perf-{}.map", child->pid());
    unlink(live_map.c_str());
    session.options.live = true;
    return static_cast<std::uint32_t>(child->pid());
  }
  std::uint32_t start_idle(const RunOptions& options = {}) {
    return start({"sh", "-c", "echo ready; exec sleep 600"}, options);
  }
  void append(std::string_view text) const { std::ofstream(live_map, std::ios::app) << text; }
  void map_code(std::uint32_t pid) { session.symbolizer().observe({.body = MmapRecord{.pid = pid, .path = "//anon"}}); }
  void heartbeat() { session.symbolizer().observe({.body = Heartbeat{}}); }

  std::optional<Subprocess> child;
  std::string live_map;
};

TEST_F(JitFiles, APerfMapReadsAsPeopleSaveIt) {
  write_recorded_map(
      "\xEF\xBB\xBF"
      "1000 10 JS:*first app.js:1\r\n\r\nnonsense\r\n0x0000000000002000 0X1000000 void é.second(int)");
  EXPECT_EQ(jit_label(session, 0x100f, {kRecordedPid}), "JS:*first app.js:1");
  EXPECT_EQ(jit_label(session, 0x1010, {kRecordedPid}), "[anon]");
  EXPECT_EQ(jit_label(session, 0x1001fff, {kRecordedPid}), "void é.second(int)");
  EXPECT_EQ(jit_label(session, 0x100f, {kRecordedPid + 1}), "[anon]");
}

TEST_F(JitFiles, AnAddressReusedWithoutTimesGetsTheLastNameAndAWarning) {
  write_recorded_map("1000 10 old\n1000 10 new\n");
  EXPECT_EQ(jit_label(session, 0x1000, {kRecordedPid}), "new");
  EXPECT_TRUE(mentions(session.messages.text, "several names for one address")) << session.messages.text;
}

TEST_F(JitFiles, AJitdumpNamesEachUseOfAnAddressAlsoOnceStored) {
  for (const std::endian order : {std::endian::little, std::endian::big}) {
    JitDumpWriter dump(order);
    dump.load(100, 0x1000, 1, "first");
    dump.record(2, 150, {0}, "lines, which are skipped");
    dump.record(1, 200, {0x3000, 0x1000, 0x3000, 16, 1}, "");
    dump.load(300, 0x1000, 2, "second");
    dump.load(400, 0x1000, 3, "cut short");
    const std::string path = folder.write("jit-7.dump", text_of(dump.bytes).substr(0, dump.bytes.size() - 5));

    NamingSession first;
    const Record mapping{.body = MmapRecord{.pid = kRecordedPid, .path = path}};
    first.symbolizer().observe(mapping);
    first.collector().observe(mapping);
    for (const std::uint64_t address : {0x1008U, 0x3008U})
      first.collector().add({.address = {address}}, {kRecordedPid});
    NamingSession later;
    later.info.stored_names = first.collector().take();
    for (NamingSession* names : {&first, &later}) {
      EXPECT_EQ(jit_label(*names, 0x1008, {kRecordedPid, 299}), "first");
      EXPECT_EQ(jit_label(*names, 0x1008, {kRecordedPid, 300}), "second");
      EXPECT_EQ(jit_label(*names, 0x1008, {kRecordedPid, 500}), "second");
      EXPECT_EQ(jit_label(*names, 0x3008, {kRecordedPid, 250}), "first");
    }
  }
}

TEST_F(JitFiles, ALiveMapGetsItsTimesFromBeingWatched) {
  const std::uint32_t pid = start_idle();
  append("1000 10 old\n2000 10 half a li");
  map_code(pid);
  const std::uint64_t early = sample_clock_ns();
  heartbeat();
  append("ne\n1000 10 new\n");
  heartbeat();
  EXPECT_EQ(jit_label(session, 0x1000, {pid, early}), "old");
  EXPECT_EQ(jit_label(session, 0x1000, {pid, sample_clock_ns()}), "new");
  EXPECT_EQ(jit_label(session, 0x2000, {pid, early}), "half a line");

  std::ofstream(live_map) << "3000 10 written anew, and longer than all that was there before\n";
  heartbeat();
  EXPECT_TRUE(jit_label(session, 0x3000, {pid, sample_clock_ns()}).starts_with("written anew"));
}

TEST_F(JitFiles, AReusedPidInheritsNoNames) {
  const std::uint32_t pid = start_idle();
  append("1000 10 first_owner\n");
  map_code(pid);
  child.reset();
  unlink(live_map.c_str());
  const std::uint64_t reuse = sample_clock_ns();
  session.symbolizer().observe({.origin = {.time_ns = reuse}, .body = TaskRecord{.pid = pid, .tid = pid}});
  EXPECT_EQ(jit_label(session, 0x1000, {pid, reuse - 1}), "first_owner");
  EXPECT_EQ(jit_label(session, 0x1000, {pid, reuse}), "[anon]");
}

TEST_F(JitFiles, AMapOlderThanItsProcessIsIgnored) {
  const std::uint32_t pid = start_idle();
  append("1000 10 stale\n");
  shell(folder, "touch -d yesterday " + live_map);
  EXPECT_EQ(jit_label(session, 0x1000, {pid}), "[anon]");
}

TEST_F(JitFiles, RootTakesAMapOnlyFromTheProcessesOwner) {
  REQUIRE_ROOT();
  const std::uint32_t pid = start_idle({.unprivileged = true});
  append("1000 10 function\n");
  ASSERT_EQ(chown(live_map.c_str(), 12345, 12345), 0);
  EXPECT_EQ(jit_label(session, 0x1000, {pid}), "[anon]");
  EXPECT_TRUE(mentions(session.messages.text, "belongs to user 12345")) << session.messages.text;
  shell(folder, "chown nobody " + live_map);
  heartbeat();
  EXPECT_EQ(jit_label(session, 0x1000, {pid}), "function");
}

TEST_F(JitFiles, AMapThatIsAFifoIsNotWaitedFor) {
  const std::uint32_t pid = start_idle();
  ASSERT_EQ(mkfifo(live_map.c_str(), 0600), 0);
  EXPECT_EQ(jit_label(session, 0x1000, {pid}), "[anon]");
}

TEST_F(JitFiles, AMapWrittenAtExitInOtherNamespacesIsFound) {
  REQUIRE_NAMESPACES();
  const std::string script =
      "mount -t tmpfs none /tmp; trap 'echo 1000 10 inside > /tmp/perf-$$.map; exit' TERM; "
      "echo ready; sleep 600 & wait";
  const std::uint32_t parent = start({"unshare", "-mpf", "sh", "-c", script});
  const auto pid = static_cast<std::uint32_t>(std::stoul(output_of({"pgrep", "-P", std::to_string(parent)})));
  map_code(pid);
  kill(static_cast<pid_t>(pid), SIGTERM);
  child->wait();
  heartbeat();
  EXPECT_EQ(jit_label(session, 0x1000, {pid}), "inside");
}

}  // namespace
}  // namespace regprof::test
