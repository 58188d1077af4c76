#pragma once

#include "capture/rings/batch.h"

namespace regprof {

/// Puts together what the BPF program writes to one ring, for the sample that follows it there.
///
/// A uprobe's program runs with interrupts on, so a timer's or another thread's messages and sample can come in the
/// middle of a call's. What has come of the call's until then is set aside.
class StackJoiner {
 public:
  /// Stands for the bytes of a page that could not be read. No code is at such an address, so no frame comes of it.
  static constexpr std::byte kUnreadable{0xff};

  /// `message` is a sample of the program's output event.
  void take(const RawSample& message);
  /// Null if what came last is not this sample's. Valid until the next call.
  [[nodiscard]] const UserState* state_for(const RawSample& sample);
  /// The same for a call's sample.
  [[nodiscard]] const UserState* state_for_call(const RawSample& sample);

  /// All the stack bytes that have come.
  [[nodiscard]] std::uint64_t received_bytes() const { return received_bytes_; }

 private:
  struct Region {
    std::uint64_t start = 0;
    ByteBuffer bytes;
    std::uint32_t record_tag = 0;

    void add(std::uint64_t address, Bytes page);
  };
  /// The messages of one run of the program.
  struct Copy {
    bool has_head = false;
    /// The ids of the samples that have had this state, and their ip.
    std::vector<std::uint64_t> served_ids;
    std::uint64_t served_ip = 0;
    std::uint32_t tid = 0;
    std::uint64_t time_ns = 0;
    ByteBuffer registers;
    CopyCost cost;
    Region stack;
    /// The first `region_count` are in use, and the others keep their memory for later.
    std::vector<Region> regions;
    std::size_t region_count = 0;

    Region& begin_region(std::uint64_t start);
  };

  void set_aside_if_unfinished();
  /// False if nothing of that thread was set aside.
  bool resume(std::uint32_t tid);

  Copy copy_;
  /// At most one for each thread, the oldest first.
  std::vector<Copy> interrupted_;
  std::vector<MemoryRegion> views_;
  UserState state_;
  std::uint64_t received_bytes_ = 0;
};

}  // namespace regprof
