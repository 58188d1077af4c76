#include "capture/waits/thread_ledger.h"

#include <algorithm>

#include "model/time_account.h"

namespace regprof {

void ThreadLedger::add_cpu_time(std::uint32_t tid, std::uint64_t time_ns) {
  const auto found = threads_.find(tid);
  if (found == threads_.end()) return;
  found->second.given_ns += time_ns;
  found->second.slack_ns = std::max(found->second.slack_ns, time_ns);
}

std::uint64_t ThreadLedger::admit_wait(std::uint32_t tid, std::uint64_t end_ns, std::uint64_t wait_ns) {
  Entry& entry = threads_.try_emplace(tid, Entry{.start_ns = excess_of(end_ns, wait_ns)}).first->second;
  const std::uint64_t room_ns = excess_of(excess_of(end_ns, entry.start_ns) + entry.slack_ns, entry.given_ns);
  const std::uint64_t admitted_ns = std::min(wait_ns, room_ns);
  entry.given_ns += admitted_ns;
  return admitted_ns;
}

}  // namespace regprof
