#pragma once

#include <linux/perf_event.h>

#include <memory>

#include "base/os/file.h"

namespace regprof {

/// One CPU's buffer, to which any number of events write. One thread reads it.
class PerfRing {
 public:
  /// `bytes` is a power of two of pages. `fd()` becomes readable whenever `wakeup_bytes` more have been written.
  /// Null if that much memory cannot be locked; any other failure throws Error.
  [[nodiscard]] static std::unique_ptr<PerfRing> map(int cpu, std::size_t bytes, std::size_t wakeup_bytes);
  /// The same for an event that has the ring to itself.
  [[nodiscard]] static std::unique_ptr<PerfRing> map(FileDescriptor owner, std::size_t bytes);
  PerfRing(FileDescriptor owner, std::span<std::byte> mapping);
  PerfRing(const PerfRing&) = delete;
  PerfRing& operator=(const PerfRing&) = delete;
  ~PerfRing();

  [[nodiscard]] int fd() const { return owner_.get(); }
  [[nodiscard]] std::size_t size() const { return data_.size(); }
  /// Makes an event on the same CPU write here.
  void connect(const FileDescriptor& event) const;

  /// Takes note of what the kernel has written so far. `front` goes no further.
  void refresh();
  /// The oldest record, valid until the next call. Empty if there is none.
  [[nodiscard]] Bytes front();
  /// Whether the oldest record was there at the `refresh` before the last one.
  [[nodiscard]] bool is_front_left_over() const { return tail_ < previous_head_; }
  void pop(Bytes record) { tail_ += record.size(); }
  /// Since the last `release`.
  [[nodiscard]] std::size_t popped_bytes() const { return tail_ - released_; }
  /// Gives the space of the popped records back. Returns the least room that the kernel has had since the last call.
  std::size_t release();

 private:
  FileDescriptor owner_;
  std::span<std::byte> mapping_;
  perf_event_mmap_page* control_;
  Bytes data_;
  std::uint64_t head_ = 0;
  std::uint64_t previous_head_ = 0;
  std::uint64_t tail_ = 0;
  std::uint64_t released_ = 0;
  /// Holds a record that wraps around the ring's end.
  ByteBuffer joined_;
};

}  // namespace regprof
