#include "stream/waits/lock_history.h"

#include <algorithm>

namespace regprof {

LockHistory::Release LockHistory::add(Lock lock, std::uint64_t since_ns, const Release& release) {
  constexpr std::size_t kMostLocks = 512;
  constexpr std::size_t kMostReleases = 256;
  if (releases_.size() == kMostLocks && !releases_.contains(lock)) releases_.clear();
  std::deque<Release>& releases = releases_[lock];
  if (releases.size() == kMostReleases) releases.pop_front();

  const auto time_of = [](const Release& each) { return each.waker->time_ns; };
  const auto last = releases.insert(std::ranges::upper_bound(releases, time_of(release), {}, time_of), release);
  struct Share {
    const Release* first;
    std::uint64_t held_ns = 0;
  };
  std::vector<Share> shares;
  for (auto each = std::ranges::upper_bound(releases, since_ns, {}, time_of); each <= last; ++each) {
    auto share = std::ranges::find_if(shares, [&](const Share& one) { return one.first->function == each->function; });
    if (share == shares.end()) share = shares.insert(share, {&*each});
    share->held_ns += time_of(*each) - since_ns;
    since_ns = time_of(*each);
  }
  return shares.empty() ? release : *std::ranges::max(shares, {}, &Share::held_ns).first;
}

}  // namespace regprof
