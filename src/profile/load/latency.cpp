// A sample's weight depends on samples that come after it. So the profile is loaded as usual, while the span of each
// sample is noted, and its rows and its timeline get their new weights afterwards. That reads a pipe only once.

#include "profile/load/latency.h"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/text/quantity.h"
#include "profile/load/parallelism.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Zero unless the sample stands for a known length of time on a CPU.
std::uint64_t running_ns_of(const Sample& sample) {
  const perf_event_attr& attr = sample.event->attr;
  const bool is_idle_task = sample.origin.pid == 0U && sample.mode == Mode::kernel;
  if (sample.event->role != EventRole::counter || !sample.origin.time_ns || is_idle_task) return 0;
  const bool has_period = sample.event->samples(PERF_SAMPLE_PERIOD) || attr.freq == 0;
  if (is_cpu_clock(attr) && has_period) return sample.weight;
  const bool has_rate = attr.freq != 0 && attr.sample_freq != 0;
  return has_rate && (is_cpu_clock(attr) || names_cycles(sample.event->name)) ? 1'000'000'000 / attr.sample_freq : 0;
}

/// It is a labeler because only that sees the samples that the filter leaves out.
class LatencyWeigher final : public SampleLabeler {
 public:
  /// `labeler` may be null.
  explicit LatencyWeigher(SampleLabeler* labeler) : labeler_(labeler) {}

  void add_labels(const Sample& sample, std::vector<Label>& labels) override {
    if (labeler_ != nullptr) labeler_->add_labels(sample, labels);
    has_samples_ = true;
    std::uint64_t running_ns = running_ns_of(sample);
    if (running_ns == 0) return;
    const std::uint64_t end_ns = *sample.origin.time_ns;
    // perf leaves the CPU out of a command's samples. A thread is on one CPU at a time, so it can stand in.
    const std::uint32_t cpu = sample.origin.cpu.value_or(sample.origin.tid.value_or(0));
    if (!is_cpu_clock(sample.event->attr)) {
      // A counter's samples come faster than its rate while the kernel looks for the right period.
      const std::uint64_t previous_ns = std::exchange(last_sample_ns_[{sample.event->index, cpu}], end_ns);
      running_ns = std::min(running_ns, end_ns - previous_ns);
    }
    span_ = {end_ns - std::min(end_ns, running_ns), end_ns};
    parallelism_.add(cpu, span_);
  }

  /// The last sample has passed the filter.
  void keep(std::uint32_t row) { kept_.emplace_back(span_, row); }

  void end_recording() override {
    if (labeler_ != nullptr) labeler_->end_recording();
    parallelism_.finish();
    for (const auto& [span, row] : kept_)
      weights_.emplace_back(static_cast<std::uint64_t>(std::min(std::round(parallelism_.wall_clock_ns(span)), 0x1p63)),
                            row);
    const std::vector<std::uint64_t>& histogram = parallelism_.histogram();
    histogram_.resize(std::max(histogram_.size(), histogram.size()));
    std::ranges::transform(histogram, histogram_, histogram_.begin(), std::plus{});
    parallelism_ = {};
    kept_.clear();
    last_sample_ns_.clear();
  }

  void reweigh(Profile& profile) const {
    profile.member_counts.clear();
    for (ProfileRow& row : profile.rows) row.amount.weight = 0;
    for (ProfileEvent& event : profile.events) {
      if (event.total.samples == 0) continue;
      event.total.weight = 0;
      event.squared_weights = 0;
      event.measure.name = "latency of " + event.measure.name;
      event.measure.unit = Unit::nanoseconds;
      event.measure.unit_name = unit_info(Unit::nanoseconds).name;
    }
    for (std::size_t index = 0; index < weights_.size(); ++index) {
      const auto [weight, row] = weights_[index];
      ProfileEvent& event = profile.events[profile.rows[row].event];
      profile.rows[row].amount += {0, weight};
      event.total += {0, weight};
      event.squared_weights += absl::uint128(weight) * weight;
      if (profile.has_timeline) profile.timeline.at(index).weight = weight;
    }
  }

  /// Says how much of the wall-clock time the weights account for.
  void explain(Diagnostics& diagnostics) const {
    const std::uint64_t wall_ns = std::accumulate(histogram_.begin(), histogram_.end(), std::uint64_t{0});
    if (wall_ns == 0 && !has_samples_) return;
    if (wall_ns == 0) {
      throw Error("--latency needs samples that each stand for a length of CPU time, and the recording has none",
                  "Record the default event, or add `-e cpu-clock`.");
    }
    const std::uint64_t idle_ns = histogram_[0];
    const std::uint64_t alone_ns = histogram_[1];
    diagnostics.notice(fmt::format(
        "of {} on the wall clock, recorded code ran on one CPU for {} and on more for {}. In {} none of it ran, so no "
        "row has that time{}",
        format_duration(wall_ns), format_share(alone_ns, wall_ns), format_share(wall_ns - idle_ns - alone_ns, wall_ns),
        format_share(idle_ns, wall_ns), idle_ns > wall_ns / 10 ? "; `regprof record --off-cpu` shows the waits" : ""));
  }

 private:
  SampleLabeler* labeler_;
  bool has_samples_ = false;
  /// Of the recording that is being read.
  Parallelism parallelism_;
  Parallelism::Span span_;
  std::vector<std::pair<Parallelism::Span, std::uint32_t>> kept_;
  /// By Event::index and CPU.
  absl::flat_hash_map<std::pair<std::size_t, std::uint32_t>, std::uint64_t> last_sample_ns_;

  /// For each sample of the profile in order, its weight and its row.
  std::vector<std::pair<std::uint64_t, std::uint32_t>> weights_;
  std::vector<std::uint64_t> histogram_;
};

}  // namespace

Profile load_latency_profile(Sources sources, FilterSpec filter, LoadOptions options, Diagnostics& diagnostics) {
  if (options.weight || options.wakers || options.unsampled || !filter.keep_running) {
    throw UsageError(
        "--latency weighs samples of CPU time, and so excludes --weight, --wakers, --unsampled and --off-cpu",
        "Leave one of them out.");
  }
  if (!sources.summed.empty())
    throw Error("--latency needs each sample's time, and this input has only sums", "Read the recordings themselves.");

  LatencyWeigher weigher(options.labeler != nullptr ? options.labeler : sources.labeler);
  options.labeler = &weigher;
  options.on_sample = [&weigher, also = std::move(options.on_sample)](const Sample& sample, const Profile& profile,
                                                                      std::uint32_t row) {
    weigher.keep(row);
    if (also) also(sample, profile, row);
  };
  filter.asks_for_time = true;
  filter.conditions.emplace_back([](const Sample& sample) { return running_ns_of(sample) != 0; });
  Profile profile = load_profile(std::move(sources), filter, options, diagnostics);
  weigher.explain(diagnostics);
  weigher.reweigh(profile);
  return profile;
}

}  // namespace regprof
