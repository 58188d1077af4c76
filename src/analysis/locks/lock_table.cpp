#include "analysis/locks/lock_table.h"

#include <fmt/format.h>

#include <algorithm>

#include "symbols/wait_functions.h"

namespace regprof {
namespace {

/// A thread that nothing woke can come back for the same lock, after a timeout or a signal. That takes no longer.
constexpr std::uint64_t kLongestSliceGapNs = 5'000'000;

std::string holder_of(const Sample& sample) {
  if (const auto function = find_label(sample.labels, wait_label::kHolder)) return std::string(*function);
  const Waker* thread = sample.wait->holder.get();
  return thread != nullptr ? fmt::format("[thread {}]", thread->comm) : "";
}

template <class Times>
std::vector<LockParty> ranked_parties(const Times& times) {
  std::vector<LockParty> parties;
  for (const auto& [function, waited_ns] : times) {
    if (waited_ns != 0) parties.push_back({function, waited_ns});
  }
  std::ranges::stable_sort(parties, std::greater{}, &LockParty::waited_ns);
  return parties;
}

}  // namespace

void LockTable::add(const Sample& sample) {
  if (!sample.wait || sample.wait->reason != WaitReason::lock) return;
  Lock& lock = locks_[std::string(find_label(sample.labels, wait_label::kLock).value_or(""))];
  lock.waiters[std::string(lock_user(sample.frames, sample.locations))] += sample.weight;

  const std::uint64_t end_ns = sample.raw->time_ns;
  OpenWait& open = open_waits_[sample.raw->tid];
  const bool goes_on = open.lock == &lock && end_ns - open.end_ns <= sample.weight + kLongestSliceGapNs;
  const std::uint64_t earlier_ns = goes_on ? open.waited_ns : 0;
  lock.holders[""] -= earlier_ns;
  lock.holders[holder_of(sample)] += earlier_ns + sample.weight;
  open = sample.wait->holder ? OpenWait{} : OpenWait{&lock, end_ns, earlier_ns + sample.weight};
}

std::vector<LockUse> LockTable::ranked() const {
  std::vector<LockUse> uses;
  for (const auto& [name, lock] : locks_) {
    LockUse& use = uses.emplace_back(LockUse{name, 0, ranked_parties(lock.waiters), ranked_parties(lock.holders)});
    for (const LockParty& waiter : use.waiters) use.waited_ns += waiter.waited_ns;
  }
  std::ranges::stable_sort(uses, std::greater{}, &LockUse::waited_ns);
  return uses;
}

}  // namespace regprof
