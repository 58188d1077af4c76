#pragma once

// Pairs the ends of calls with their entries.
//
// A call is known by the place of its return address: its sp, or in Go its goroutine and its depth in that one's stack.
// An exit ends the call that has its place and its return address, so recursion needs no counting, and a call that an
// exception or a longjmp has passed is simply never ended. A thread that is seen above a call's place has probably left
// the call. It may only have switched stacks, though, so the call is kept until another takes its place.

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>

#include <queue>

#include "capture/calls/returns/probe_hit.h"
#include "capture/session/owned_record.h"

namespace regprof {

/// It must see all in time order. A call's sample goes to the outbox when the call is over, with that time.
class CallMatcher {
 public:
  static constexpr std::size_t kMostOpenCalls = 1 << 18;

  /// `sample` was taken at the entry.
  void enter(const ProbeHit& hit, const Record& sample, Outbox& out);
  /// For any other probe.
  void exit(const ProbeHit& hit, Outbox& out);
  /// Any sample tells how deep its thread is.
  void see_thread(std::uint32_t pid, std::uint32_t tid, std::uint64_t sp, std::uint64_t time_ns);
  /// The recorder has kept the thread stopped from its last jump or hold until now. Its calls then count as begun that
  /// much later.
  void note_hold(std::uint32_t tid, std::uint64_t time_ns);
  /// Hits may be missing between these times. It must be told before it sees a hit that is later than `span.start`.
  void note_loss(Range<std::uint64_t> span) { losses_.emplace(span.start, span.end); }

  void end_thread(std::uint32_t pid, std::uint32_t tid, std::uint64_t time_ns, Outbox& out);
  /// At an exec.
  void end_process(std::uint32_t pid, std::uint64_t time_ns, Outbox& out);
  void end_recording(std::uint64_t time_ns, Outbox& out);

  [[nodiscard]] bool is_empty() const { return calls_.empty(); }
  [[nodiscard]] bool is_in_call(std::uint32_t pid, std::uint64_t goroutine) const;

 private:
  struct Key {
    std::uint32_t pid = 0;
    std::uint64_t goroutine = 0;
    /// Higher is nearer to the stack's root. It is zero for a goroutine whose stack's top is not known.
    std::uint64_t place = 0;
    std::uint32_t function = 0;
    /// Several calls share a place after a function has tail-called itself.
    std::uint64_t serial = 0;

    auto operator<=>(const Key&) const = default;
  };
  struct Call {
    ProbeHit entry;
    OwnedRecord sample;
    std::size_t held_bytes = 0;
    /// When its thread was first seen outside it, or zero.
    std::uint64_t left_ns = 0;
    bool has_jumped = false;
    std::uint64_t stopped_ns = 0;
    bool is_restarting = false;
    /// Of the last return of a call inside it, whose repeat must not end this one.
    std::optional<std::uint64_t> inner_return_hash{};
  };
  using Calls = absl::btree_map<Key, std::unique_ptr<Call>>;
  /// A pid, and a goroutine or else a tid.
  using Flow = std::pair<std::uint32_t, std::uint64_t>;

  [[nodiscard]] static Key last_key_at(const ProbeHit& hit);
  [[nodiscard]] static Flow flow_of(const ProbeHit& hit) {
    return {hit.pid, hit.goroutine != 0 ? hit.goroutine : hit.tid};
  }
  /// The newest call at `key`'s place that is older than it, or the end.
  [[nodiscard]] Calls::iterator call_before(const Key& key);
  [[nodiscard]] Calls::iterator call_left_by(const ProbeHit& exit, Outbox& out);
  /// False if the hit only continues a call.
  bool make_room_for(const ProbeHit& entry, Outbox& out);
  void note_last_hit(const ProbeHit& hit);
  void mark_left_below(Flow flow, std::uint64_t place, std::uint64_t time_ns);
  void end_by_return(Calls::iterator call, const ProbeHit& exit, Outbox& out);
  /// Returns the next call.
  Calls::iterator abandon(Calls::iterator call, CallEnd end, std::uint64_t time_ns, Outbox& out);
  Calls::iterator deliver(Calls::iterator call, TimedCall timed, std::uint64_t time_ns, Outbox& out);

  Calls calls_;
  /// The calls that each flow is taken to be in, the outermost first.
  absl::flat_hash_map<Flow, absl::InlinedVector<Key, 2>> nests_;
  /// By tid, for the threads whose last hit was a jump.
  absl::flat_hash_map<std::uint32_t, ProbeHit> last_jumps_;
  std::uint64_t serial_ = 0;
  std::size_t held_bytes_ = 0;
  /// Those that have not begun, the earliest first, and the last end of the others.
  using Loss = std::pair<std::uint64_t, std::uint64_t>;
  std::priority_queue<Loss, std::vector<Loss>, std::greater<>> losses_;
  std::uint64_t lost_until_ns_ = 0;
};

}  // namespace regprof
