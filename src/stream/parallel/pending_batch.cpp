#include "stream/parallel/pending_batch.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/prefetch.h"

namespace regprof {
namespace {

/// It was last written on another core, and is about to be written here.
void prefetch_pending(std::span<const PendingRecord> records, std::size_t index) {
  constexpr std::size_t kCacheLineBytes = 64;
  if (index >= records.size()) return;
  const Bytes bytes = std::as_bytes(records.subspan(index, 1));
  for (std::size_t offset = 0; offset < bytes.size(); offset += kCacheLineBytes) {
#ifdef __x86_64__
    // Without a flag for a newer CPU, compilers fetch for reading, and the line must then be fetched again.
    asm volatile("prefetchw %0" : : "m"(bytes[offset]));
#else
    __builtin_prefetch(&bytes[offset], 1);
#endif
  }
}

/// What every walk reads first.
void prefetch_sample(const PendingRecord& pending) {
  constexpr std::size_t kTopBytes = 768;
  const auto* raw = std::get_if<RawSample>(&pending.record.body);
  if (raw == nullptr) return;
  prefetch(raw->callchain.bytes(), 0, kTopBytes);
  prefetch(raw->user_regs.values.bytes(), 0, kTopBytes);
  prefetch(raw->user_stack, 0, kTopBytes);
}

bool is_same_frame(const Frame& a, const Frame& b) {
  const auto fields = [](const Frame& frame) {
    const auto& [address, module, offset, mode, via, is_return_address, sp, script, code_name] = frame;
    return std::tie(address, module, offset, mode, via, is_return_address, sp, script, code_name);
  };
  return fields(a) == fields(b);
}

}  // namespace

PendingRecord& PendingBatch::add(const Record& record) {
  prefetch_pending(records_, size_ + 2);
  PendingRecord& pending = records_[size_++];
  pending.record = record;
  pending.stack = StackOutcome::unresolved;
  keeper_.keep(pending.record);
  if (const auto* raw = std::get_if<RawSample>(&record.body))
    stack_bytes_ += raw->user_stack.size() + raw->callchain.size() * sizeof(Frame);
  return pending;
}

void PendingBatch::resolve_stacks(StackResolver& resolver, Buffers& buffers) noexcept {
  const std::span records = std::span(records_).first(size_);
  buffers.last_stack.clear();
  for (std::size_t index = 0; index < records.size(); ++index) {
    prefetch_pending(records, index + 2);
    if (index + 1 < records.size()) prefetch_sample(records[index + 1]);
    PendingRecord& pending = records[index];
    // One reader must see all of a virtual machine's samples, to know what has changed in it.
    if (!pending.is_sample() || is_of_virtual_machine(*pending.sample.raw)) continue;
    try {
      resolve_stack(pending, resolver, buffers);
    } catch (...) {
      failure_ = std::current_exception();
      failed_at_ = index;
      return;
    }
  }
}

void PendingBatch::resolve_stack(PendingRecord& pending, StackResolver& resolver, Buffers& buffers) {
  std::vector<Frame>& stack = buffers.frames;
  pending.sample.frames.swap(stack);
  pending.stack = resolver.resolve(pending.sample, nullptr);
  pending.sample.frames.swap(stack);
  if (pending.stack == StackOutcome::unresolved) return;

  const auto own_end =
      std::mismatch(stack.rbegin(), stack.rend(), buffers.last_stack.rbegin(), buffers.last_stack.rend(), is_same_frame)
          .first.base();
  frames_.insert(frames_.end(), stack.begin(), own_end);
  pending.own_frames = static_cast<std::uint32_t>(own_end - stack.begin());
  pending.shared_frames = static_cast<std::uint32_t>(stack.end() - own_end);
  buffers.last_stack.swap(stack);
}

PendingRecord* PendingBatch::take(Buffers& buffers) {
  prefetch_pending(records_, taken_ + 2);
  if (taken_ == failed_at_) std::rethrow_exception(failure_);
  PendingRecord& pending = records_[taken_++];
  if (!pending.is_sample()) return &pending;

  if (pending.stack != StackOutcome::unresolved) {
    const std::span own = std::span(frames_).subspan(taken_frames_, pending.own_frames);
    taken_frames_ += own.size();
    prefetch(std::as_bytes(std::span(frames_).subspan(taken_frames_)), 0, 1024);
    buffers.frames.assign(own.begin(), own.end());
    buffers.frames.insert(buffers.frames.end(), buffers.last_stack.end() - pending.shared_frames,
                          buffers.last_stack.end());
    // Later stages may change the sample's.
    buffers.last_stack = buffers.frames;
  }
  borrower_ = &pending.sample;
  borrower_->frames.swap(buffers.frames);
  borrower_->locations.swap(buffers.locations);
  return &pending;
}

void PendingBatch::put_back(Buffers& buffers) {
  if (borrower_ == nullptr) return;
  borrower_->frames.swap(buffers.frames);
  std::exchange(borrower_, nullptr)->locations.swap(buffers.locations);
}

void PendingBatch::clear() {
  keeper_.clear();
  frames_.clear();
  size_ = stack_bytes_ = taken_ = taken_frames_ = 0;
}

}  // namespace regprof
