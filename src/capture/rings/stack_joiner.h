#pragma once

#include "capture/rings/batch.h"

namespace regprof {

/// Puts together what the BPF program writes to one ring, for the sample that follows it there.
class StackJoiner {
 public:
  /// Stands for the bytes of a page that could not be read. No code is at such an address, so no frame comes of it.
  static constexpr std::byte kUnreadable{0xff};

  /// `message` is a sample of the program's output event.
  void take(const RawSample& message);
  /// Null if what came last is not this sample's. Valid until the next call.
  [[nodiscard]] const UserState* state_for(const RawSample& sample);

  /// All the stack bytes that have come.
  [[nodiscard]] std::uint64_t received_bytes() const { return received_bytes_; }

 private:
  struct Region {
    std::uint64_t start = 0;
    ByteBuffer bytes;
    std::uint32_t record_tag = 0;

    void add(std::uint64_t address, Bytes page);
  };

  Region& begin_region(std::uint64_t start);

  bool has_head_ = false;
  /// The ids of the samples that have had this state, and their ip.
  std::vector<std::uint64_t> served_ids_;
  std::uint64_t served_ip_ = 0;
  std::uint32_t tid_ = 0;
  std::uint64_t time_ns_ = 0;
  ByteBuffer registers_;
  CopyCost cost_;
  Region stack_;
  /// The first `region_count_` are in use, and the others keep their memory for later.
  std::vector<Region> regions_;
  std::size_t region_count_ = 0;
  std::vector<MemoryRegion> views_;
  UserState state_;
  std::uint64_t received_bytes_ = 0;
};

}  // namespace regprof
