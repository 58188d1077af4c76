#include "runtimes/dotnet/jit_methods.h"

#include <algorithm>

namespace regprof::dotnet {

bool JitMethods::add(JitMethod method, std::uint64_t read_ns) {
  const Range<Address> range = method.range;
  if (range.end <= range.start) return false;
  bool replaces = false;
  auto old = methods_.upper_bound(range.start);
  for (; old != methods_.end() && old->second.range.start < range.end; old = methods_.erase(old)) {
    replaces = true;
    // A method that is compiled while the runtime lists them all comes twice.
    const bool is_repeat = old->second.range == range && old->second.name == method.name;
    if (!is_repeat && !old->second.is_stub) replaced_.push_back({old->second.range, read_ns});
  }
  methods_.emplace_hint(old, range.end, std::move(method));
  return replaces;
}

void JitMethods::advance_to(std::uint64_t time_ns) {
  while (!replaced_.empty() && replaced_.front().read_ns < time_ns) replaced_.pop_front();
}

const JitMethod* JitMethods::find(Address address) const {
  const auto found = methods_.upper_bound(address);
  return found != methods_.end() && found->second.range.contains(address) ? &found->second : nullptr;
}

bool JitMethods::has_changed_hands(Address address) const {
  return std::ranges::any_of(replaced_, [&](const Replaced& old) { return old.range.contains(address); });
}

}  // namespace regprof::dotnet
