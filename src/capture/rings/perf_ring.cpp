#include "capture/rings/perf_ring.h"

#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "capture/events/kernel_access.h"
#include "perfdata/records/record_codec.h"

namespace regprof {

std::unique_ptr<PerfRing> PerfRing::map(int cpu, std::size_t bytes, std::size_t wakeup_bytes) {
  // The ring belongs to an idle event of our own, so that it outlives every task that writes to it.
  perf_event_attr attr = software_event(PERF_COUNT_SW_DUMMY);
  attr.watermark = 1;
  attr.wakeup_watermark = static_cast<std::uint32_t>(wakeup_bytes);
  FileDescriptor owner = open_perf_event(attr, {.id = getpid()}, cpu);
  if (const int error = errno; !owner) throw explain_refusal(error, {}, attr, {.id = 0});
  return map(std::move(owner), bytes);
}

std::unique_ptr<PerfRing> PerfRing::map(FileDescriptor owner, std::size_t bytes) {
  const std::size_t size = bytes + static_cast<std::size_t>(getpagesize());
  void* mapping = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, owner.get(), 0);
  if (mapping != MAP_FAILED) {
    return std::make_unique<PerfRing>(std::move(owner), std::span(static_cast<std::byte*>(mapping), size));
  }
  if (errno == EPERM || errno == ENOMEM) return nullptr;
  throw Error("cannot map a ring buffer: " + errno_text(errno), "Try another size with -m.");
}

PerfRing::PerfRing(FileDescriptor owner, std::span<std::byte> mapping)
    : owner_(std::move(owner)),
      mapping_(mapping),
      control_(reinterpret_cast<perf_event_mmap_page*>(mapping.data())),
      data_(mapping.subspan(static_cast<std::size_t>(getpagesize()))) {}

PerfRing::~PerfRing() { munmap(mapping_.data(), mapping_.size()); }

void PerfRing::connect(const FileDescriptor& event) const {
  if (ioctl(event.get(), PERF_EVENT_IOC_SET_OUTPUT, fd()) == 0) return;
  throw Error("cannot connect an event to its ring buffer: " + errno_text(errno), "Try another event with -e.");
}

void PerfRing::refresh() {
  previous_head_ = std::exchange(head_, __atomic_load_n(&control_->data_head, __ATOMIC_ACQUIRE));
}

Bytes PerfRing::front() {
  if (tail_ == head_) return {};
  // Records are multiples of eight bytes, so a header never wraps.
  const Bytes until_end = data_.subspan(tail_ & (size() - 1));
  const std::size_t record_size = record_header(until_end).size;
  if (record_size < sizeof(perf_event_header) || record_size % 8 != 0 || record_size > head_ - tail_) {
    throw Error("the kernel wrote a record of an impossible size", "Record with fewer fields, or with --capture bpf.");
  }
  if (record_size <= until_end.size()) return until_end.first(record_size);
  joined_.assign(until_end.begin(), until_end.end());
  const Bytes rest = data_.first(record_size - until_end.size());
  joined_.insert(joined_.end(), rest.begin(), rest.end());
  return joined_;
}

std::size_t PerfRing::release() {
  __atomic_store_n(&control_->data_tail, tail_, __ATOMIC_SEQ_CST);
  const std::uint64_t most_used = __atomic_load_n(&control_->data_head, __ATOMIC_SEQ_CST) - released_;
  released_ = tail_;
  return size() - std::min<std::uint64_t>(most_used, size());
}

}  // namespace regprof
