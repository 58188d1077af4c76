#pragma once

#include <sys/types.h>

#include <atomic>
#include <functional>
#include <string>
#include <thread>

#include "capture/heap/library/protocol.h"

namespace regprof {

/// The recorder's hold on the memory that it shares with the heap library. The target can write all of it.
class SharedRing {
 public:
  /// Throws Error.
  SharedRing();
  SharedRing(const SharedRing&) = delete;
  SharedRing& operator=(const SharedRing&) = delete;
  ~SharedRing();

  [[nodiscard]] heap_ring& memory() const { return *memory_; }
  [[nodiscard]] int id() const { return id_; }
  /// "NAME=value", by which a preloaded library finds it.
  [[nodiscard]] std::string variable() const;
  /// Lets this user's processes attach it, besides those of ours.
  void share_with(uid_t user) const;

  /// From now on the library writes. `on_doorbell` is called, on another thread, when it wants the lanes read.
  void open(std::function<void()> on_doorbell);
  /// The library then writes no more, and the lanes' memory is given back.
  void close();

 private:
  void answer_doorbell(const std::function<void()>& on_doorbell);
  void free_lanes_of_dead_writers();

  int id_ = -1;
  std::uint64_t token_ = 0;
  heap_ring* memory_ = nullptr;
  std::atomic<bool> is_closing_ = false;
  std::thread thread_;
};

}  // namespace regprof
