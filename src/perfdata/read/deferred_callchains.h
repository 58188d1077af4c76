#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "model/raw_sample.h"

namespace regprof {

namespace limits {
/// How far past a sample the reader looks for the rest of its callchain.
inline constexpr std::uint64_t kDeferredLookaheadBytes = std::uint64_t{64} << 20;
}  // namespace limits

/// From Linux 6.19 a sample in the kernel can end in a cookie, and the user frames follow in a record of their own
/// when the task returns to user mode. All samples from one visit to the kernel share that record.
class DeferredCallchains {
 public:
  /// The cookie that `sample`'s callchain ends in, if it does.
  [[nodiscard]] static std::optional<std::uint64_t> cookie_of(const RawSample& sample);

  /// Keeps a CALLCHAIN_DEFERRED record's frames from the scan until the record is delivered, which is after its
  /// samples. False if the record is too short for its frame count.
  bool remember(Bytes record, std::endian order);
  void forget(Bytes record, std::endian order);

  [[nodiscard]] bool knows(std::uint64_t cookie) const { return frames_.contains(cookie); }

  /// Replaces the cookie by the user frames, or by nothing if they are not known. The callchain is valid until the
  /// next call.
  void complete(RawSample& sample, std::uint64_t cookie);

 private:
  std::unordered_map<std::uint64_t, std::vector<std::uint64_t>> frames_;
  std::vector<std::uint64_t> joined_;
};

}  // namespace regprof
