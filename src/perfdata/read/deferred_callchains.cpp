#include "perfdata/read/deferred_callchains.h"

#include "base/byte_reader.h"
#include "perfdata/records/perf_abi.h"

namespace regprof {

std::optional<std::uint64_t> DeferredCallchains::cookie_of(const RawSample& sample) {
  const std::size_t size = sample.callchain.size();
  if (size < 2 || sample.callchain[size - 2] != kContextUserDeferred) return std::nullopt;
  return sample.callchain[size - 1];
}

bool DeferredCallchains::remember(Bytes record, std::endian order) {
  ByteReader in(record.subspan(sizeof(perf_event_header)), order);
  const std::uint64_t cookie = in.u64();
  const Words addresses = in.words(in.u64());
  if (!in.ok()) return false;
  std::vector<std::uint64_t>& frames = frames_[cookie];
  frames.clear();
  for (std::size_t i = 0; i < addresses.size(); ++i) {
    if (addresses[i] != PERF_CONTEXT_USER) frames.push_back(addresses[i]);
  }
  return true;
}

void DeferredCallchains::forget(Bytes record, std::endian order) {
  frames_.erase(ByteReader(record.subspan(sizeof(perf_event_header)), order).u64());
}

void DeferredCallchains::complete(RawSample& sample, std::uint64_t cookie) {
  joined_.clear();
  for (std::size_t i = 0; i + 2 < sample.callchain.size(); ++i) joined_.push_back(sample.callchain[i]);
  if (const auto found = frames_.find(cookie); found != frames_.end()) {
    joined_.push_back(PERF_CONTEXT_USER);
    joined_.insert(joined_.end(), found->second.begin(), found->second.end());
  }
  sample.callchain = Words(joined_);
}

}  // namespace regprof
