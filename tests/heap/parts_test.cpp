#include <gmock/gmock.h>
#include <sys/mman.h>

#include <cmath>

#include "capture/heap/heap_events.h"
#include "capture/heap/heap_survey.h"
#include "capture/heap/lane_reader.h"
#include "capture/heap/mapped_ranges.h"
#include "capture/heap/patch/x86_detour.h"
#include "capture/heap/shared_ring.h"
#include "regprof/error.h"
#include "support/machine.h"

namespace regprof::test {
namespace {

using testing::ElementsAre;

TEST(HeapWeight, TimesTheChanceOfASampleIsTheSize) {
  for (const double size : {1.0, 24.0, 4096.0, 524288.0, 3e6, 1e12}) {
    const auto weight = static_cast<double>(sampled_block_weight(static_cast<std::uint64_t>(size), 524288));
    EXPECT_NEAR(weight * (1 - std::exp(-size / 524288)) / size, 1, 1e-5) << size;
  }
  EXPECT_EQ(sampled_block_weight(3, 1), 3);
}

TEST(HeapMappings, AreCutWhereTheyAreUnmapped) {
  using Part = MappedRanges::Part;
  MappedRanges ranges;
  ranges.add(100, 100, 1);
  ranges.add(300, 50, 2);
  EXPECT_THAT(ranges.remove(200, 100), ElementsAre());
  EXPECT_THAT(ranges.remove(120, 10), ElementsAre(Part{1, 10}));
  EXPECT_THAT(ranges.remove(110, 200), ElementsAre(Part{1, 10}, Part{1, 70}, Part{2, 10}));
  EXPECT_THAT(ranges.remove(0, UINT64_MAX), ElementsAre(Part{1, 10}, Part{2, 40}));
}

TEST(HeapProcesses, AreKnownUntilTheirLastThreadEndsHoweverLateThatIsRead) {
  // No process has this pid, as none has that of one which ended while the recorder was behind.
  constexpr std::uint32_t kPid = 5'000'000;
  Diagnostics diagnostics;
  HeapSurvey survey(diagnostics);
  const auto task = [&](bool is_exit, std::uint32_t tid, std::uint64_t seconds) {
    survey.observe({.origin = {.time_ns = seconds * 1'000'000'000},
                    .body = TaskRecord{.is_exit = is_exit, .pid = kPid, .tid = tid}});
  };
  task(false, kPid, 1), task(false, kPid + 1, 2), task(true, kPid, 3), task(false, kPid + 2, 9),
      task(true, kPid + 2, 10);
  EXPECT_NE(survey.find(kPid), nullptr);
  task(true, kPid + 1, 11);
  EXPECT_EQ(survey.find(kPid), nullptr);
}

class HeapLanes : public testing::Test {
 protected:
  void publish(std::size_t lane, heap_message message, std::uint64_t bytes = sizeof(heap_message)) {
    heap_ring& ring = shared_.memory();
    std::memcpy(&ring.bytes[lane][ring.lanes[lane].head], &message, sizeof message);
    ring.lanes[lane].head += bytes;
    ring.lanes_used = HEAP_LANES;
  }
  void publish_release(std::size_t lane, std::uint64_t time_ns) {
    publish(lane, {.size = sizeof(heap_message), .kind = HEAP_RELEASE, .time_ns = time_ns});
  }
  std::vector<std::uint64_t> times_until(std::uint64_t time_ns) {
    std::vector<std::uint64_t> times;
    while (const HeapMessage* message = reader_.take_until(time_ns)) times.push_back(message->head.time_ns);
    return times;
  }

  SharedRing shared_;
  LaneReader reader_{shared_.memory()};
};

TEST_F(HeapLanes, AreMergedInTimeOrder) {
  publish_release(3, 10), publish_release(3, 40), publish_release(0, 20), publish_release(0, 30);
  EXPECT_THAT(times_until(30), ElementsAre(10, 20, 30));
  EXPECT_THAT(times_until(50), ElementsAre(40));
  EXPECT_EQ(shared_.memory().lanes[3].tail, 2 * sizeof(heap_message));
}

TEST_F(HeapLanes, DamageInOneIsSkippedAndCounted) {
  publish(0, {.size = 1 << 30, .kind = HEAP_RELEASE});
  publish(1, {.size = sizeof(heap_message), .kind = HEAP_ALLOCATION});
  publish(2, {.size = 0, .kind = HEAP_PADDING});
  publish_release(3, 10);
  EXPECT_THAT(times_until(30), ElementsAre(10));
  EXPECT_EQ(reader_.damage_count(), 3);
  publish_release(0, 20);
  EXPECT_THAT(times_until(30), ElementsAre(20));
}

/// Patches a function of one argument in this process, with a hook that adds 100 to what the real one returns.
class X86Detour : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_X86_MACHINE(); }
  void TearDown() override { munmap(page_, 4096); }

  long call_patched(std::string_view code, long argument) {
    constexpr std::string_view kHook = "\x41\xff\x13\x48\x83\xc0\x64\xc3";  // call [r11]; add rax, 100; ret
    std::memset(page_, 0xcc, 4096);
    code.copy(page_, code.size());
    kHook.copy(page_ + 512, kHook.size());
    const Address start{reinterpret_cast<std::uintptr_t>(page_)};
    const Bytes live = std::as_bytes(std::span(page_, 64));
    const Detour detour = make_x86_detour({start, live.first(code.size()), live, start + 1024, start + 512});
    EXPECT_LE(detour.stub.size(), kDetourBytes);
    std::memcpy(page_ + 1024, detour.stub.data(), detour.stub.size());
    std::memcpy(page_, detour.jump.data(), detour.jump.size());
    return call(argument);
  }

 private:
  // The sanitizer would look for a signature before the function.
  __attribute__((no_sanitize("undefined"))) long call(long argument) {
    return reinterpret_cast<long (*)(long)>(page_)(argument);
  }

  char* page_ =
      static_cast<char*>(mmap(nullptr, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
};

TEST_F(X86Detour, MovesBranchesAndRelativeAddresses) {
  using std::literals::operator""sv;
  // test rdi, rdi; je +6; mov eax, 1; ret; mov eax, 2; ret
  constexpr auto kBranch = "\x48\x85\xff\x74\x06\xb8\x01\0\0\0\xc3\xb8\x02\0\0\0\xc3"sv;
  EXPECT_EQ(call_patched(kBranch, 5), 101);
  EXPECT_EQ(call_patched(kBranch, 0), 102);
  // mov eax, [rip + 1]; ret; 7
  EXPECT_EQ(call_patched("\x8b\x05\x01\0\0\0\xc3\x07\0\0\0"sv, 0), 107);
  // push rax; call +4; inc eax; pop rcx; ret; mov eax, edi; ret
  EXPECT_EQ(call_patched("\x50\xe8\x04\0\0\0\xff\xc0\x59\xc3\x89\xf8\xc3"sv, 3), 104);
  // mov eax, edi; ret, with padding after it
  EXPECT_EQ(call_patched("\x89\xf8\xc3"sv, 9), 109);
}

TEST_F(X86Detour, RefusesALoopIntoItsJump) {
  // xor eax, eax; inc eax; dec edi; jnz -6; ret
  EXPECT_THROW(call_patched("\x31\xc0\xff\xc0\xff\xcf\x75\xfa\xc3", 3), Error);
}

}  // namespace
}  // namespace regprof::test
