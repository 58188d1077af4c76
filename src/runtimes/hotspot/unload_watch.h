#pragma once

// When a class is unloaded, the next one that is loaded takes its memory, and a class of the same shape has each method
// at the very same address. Nothing in a frame tells the two apart. So regprof follows the VM's count of unloaded
// classes, the one that jstat shows: while that stands still, an address means one method.

#include "runtimes/hotspot/layout.h"

namespace regprof::hotspot {

class UnloadWatch {
 public:
  /// Both outlive the watch.
  UnloadWatch(const Layout& layout, const TargetMemory& memory) : layout_(layout), memory_(memory) {}

  /// Reads the count now.
  void look();
  /// False with -XX:-UsePerfData, and in the VM's first milliseconds.
  [[nodiscard]] bool has_count() const { return counter_.has_value(); }
  [[nodiscard]] std::uint64_t looked_ns() const { return looked_ns_; }
  /// No class was unloaded between this time and `looked_ns`.
  [[nodiscard]] std::uint64_t quiet_since_ns() const { return quiet_since_ns_; }

 private:
  void find_counter();

  const Layout& layout_;
  const TargetMemory& memory_;
  std::optional<Address> counter_;
  /// How much of the VM's list of counters has been searched.
  std::uint32_t searched_bytes_ = 0;
  std::uint64_t count_ = 0;
  std::uint64_t looked_ns_ = 0;
  std::uint64_t quiet_since_ns_ = 0;
};

}  // namespace regprof::hotspot
