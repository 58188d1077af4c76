// The decoder against the running kernel. A page fault is the event, since the test decides where and when it falls.

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "abi/perf_slots.h"
#include "base/text/quantity.h"
#include "perfdata/recordings.h"
#include "perfdata/records/attr_codec.h"
#include "perfdata/records/counter_reads.h"
#include "perfdata/records/perf_abi.h"
#include "perfdata/records/record_codec.h"

namespace regprof::test {
namespace {

FileDescriptor open_own_event(perf_event_attr attr) {
  return FileDescriptor(static_cast<int>(syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

Event page_fault_event() {
  Event event;
  perf_event_attr& attr = event.attr;
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_SOFTWARE;
  attr.config = PERF_COUNT_SW_PAGE_FAULTS;
  attr.sample_period = 1;
  attr.disabled = attr.exclude_kernel = attr.exclude_callchain_kernel = attr.use_clockid = attr.sample_id_all = 1;
  attr.clockid = CLOCK_MONOTONIC;
  return event;
}

struct FaultCapture {
  std::uint64_t id = 0;
  std::uint64_t address = 0;
  std::uint64_t frame = 0;
  ByteBuffer ring;
};

/// Touches a new page while the event counts.
[[gnu::noinline, gnu::no_sanitize_address, gnu::no_sanitize_thread]] void fault_once(int fd, char* page,
                                                                                     FaultCapture& capture) {
  capture.frame = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0));
  ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
  *static_cast<volatile char*>(page) = 1;
  ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
}

FaultCapture capture_fault(int fd) {
  const auto page_bytes = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
  void* const ring = mmap(nullptr, 17 * page_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  void* const page = mmap(nullptr, page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (ring == MAP_FAILED || page == MAP_FAILED) return {};
  FaultCapture capture{.address = reinterpret_cast<std::uint64_t>(page) + 123};
  ioctl(fd, PERF_EVENT_IOC_ID, &capture.id);
  fault_once(fd, static_cast<char*>(page) + 123, capture);
  const std::byte* const data = static_cast<std::byte*>(ring) + page_bytes;
  capture.ring.assign(data, data + static_cast<perf_event_mmap_page*>(ring)->data_head);
  munmap(ring, 17 * page_bytes);
  munmap(page, page_bytes);
  return capture;
}

Event event_with_every_field(Abi abi) {
  Event event = page_fault_event();
  event.attr.read_format = PERF_FORMAT_GROUP | PERF_FORMAT_ID | PERF_FORMAT_TOTAL_TIME_ENABLED;
  for (std::uint64_t field = 1; field <= kKnownSampleFields; field <<= 1) {
    perf_event_attr trial = event.attr;
    trial.sample_type |= field;
    if (field == PERF_SAMPLE_REGS_USER) trial.sample_regs_user = granted_slots(abi);
    if (field == PERF_SAMPLE_REGS_INTR) trial.sample_regs_intr = granted_slots(abi) & ~std::uint64_t{0b1010};
    if (field == PERF_SAMPLE_STACK_USER) trial.sample_stack_user = 512;
    if (open_own_event(trial)) event.attr = trial;
  }
  return event;
}

RawSample sample_at_address(const FaultCapture& capture, const Event& event) {
  for (Bytes rest = capture.ring; !rest.empty(); rest = rest.subspan(record_header(rest).size)) {
    const Record record = decode_record(rest.first(record_header(rest).size), event);
    const auto* sample = std::get_if<RawSample>(&record.body);
    if (sample != nullptr && sample->data_address == capture.address) return *sample;
  }
  return {};
}

TEST(LiveFields, EveryFieldThatThisKernelGrantsHasItsKnownValue) {
  const std::optional<Abi> abi = running_kernel_abi();
  if (!open_own_event(page_fault_event().attr)) GTEST_SKIP() << "perf_event_open is refused here";
  ASSERT_TRUE(abi);
  const Event event = event_with_every_field(*abi);
  const FileDescriptor fd = open_own_event(event.attr);
  const std::uint64_t start_ns = monotonic_ns();
  const FaultCapture capture = capture_fault(fd.get());
  const RawSample sample = sample_at_address(capture, event);
  ASSERT_EQ(sample.fields, event.attr.sample_type);
  EXPECT_FALSE(sample.malformed);
  EXPECT_TRUE(sample.tail.empty());

  EXPECT_EQ(sample.id, capture.id);
  EXPECT_EQ(sample.stream_id, capture.id);
  EXPECT_LT(sample.ip - reinterpret_cast<std::uint64_t>(&fault_once), 1024U);
  EXPECT_EQ(sample.pid, static_cast<std::uint32_t>(getpid()));
  EXPECT_EQ(sample.tid, static_cast<std::uint32_t>(gettid()));
  EXPECT_TRUE(start_ns <= sample.time_ns && sample.time_ns <= monotonic_ns());
  EXPECT_EQ(sample.period, 1U);
  const CounterReads reads(sample.counter_reads, event.attr.read_format);
  ASSERT_EQ(reads.size(), 1U);
  EXPECT_EQ(reads[0].id, capture.id);
  EXPECT_EQ(sample.callchain[0], PERF_CONTEXT_USER);
  EXPECT_EQ(sample.callchain[1], sample.ip);

  const RegisterSet user = registers_from_slots(*abi, *abi, sample.user_regs.mask, sample.user_regs.values);
  EXPECT_EQ(user.pc(), sample.ip);
  EXPECT_EQ(user.get(user.info().frame_pointer), capture.frame);
  EXPECT_EQ(sample.user_stack.size(), 512U);
  EXPECT_EQ(sample.weight, 0U);
  EXPECT_EQ(sample.data_source & 0x1f, std::uint64_t{PERF_MEM_OP_NA});
  if (sample.has(PERF_SAMPLE_REGS_INTR)) {
    const RegisterSet intr = registers_from_slots(*abi, *abi, sample.intr_regs.mask, sample.intr_regs.values);
    EXPECT_EQ(intr.pc(), sample.ip);
    EXPECT_EQ(intr.sp(), user.sp());
  }
  // The data's page is not there yet, and the code's is.
  EXPECT_EQ(sample.data_page_size, 0U);
  if (sample.has(PERF_SAMPLE_CODE_PAGE_SIZE)) {
    EXPECT_TRUE(sample.code_page_size >= 4096 && std::has_single_bit(sample.code_page_size)) << sample.code_page_size;
  }
}

/// By the kernel's own headers of the records, whose type 22 is PERF_RECORD_CALLCHAIN_DEFERRED.
bool has_deferred_callchain(Bytes ring) {
  for (perf_event_header header{}; !ring.empty(); ring = ring.subspan(header.size)) {
    std::memcpy(&header, ring.data(), sizeof header);
    if (header.type == 22) return true;
  }
  return false;
}

TEST(LiveFields, TheKernelsDeferredCallchainIsJoined) {
  RecordingInfo info;
  Event& event = info.events.emplace_back(page_fault_event());
  event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN;
  ByteBuffer attr;
  ByteWriter out(attr);
  encode_attr(event.attr, out);
  constexpr std::uint64_t kDeferCallchainAndOutput = std::uint64_t{3} << 38;
  out.overwrite(kAttrFlagsOffset, load<std::uint64_t>(&attr[kAttrFlagsOffset]) | kDeferCallchainAndOutput);
  const FileDescriptor fd = open_own_event(decode_attr(attr, std::endian::native));
  if (!fd) GTEST_SKIP() << "this kernel defers no callchains";
  const FaultCapture capture = capture_fault(fd.get());
  if (!has_deferred_callchain(capture.ring)) GTEST_SKIP() << "this kernel defers no callchains";
  const std::string header = write_recording(info, {.compress = false, .pipe_mode = true}, [](RecordingWriter&) {});
  const Reading reading = read_bytes(header + std::string(text_of(capture.ring)));
  ASSERT_FALSE(reading.samples.empty());
  for (const SampleCopy& sample : reading.samples) {
    ASSERT_GE(sample.callchain.size(), 2U);
    EXPECT_EQ(sample.callchain[0], PERF_CONTEXT_USER);
    EXPECT_EQ(sample.callchain[1], sample.ip);
  }
}

}  // namespace
}  // namespace regprof::test
