#pragma once

#include <exception>
#include <vector>

#include "stream/parallel/record_keeper.h"
#include "stream/stack_resolver.h"

namespace regprof {

/// A record that was read ahead of its use.
struct PendingRecord {
  Record record;
  /// Of a mapping of code.
  const Module* module = nullptr;
  /// The rest is for a sample.
  StackOutcome stack = StackOutcome::unresolved;
  /// Its stack is this many frames of its own, and then the outermost of the stack before it.
  std::uint32_t own_frames = 0;
  std::uint32_t shared_frames = 0;
  Sample sample;

  [[nodiscard]] bool is_sample() const { return std::holds_alternative<RawSample>(record.body); }
};

/// Consecutive records, whose stacks one thread resolves. Only one thread at a time has it.
///
/// Memory that passes between cores costs more than unwinding a known frame does. So each thread works in buffers of
/// its own, and the batch holds only the frames in which a stack differs from the one before it.
class PendingBatch {
 public:
  /// Enough to make the hand-over's cost small, and few enough to stay in the CPU's cache.
  static constexpr std::size_t kMostRecords = 128;

  /// One thread's. They are lent to the sample that it works on.
  struct Buffers {
    std::vector<Frame> frames;
    std::vector<const Location*> locations;
    std::vector<Frame> last_stack;
  };

  /// See RecordKeeper.
  explicit PendingBatch(Bytes lasting) : keeper_(lasting), records_(kMostRecords) {}

  /// Copies the record in.
  PendingRecord& add(const Record& record);
  void keep(std::string_view& text) { keeper_.keep(text); }
  [[nodiscard]] bool is_full() const { return size_ == kMostRecords || stack_bytes_ >= kMostStackBytes; }

  /// An exception is saved for `take`.
  void resolve_stacks(StackResolver& resolver, Buffers& buffers) noexcept;

  /// The next record. There is one, and the one before it has been put back.
  [[nodiscard]] PendingRecord* take(Buffers& buffers);
  void put_back(Buffers& buffers);
  [[nodiscard]] bool is_taken() const { return taken_ == size_; }
  void clear();

 private:
  static constexpr std::size_t kMostStackBytes = std::size_t{2} << 20;

  void resolve_stack(PendingRecord& pending, StackResolver& resolver, Buffers& buffers);

  RecordKeeper keeper_;
  /// The first `size_` are in use.
  std::vector<PendingRecord> records_;
  /// Each sample's own, in turn.
  std::vector<Frame> frames_;
  std::size_t size_ = 0;
  std::size_t stack_bytes_ = 0;
  std::size_t taken_ = 0;
  std::size_t taken_frames_ = 0;
  /// The sample that has the taker's buffers.
  Sample* borrower_ = nullptr;
  std::size_t failed_at_ = SIZE_MAX;
  std::exception_ptr failure_;
};

}  // namespace regprof
