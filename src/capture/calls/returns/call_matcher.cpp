#include "capture/calls/returns/call_matcher.h"

#include <algorithm>

#include "capture/events/event_layout.h"
#include "model/time_account.h"
#include "unwind/code/code.h"

namespace regprof {
namespace {

/// Each call of a recursion holds the stack of all its callers. Past this, a call keeps only its immediate caller.
constexpr std::size_t kMostHeldStackBytes = std::size_t{128} << 20;
/// How many of a goroutine's calls are looked at for one exit, where their depths are not known.
constexpr int kMostGuessedCalls = 64;

bool may_return_alike(const ProbeHit& one, const ProbeHit& other) {
  return one.return_address == other.return_address || one.return_address == 0 || other.return_address == 0;
}

bool lacks_depth(const ProbeHit& hit) { return hit.goroutine != 0 && hit.stack_top == 0; }

std::uint64_t typed_result(const ProbeTag& entry, const ProbeHit& exit) {
  const unsigned bits = 8U * (entry.result_bytes != 0 ? entry.result_bytes : exit.register_bytes);
  if (entry.result_type == ResultType::signed_integer) return unwind::sign_extend(exit.result, bits);
  return entry.result_type == ResultType::none ? 0 : exit.result & (UINT64_MAX >> (64 - bits));
}

}  // namespace

CallMatcher::Key CallMatcher::last_key_at(const ProbeHit& hit) {
  return {hit.pid, hit.goroutine, lacks_depth(hit) ? 0 : hit.sp - hit.stack_top, hit.tag.function, UINT64_MAX};
}

CallMatcher::Calls::iterator CallMatcher::call_before(const Key& key) {
  auto call = calls_.lower_bound(key);
  if (call == calls_.begin()) return calls_.end();
  Key found = (--call)->first;
  found.serial = key.serial;
  return found == key ? call : calls_.end();
}

void CallMatcher::enter(const ProbeHit& hit, const Record& sample, Outbox& out) {
  Key key = last_key_at(hit);
  mark_left_below(flow_of(hit), key.place, hit.time_ns);
  note_last_hit(hit);
  if (!make_room_for(hit, out)) return;

  Record kept = sample;
  auto& raw = std::get<RawSample>(kept.body);
  if (held_bytes_ > kMostHeldStackBytes) {
    raw.user_stack = raw.user_stack.first(std::min<std::size_t>(raw.user_stack.size(), kLeastCallStackBytes));
    raw.user_stack_capacity = raw.user_stack.size();
    raw.memory = {};
  }
  std::size_t bytes = raw.user_stack.size();
  for (const MemoryRegion& region : raw.memory) bytes += region.bytes.size();
  held_bytes_ += bytes;
  key.serial = ++serial_;
  const bool has_jumped = hit.tag.point == ProbePoint::entry_and_jump;
  const auto call =
      calls_.emplace(key, std::make_unique<Call>(Call{hit, OwnedRecord(kept), bytes, 0, has_jumped})).first;
  if (hit.tag.point == ProbePoint::entry_and_return) return end_by_return(call, hit, out);
  if (calls_.size() > kMostOpenCalls) {
    abandon(call, CallEnd::not_seen, hit.time_ns, out);
  } else if (!lacks_depth(hit)) {
    nests_[flow_of(hit)].push_back(key);
  }
}

bool CallMatcher::make_room_for(const ProbeHit& entry, Outbox& out) {
  const Key key = last_key_at(entry);
  for (auto earlier = call_before(key); earlier != calls_.end(); earlier = call_before(key)) {
    Call& call = *earlier->second;
    if (call.entry.sp != entry.sp && lacks_depth(entry)) break;
    const bool is_repeat = std::exchange(call.entry.registers_hash, entry.registers_hash) == entry.registers_hash;
    if (lacks_depth(entry) && is_repeat && !call.is_restarting && may_return_alike(call.entry, entry)) return false;
    // Go starts a function again after it has made room on the stack. In C it is a loop or a tail call.
    if (std::exchange(call.is_restarting, false) && may_return_alike(call.entry, entry)) return !entry.tag.is_go;
    abandon(earlier, CallEnd::never_returned, entry.time_ns, out);
  }
  return true;
}

CallMatcher::Calls::iterator CallMatcher::call_left_by(const ProbeHit& exit, Outbox& out) {
  const Key last = last_key_at(exit);
  auto call = call_before(last);
  if (!lacks_depth(exit))
    return call != calls_.end() && may_return_alike(call->second->entry, exit) ? call : calls_.end();

  if (call != calls_.end() && call->second->inner_return_hash == exit.registers_hash) return calls_.end();
  // The call with this sp, or if the stack has moved, the newest with this return address.
  std::optional<Key> best;
  for (int step = 0; step < kMostGuessedCalls && call != calls_.end(); ++step, call = call_before(call->first)) {
    const ProbeHit& entry = call->second->entry;
    if (!may_return_alike(entry, exit)) continue;
    if (!best || entry.sp == exit.sp) best = call->first;
    if (entry.sp == exit.sp) break;
  }
  if (!best) return calls_.end();
  while ((call = call_before(last))->first != *best) abandon(call, CallEnd::never_returned, exit.time_ns, out);
  return call;
}

void CallMatcher::exit(const ProbeHit& hit, Outbox& out) {
  mark_left_below(flow_of(hit), last_key_at(hit).place, hit.time_ns);
  note_last_hit(hit);
  const auto found = call_left_by(hit, out);
  if (found == calls_.end()) return;
  Call& call = *found->second;
  if (hit.tag.point == ProbePoint::restart) {
    call.is_restarting = true;
    call.entry.sp = hit.sp;
  } else if (hit.tag.point == ProbePoint::jump) {
    call.has_jumped = true;
  } else if (hit.tag.point == ProbePoint::return_instruction || call.has_jumped) {
    end_by_return(found, hit, out);
  }
}

void CallMatcher::end_by_return(Calls::iterator call, const ProbeHit& exit, Outbox& out) {
  const Key last = last_key_at(exit);
  do {
    const ProbeHit& entry = call->second->entry;
    deliver(call,
            {entry.time_ns, exit.time_ns, typed_result(entry.tag, exit), CallEnd::returned, entry.tag.result_type},
            exit.time_ns, out);
  } while (!lacks_depth(exit) && (call = call_before(last)) != calls_.end());
  const auto outer = lacks_depth(exit) ? call_before(last) : calls_.end();
  if (outer != calls_.end()) outer->second->inner_return_hash = exit.registers_hash;
}

void CallMatcher::see_thread(std::uint32_t pid, std::uint32_t tid, std::uint64_t sp, std::uint64_t time_ns) {
  mark_left_below({pid, tid}, sp, time_ns);
}

void CallMatcher::note_last_hit(const ProbeHit& hit) {
  if (hit.tag.point == ProbePoint::jump || hit.tag.point == ProbePoint::entry_and_jump) {
    last_jumps_[hit.tid] = hit;
  } else {
    last_jumps_.erase(hit.tid);
  }
}

void CallMatcher::note_hold(std::uint32_t tid, std::uint64_t time_ns) {
  const auto last = last_jumps_.find(tid);
  if (last == last_jumps_.end()) return;
  ProbeHit& jump = last->second;
  for (auto call = calls_.lower_bound({jump.pid, jump.goroutine});
       call != calls_.end() && call->first.pid == jump.pid && call->first.goroutine == jump.goroutine; ++call) {
    if (flow_of(call->second->entry) == flow_of(jump) && call->second->left_ns == 0)
      call->second->stopped_ns += excess_of(time_ns, jump.time_ns);
  }
  jump.time_ns = time_ns;
}

void CallMatcher::mark_left_below(Flow flow, std::uint64_t place, std::uint64_t time_ns) {
  const auto nest = nests_.find(flow);
  if (nest == nests_.end()) return;
  for (auto& keys = nest->second; !keys.empty() && keys.back().place < place; keys.pop_back()) {
    if (const auto call = calls_.find(keys.back()); call != calls_.end()) call->second->left_ns = time_ns;
  }
  if (nest->second.empty()) nests_.erase(nest);
}

void CallMatcher::end_thread(std::uint32_t pid, std::uint32_t tid, std::uint64_t time_ns, Outbox& out) {
  nests_.erase(Flow{pid, tid});
  last_jumps_.erase(tid);
  // Goroutines come last, and end only with their process's first thread.
  for (auto call = calls_.lower_bound({pid}); call != calls_.end() && call->first.pid == pid;) {
    if (call->first.goroutine != 0 && tid != pid) break;
    const bool ends = call->first.goroutine != 0 || call->second->entry.tid == tid;
    call = ends ? abandon(call, CallEnd::never_returned, time_ns, out) : std::next(call);
  }
}

void CallMatcher::end_process(std::uint32_t pid, std::uint64_t time_ns, Outbox& out) {
  for (auto call = calls_.lower_bound({pid}); call != calls_.end() && call->first.pid == pid;) {
    nests_.erase(flow_of(call->second->entry));
    call = abandon(call, CallEnd::never_returned, time_ns, out);
  }
}

void CallMatcher::end_recording(std::uint64_t time_ns, Outbox& out) {
  nests_.clear();
  for (auto call = calls_.begin(); call != calls_.end();)
    call = abandon(call, call->second->left_ns != 0 ? CallEnd::never_returned : CallEnd::still_running, time_ns, out);
}

bool CallMatcher::is_in_call(std::uint32_t pid, std::uint64_t goroutine) const {
  const auto call = calls_.lower_bound({pid, goroutine});
  return call != calls_.end() && call->first.pid == pid && call->first.goroutine == goroutine;
}

CallMatcher::Calls::iterator CallMatcher::abandon(Calls::iterator call, CallEnd end, std::uint64_t time_ns,
                                                  Outbox& out) {
  const Call& open = *call->second;
  // After a jump, the return may have gone to a caller that has no probe.
  return deliver(call,
                 {.start_ns = open.entry.time_ns,
                  .end_ns = open.left_ns != 0 ? open.left_ns : time_ns,
                  .end = open.has_jumped ? CallEnd::not_seen : end},
                 time_ns, out);
}

CallMatcher::Calls::iterator CallMatcher::deliver(Calls::iterator call, TimedCall timed, std::uint64_t time_ns,
                                                  Outbox& out) {
  for (; !losses_.empty() && losses_.top().first <= time_ns; losses_.pop())
    lost_until_ns_ = std::max(lost_until_ns_, losses_.top().second);
  // If its exit was lost, and the next call's entry too, the two would pass for one long call.
  if (timed.start_ns <= lost_until_ns_ && timed.end_ns != timed.start_ns) timed = {timed.start_ns, timed.end_ns};

  Call& open = *call->second;
  timed.start_ns = std::min(timed.start_ns + open.stopped_ns, timed.end_ns);
  if (const auto nest = nests_.find(flow_of(open.entry)); nest != nests_.end()) {
    // Calls that share its place can lie above it, and such keys are dropped when they are passed.
    auto& keys = nest->second;
    auto key = keys.rbegin();
    while (key != keys.rend() && *key != call->first && key->place == call->first.place) ++key;
    if (key != keys.rend() && *key == call->first) keys.erase(std::next(key).base());
    if (keys.empty()) nests_.erase(nest);
  }
  held_bytes_ -= open.held_bytes;
  Record& record = out.emplace_back(std::move(open.sample)).record;
  auto& sample = std::get<RawSample>(record.body);
  record.origin.time_ns = sample.time_ns = time_ns;
  sample.call = timed;
  return calls_.erase(call);
}

}  // namespace regprof
