#include "export/html/html_samples.h"

#include <algorithm>
#include <utility>

#include "export/tracks.h"

namespace regprof {
namespace {

struct PageSample {
  ThreadId thread = 0;
  std::uint32_t row = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t weight = 0;
  /// 0 for all but a block of the heap, 1 for a block that is never freed, and else one more than its nanoseconds.
  std::uint64_t lifetime = 0;
};

std::uint64_t lifetime_on_page(const Profile& profile, const TimedSample& sample) {
  // Mappings stay out of the heap's graph, as they can be given back in parts.
  if (sample.held_until_ns == 0 || profile.events[profile.rows[sample.row].event].name != "allocated") return 0;
  if (sample.held_until_ns == UINT64_MAX) return 1;
  return 1 + std::max(sample.held_until_ns, sample.time_ns + 1) - sample.time_ns;
}

std::vector<PageSample> page_samples(const Profile& profile) {
  std::vector<PageSample> samples;
  if (profile.has_timeline) {
    const ElapsedClock clock(profile);
    samples.reserve(profile.timeline.size());
    for (const TimedSample& sample : profile.timeline) {
      samples.push_back({profile.rows[sample.row].thread, sample.row, clock.nanoseconds_at(sample), sample.weight,
                         lifetime_on_page(profile, sample)});
    }
  } else {
    for (std::uint32_t row = 0; row < profile.rows.size(); ++row)
      samples.push_back({profile.rows[row].thread, row, 0, profile.rows[row].amount.weight});
  }
  std::ranges::stable_sort(samples, [](const PageSample& a, const PageSample& b) {
    return a.thread != b.thread ? a.thread < b.thread : a.start_ns < b.start_ns;
  });
  return samples;
}

}  // namespace

void write_page_samples(const Profile& profile, const CallTree& tree, const PageAssembly& assembly,
                        PageColumns& columns, JsonWriter& json) {
  const std::vector<PageSample> samples = page_samples(profile);
  const auto column = [&](std::string_view name, bool is_needed, auto number_of) {
    columns.write(json.key(name), std::span(samples).first(is_needed ? samples.size() : 0), number_of);
  };
  const auto row = [&](const PageSample& sample) -> const ProfileRow& { return profile.rows[sample.row]; };

  std::vector<std::size_t> by_thread(profile.threads.size());
  for (const PageSample& sample : samples) ++by_thread[sample.thread];
  json.begin_object().key("byThread").array(by_thread);
  PageSample previous;
  column("timeDelta", profile.has_timeline, [&](const PageSample& sample) {
    const PageSample before = std::exchange(previous, sample);
    return sample.start_ns - (before.thread == sample.thread ? before.start_ns : 0);
  });
  column("node", true, [&](const PageSample& sample) { return tree.leaves[sample.row]; });
  column("event", true, [&](const PageSample& sample) { return row(sample).event; });
  column("weight", true, &PageSample::weight);
  column("count", !profile.has_timeline, [&](const PageSample& sample) { return row(sample).amount.samples; });
  column("labelSet", !profile.labels.empty(), [&](const PageSample& sample) { return row(sample).labels; });
  column("lifetime", std::ranges::any_of(samples, &PageSample::lifetime), &PageSample::lifetime);
  column("instruction", !assembly.empty(),
         [&](const PageSample& sample) { return assembly.instruction_of(row(sample).stack); });
  json.end_object();
}

}  // namespace regprof
