#include <benchmark/benchmark.h>

#include <random>

#include "profile/build/profile_builder.h"

namespace regprof {
namespace {

constexpr std::size_t kStackCount = 60'000;
constexpr std::size_t kStackDepth = 25;
constexpr std::uint32_t kLocationCount = 20'000;

/// Location ids, leaf first. As in a compiler, each stack shares most of its callers with the one before.
std::vector<std::array<std::uint32_t, kStackDepth>> wandering_stacks() {
  std::mt19937 random(1);
  std::vector<std::array<std::uint32_t, kStackDepth>> stacks(kStackCount);
  std::array<std::uint32_t, kStackDepth> stack{};
  for (auto& next : stacks) {
    for (std::size_t at = 1 + random() % 12; at-- > 0;) {
      stack[at] = (stack[at + 1] * 31 + 1 + static_cast<std::uint32_t>(random() % 3)) % kLocationCount;
    }
    next = stack;
  }
  return stacks;
}

void sum_stacks(benchmark::State& state) {
  const auto stacks = wandering_stacks();
  std::vector<Location> locations(kLocationCount);
  for (std::uint32_t id = 0; id < kLocationCount; ++id) locations[id] = {.id = id, .chain = {{"f"}}, .label = "f"};
  RecordingInfo info;
  Sample sample;
  sample.event = &info.events.emplace_back();
  sample.frames.resize(kStackDepth);
  sample.locations.resize(kStackDepth);

  for ([[maybe_unused]] auto iteration : state) {
    ProfileBuilder builder;
    builder.begin_recording("", info);
    for (const auto& stack : stacks) {
      for (std::size_t at = 0; at < kStackDepth; ++at) {
        sample.frames[at].address = Address{stack[at]};
        sample.locations[at] = &locations[stack[at]];
      }
      builder.add(sample);
    }
    state.counters["distinct"] = static_cast<double>(builder.profile().stacks.size());
  }
  state.SetItemsProcessed(state.iterations() * static_cast<std::int64_t>(kStackCount * kStackDepth));
}
BENCHMARK(sum_stacks)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace regprof
