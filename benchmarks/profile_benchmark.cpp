#include <benchmark/benchmark.h>

#include <random>

#include "profile/profile_builder.h"

namespace regprof {
namespace {

/// Stacks like a compiler's: some 25 frames deep, each sharing most of its callers with the one before.
class WanderingStacks {
 public:
  explicit WanderingStacks(std::size_t count) : samples(count), locations_(20'000) {
    info.events.emplace_back();
    for (std::uint32_t id = 0; id < locations_.size(); ++id)
      locations_[id] = {.id = id, .chain = {{"f"}}, .label = "f"};
    std::mt19937 random(1);
    std::vector<std::size_t> from_root{0};
    for (Sample& sample : samples) {
      from_root.resize(std::max<std::size_t>(from_root.size(), 13) - 1 - random() % 12);
      while (from_root.size() < 25) from_root.push_back((from_root.back() * 31 + random() % 3) % locations_.size());
      sample.event = &info.events.front();
      for (auto id = from_root.rbegin(); id != from_root.rend(); ++id) {
        sample.frames.push_back({.address = Address{*id}});
        sample.locations.push_back(&locations_[*id]);
      }
    }
  }

  RecordingInfo info;
  std::vector<Sample> samples;

 private:
  std::vector<Location> locations_;
};

void sum_stacks(benchmark::State& state) {
  const WanderingStacks stacks(60'000);
  for ([[maybe_unused]] auto iteration : state) {
    ProfileBuilder builder;
    builder.begin_recording("", stacks.info);
    for (const Sample& sample : stacks.samples) builder.add(sample);
    state.counters["distinct"] = static_cast<double>(builder.profile().stacks.size());
  }
  state.SetItemsProcessed(state.iterations() * 60'000 * 25);
}
BENCHMARK(sum_stacks)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace regprof
