#pragma once

#include <optional>
#include <vector>

#include "capture/events/channel.h"
#include "model/time_account.h"
#include "perfdata/records/record.h"

namespace regprof {

/// See RawSample::periods.
struct CopyCost {
  std::uint64_t periods = 1;
  std::uint64_t copy_ns = 0;
};

/// A task's user state, as the BPF program sent it.
struct UserState {
  /// Every slot, by its number.
  Bytes registers;
  Bytes stack;
  std::span<const MemoryRegion> memory;
  CopyCost cost;
};

/// Records on their way from the thread that empties the rings to the one that uses them.
class Batch {
 public:
  /// `bytes` is a whole record, and `decoded` has views into it. Of a stack dump, only the live bytes are copied, and
  /// of any stack at most `most_stack_bytes`. `state` is null unless BPF took the stack.
  void add(const Source& source, Bytes bytes, const Record& decoded, const UserState* state,
           std::size_t most_stack_bytes);
  /// Puts the records in time order. None is then earlier than `not_before_ns`.
  void sort(std::uint64_t not_before_ns);
  void clear();
  void note_sample_gap(std::uint64_t start_ns, std::uint64_t end_ns);

  /// Compresses the records, which cannot be read until `unpack`. Successive calls have nearly the same registers and
  /// stack, so a backlog of them shrinks many times over.
  void pack();
  void unpack();

  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] std::size_t bytes() const { return bytes_.size() + entries_.size() * sizeof(Entry) + packed_bytes(); }
  [[nodiscard]] std::uint64_t time_ns(std::size_t index) const { return entries_[index].time_ns; }
  [[nodiscard]] const Source& source(std::size_t index) const { return entries_[index].source; }
  /// The record as it is delivered, with views into the batch. It is valid until the next call.
  void decode(std::size_t index, Record& record);

  /// Everything up to this time is in this batch or an earlier one.
  std::uint64_t horizon_ns = 0;
  /// Losses that no record in the batch reports.
  std::uint64_t lost_samples = 0;
  std::uint64_t lost_tracking = 0;
  /// If its end is not zero, tracking records may be missing between these times.
  std::uint64_t gap_start_ns = 0;
  std::uint64_t gap_end_ns = 0;
  /// The times between which samples may be missing.
  std::vector<Range<std::uint64_t>> sample_gaps;
  /// EventSet::may_overlap, when the batch was filled.
  bool may_overlap = false;
  /// The UsageMeter's, if it was read at the horizon.
  std::optional<TimeAccount> usage;
  /// Whether the events have moved from the command's cgroup to its tasks.
  bool has_left_cgroup = false;

 private:
  struct Extent {
    std::size_t offset = 0;
    std::size_t size = 0;
  };
  struct Region {
    Address start;
    Extent bytes;
    std::uint32_t record_tag;
  };
  struct Entry {
    std::uint64_t time_ns = 0;
    Source source;
    Extent record;
    Extent registers;
    /// Whether the stack is kept beside the record, and not in it.
    bool has_stack = false;
    Extent stack;
    /// In `regions_`.
    Extent regions;
    std::uint64_t stack_capacity = 0;
    CopyCost cost;
  };

  struct Packed {
    ByteBuffer bytes;
    ByteBuffer entries;
    ByteBuffer regions;
  };

  [[nodiscard]] std::size_t packed_bytes() const {
    return packed_ ? packed_->bytes.size() + packed_->entries.size() + packed_->regions.size() : 0;
  }
  Extent append(Bytes bytes);
  Extent append_without_dump(Bytes bytes, const RawSample& sample);
  /// Leaves out what passes `most_bytes`, but never a small region.
  Extent append_regions(std::span<const MemoryRegion> regions, std::size_t most_bytes);
  Extent append_slots(Bytes slots, std::uint64_t mask);
  [[nodiscard]] Bytes view(Extent extent) const { return Bytes(bytes_).subspan(extent.offset, extent.size); }

  ByteBuffer bytes_;
  std::vector<Entry> entries_;
  std::vector<Region> regions_;
  std::optional<Packed> packed_;
  std::vector<MemoryRegion> decoded_regions_;
};

}  // namespace regprof
