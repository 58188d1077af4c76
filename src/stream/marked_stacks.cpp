#include "stream/marked_stacks.h"

#include <absl/types/span.h>

namespace regprof {

bool MarkedStacks::can_mark(const Sample& sample) {
  const RawSample& raw = *sample.raw;
  return sample.event->role == EventRole::counter && !raw.tail.empty() && raw.user_stack.empty() &&
         raw.branches.size() == 0;
}

MarkedStacks::Digest MarkedStacks::digest_of(const Sample& sample) {
  const RawSample& raw = *sample.raw;
  // Abseil may pass a std::string_view through std::hash, whose result no salt changes.
  const auto hashable = [](Bytes bytes) {
    return absl::MakeConstSpan(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  const auto hash = [&](std::uint64_t salt) {
    return absl::HashOf(salt, sample.user_space->version(), sample.kernel_space->version(), raw.pid, raw.ip,
                        hashable(raw.callchain.bytes()), hashable(raw.tail));
  };
  const std::uint64_t first = hash(1);
  return {static_cast<std::uint32_t>(first >> 32), static_cast<std::uint32_t>(first),
          static_cast<std::uint32_t>(hash(2))};
}

void MarkedStacks::mark(const Sample& sample, std::uint32_t number) {
  // As many as a table of 34 MB holds.
  constexpr std::size_t kMostMarks = 1'800'000;
  if (marks_.size() == kMostMarks) marks_.clear();
  marks_.try_emplace(digest_of(sample), number);
}

std::optional<std::uint32_t> MarkedStacks::find(const Sample& sample) const {
  const auto found = marks_.empty() || !can_mark(sample) ? marks_.end() : marks_.find(digest_of(sample));
  return found != marks_.end() ? std::optional(found->second) : std::nullopt;
}

}  // namespace regprof
