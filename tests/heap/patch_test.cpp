#include <csignal>

#include "base/text/text.h"
#include "heap/heap_recording.h"
#include "support/machine.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::Not;

class PatchedHeap : public HeapRecording {
 protected:
  void SetUp() override { REQUIRE_X86_MACHINE(); }

  static std::string operators(Arguments flags) {
    flags.insert(flags.end(), {"-O2", "-g", "-std=c++17"});
    return compile("tests/programs/heap/operators.cpp", flags, "g++");
  }

  /// The numbers are those in the source.
  void expect_operators(bool has_jemalloc) {
    HeapByFunction bytes = by_function(script_samples(recording()));
    EXPECT_EQ(bytes["with_operators"].allocated, 100 + 200 + 512 + 800 + 1600);
    EXPECT_EQ(bytes["with_operators"].unfreed, 1600);
    EXPECT_EQ(bytes["after_exception"].unfreed, 3200);
    EXPECT_EQ(bytes["with_mallocx"].allocated, has_jemalloc ? 4570 : 0);
    EXPECT_EQ(bytes["with_mallocx"].unfreed, has_jemalloc ? 70 : 0);
  }

  /// Returns once it records.
  std::unique_ptr<Subprocess> attach(const Subprocess& target, const std::string& rate) {
    auto recorder = std::make_unique<Subprocess>(
        Arguments{regprof_path(), "record", "-o", recording(), "--heap=" + rate, "-p", std::to_string(target.pid())});
    EXPECT_TRUE(recorder->wait_for_output("recording "));
    return recorder;
  }
};

TEST_F(PatchedHeap, OperatorsOverTheCLibraryNeedNoPatch) {
  record({"--heap=1", operators({})});
  expect_operators(false);
}

TEST_F(PatchedHeap, OfAStaticProgramHasEveryByte) {
  for (const char* kind : {"-static", "-static-pie"}) {
    EXPECT_THAT(record({"--heap=1", scenes({kind}), "basics"}), Not(HasSubstr("warning")));
    expect_basics();
  }
  record({"--heap=1", operators({"-static"})});
  expect_operators(false);
}

TEST_F(PatchedHeap, OfAStaticMuslProgramHasEveryByte) {
  REQUIRE_PROGRAM("musl-gcc");
  EXPECT_THAT(record({"--heap=1", scenes({"-static"}, "musl-gcc"), "basics", "map"}), Not(HasSubstr("warning")));
  HeapByFunction bytes = by_function(script_samples(recording()));
  EXPECT_EQ(bytes["hold"].allocated, 1'000'000);
  EXPECT_EQ(bytes["hold"].unfreed, 0);
  EXPECT_EQ(bytes["align"].unfreed, 333);
  EXPECT_EQ(by_function(script_samples(recording()), {"mapped", "peak-mapped", "still-mapped"})["map"].unfreed,
            5 << 20);
}

TEST_F(PatchedHeap, OfAStrippedStaticProgramIsSaidToBeMissing) {
  EXPECT_THAT(record({"--heap", scenes({"-static", "-s"}), "basics"}), HasSubstr("its symbols name no malloc"));
}

TEST_F(PatchedHeap, HasAllOfJemallocsAndTcmallocsEntries) {
  for (const std::string library : {"libjemalloc.so.2", "libtcmalloc_minimal.so.4"}) {
    SCOPED_TRACE(library);
    const std::string preload = "LD_PRELOAD=$LD_PRELOAD:" + library + " exec \"$0\" \"$@\"";
    EXPECT_THAT(record({"--heap=1", "sh", "-c", preload, operators({})}), Not(HasSubstr("warning")));
    expect_operators(library.starts_with("libje"));
    record({"--heap=1", "sh", "-c", preload, scenes(), "basics"});
    expect_basics();
  }
}

TEST_F(PatchedHeap, HasAnAllocatorThatIsLinkedIntoItsProgram) {
  const std::string program =
      operators({"-Wl,--whole-archive", "-l:libjemalloc_pic.a", "-Wl,--no-whole-archive", "-pthread"});
  EXPECT_THAT(record({"--heap=1", program}), Not(HasSubstr("warning")));
  expect_operators(true);
}

TEST_F(PatchedHeap, OfARunningProcessHasWhatItAllocatesFromThenOn) {
  REQUIRE_ROOT();
  Subprocess target({scenes(), "leak", "pause", "basics"});
  ASSERT_TRUE(target.wait_for_output("ready"));
  const std::unique_ptr<Subprocess> recorder = attach(target, "1");
  kill(target.pid(), SIGUSR1);
  EXPECT_EQ(target.wait().status, 0);
  EXPECT_EQ(recorder->wait().status, 0);
  expect_basics();
}

TEST_F(PatchedHeap, ABusyProcessIsLeftAsItWasAndOutlivesAKilledRecorder) {
  REQUIRE_ROOT();
  Subprocess target({scenes(), "code", "threads", "pause", "code", "pause", "basics"});
  ASSERT_TRUE(target.wait_for_output("ready"));
  std::unique_ptr<Subprocess> recorder = attach(target, "64M");
  kill(recorder->pid(), SIGTERM);
  recorder->wait();
  kill(target.pid(), SIGUSR1);
  ASSERT_TRUE(target.wait_for_output("again"));

  recorder = attach(target, "64M");
  kill(recorder->pid(), SIGKILL);
  recorder->wait();
  recorder = attach(target, "64M");
  kill(target.pid(), SIGUSR1);
  const RunResult result = target.wait();
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(recorder->wait().status, 0);
  const std::vector<std::string_view> lines = split(result.out, '\n');
  ASSERT_GE(lines.size(), 3);
  EXPECT_EQ(lines[2], lines[0]);
}

}  // namespace
}  // namespace regprof::test
