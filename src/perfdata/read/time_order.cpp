#include "perfdata/read/time_order.h"

#include <algorithm>

#include "base/prefetch.h"
#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

namespace regprof {

bool TimeOrder::comes_later(const Run& first, const Run& second) {
  return first.time_ns != second.time_ns ? first.time_ns > second.time_ns : first.sequence > second.sequence;
}

void TimeOrder::put_in_heap(Run& run) {
  if (run.bytes.empty()) return;
  heap_.push_back(std::exchange(run, {}));
  std::push_heap(heap_.begin(), heap_.end(), comes_later);
}

void TimeOrder::push(Bytes record, const BlockPool::Block& owner, std::uint64_t time_ns, bool has_own_time) {
  waiting_bytes_ += record.size();
  // `pop` gives a record without a timestamp the time of the one before it, so it can extend a run only if that is its
  // time.
  const bool is_in_order = has_own_time ? time_ns >= growing_last_time_ns_ : time_ns == growing_last_time_ns_;
  const bool is_adjacent = growing_.bytes.data() + growing_.bytes.size() == record.data() && growing_.owner == owner;
  growing_last_time_ns_ = time_ns;
  if (is_in_order && is_adjacent) {
    growing_.bytes = {growing_.bytes.data(), growing_.bytes.size() + record.size()};
    return;
  }
  put_in_heap(growing_);
  growing_ = {time_ns, next_sequence_++, record, owner};
}

std::uint64_t TimeOrder::oldest_time() const {
  std::uint64_t oldest = heap_.empty() ? UINT64_MAX : heap_.front().time_ns;
  if (!growing_.bytes.empty()) oldest = std::min(oldest, growing_.time_ns);
  if (!draining_.bytes.empty()) oldest = std::min(oldest, draining_.time_ns);
  return oldest;
}

Bytes TimeOrder::pop() {
  put_in_heap(growing_);
  if (draining_.bytes.empty() || (!heap_.empty() && comes_later(draining_, heap_.front()))) {
    put_in_heap(draining_);
    std::pop_heap(heap_.begin(), heap_.end(), comes_later);
    draining_ = std::move(heap_.back());
    heap_.pop_back();
  }
  // The sizes were checked once, but a mapped file can be rewritten under us.
  const auto first_record = [this] {
    const Bytes bytes = draining_.bytes;
    const std::size_t size = bytes.size() < sizeof(perf_event_header) ? 0 : record_header(bytes, order_).size;
    if (size < sizeof(perf_event_header) || size > bytes.size()) {
      throw Error("it changed while it was being read", "Read a copy of it.");
    }
    return bytes.first(size);
  };
  const Bytes record = first_record();
  draining_.bytes = draining_.bytes.subspan(record.size());
  waiting_bytes_ -= record.size();
  if (!draining_.bytes.empty()) {
    const Bytes following = first_record();
    // While the caller works on `record`, prefetch the next record's start (registers and top of stack), its last
    // fields, and the header after it.
    prefetch(following, 0, prefetched_bytes_);
    prefetch(draining_.bytes, following.size() - sizeof(perf_event_header), 128);
    const Event* event = events_.owner_of(following);
    if (event != nullptr) draining_.time_ns = events_.time_of(following, *event).value_or(draining_.time_ns);
  }
  return record;
}

}  // namespace regprof
