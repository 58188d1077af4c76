#include "stream/heap/allocator_frames.h"

#include <algorithm>
#include <array>

namespace regprof {
namespace {

bool is_allocator_frame(const Location& location) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"operator new", "__rdl_", "__rg_", "__rust_alloc", "__rust_realloc", "__rustc::__rdl_", "__rustc::__rust_"});
  const std::string_view function = location.chain.back().function;
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return function.starts_with(prefix); });
}

}  // namespace

void drop_allocator_frames(Sample& sample) {
  while (sample.locations.size() > 1 && is_allocator_frame(*sample.locations.front())) {
    sample.frames.erase(sample.frames.begin());
    sample.locations.erase(sample.locations.begin());
    sample.ip = sample.frames.front().address;
    sample.user_regs.reset();
  }
}

}  // namespace regprof
