#include "store/clickhouse/read/store_source.h"

#include <fmt/format.h>

#include "base/text/dates.h"
#include "base/text/quantity.h"
#include "model/process_labels.h"
#include "profile/build/prune_profile.h"
#include "profile/load/filter_profile.h"
#include "query/event_measure.h"
#include "runtimes/vm/virtual_machine.h"
#include "store/clickhouse/read/inventory.h"
#include "store/clickhouse/read/row_replay.h"
#include "store/clickhouse/read/stack_reader.h"
#include "store/clickhouse/read/sum_query.h"
#include "store/clickhouse/schema.h"
#include "store/summed_recording.h"

namespace regprof::store {
namespace {

bool is_chosen_event(const ProfileEvent& event, const FilterSpec& filter) {
  const auto names_it = [&](const std::string& pattern) { return event_matches(pattern, event.name); };
  return (event.measure.traits.is_waiting ? filter.keep_waiting : filter.keep_running) &&
         (filter.events.empty() || std::ranges::any_of(filter.events, names_it));
}

/// What the engine leaves to do. Names are matched as people type them, which SQL cannot do.
FilterSpec stack_filter_of(const FilterSpec& filter) {
  FilterSpec rest = filter;
  rest.dates.reset();
  rest.pids.clear();
  rest.tids.clear();
  rest.comms.clear();
  rest.labels.clear();
  rest.dropped_waits.clear();
  if (!rest.chooses_within_events()) return rest;
  // A choice of waits changes what a function's name means.
  using namespace wait_label;
  rest.dropped_waits = filter.dropped_waits;
  for (const auto& label : filter.labels) {
    if (std::ranges::count(std::array{kReason, kWaker, kLock, kHolder}, label.first) != 0) rest.labels.insert(label);
  }
  return rest;
}

/// Whether its samples depend on what was freed later.
bool is_held_memory(const ProfileEvent& event) {
  return event.measure.unit == Unit::bytes && (event.name == "peak" || event.name == "unfreed");
}

/// Makes one profile from a store.
class StoreLoader {
 public:
  StoreLoader(Database& database, const FilterSpec& filter, const LoadOptions& options, const RowDetail& detail,
              Diagnostics& diagnostics)
      : database_(database),
        filter_(filter),
        options_(options),
        detail_(detail),
        diagnostics_(diagnostics),
        selection_(database, filter),
        profile_{.has_addresses = options.lines} {}

  Profile load(bool inlines) {
    warn_of_gaps();
    std::vector<RecordingGroup> groups = list_recording_groups(database_, selection_);
    if (groups.empty()) groups = list_recording_groups(database_, Selection(database_, dates_alone_));
    if (groups.empty()) {
      throw Error(fmt::format("{} has no recordings{}", url(), filter_.dates ? " from that time" : ""),
                  fmt::format("`regprof info -i {}` lists the times that it has.", url()));
    }
    warn_of_rotated_heaps(groups);
    std::uint64_t recorded_samples = 0;
    for (RecordingGroup& group : groups) {
      recorded_samples += group.samples;
      add_group(std::move(group));
    }
    if (const SumQuery query = make_query(); !query.events.empty()) add_sums(query_sums(database_, selection_, query));
    check_labels();
    mention_rounding();
    if (!inlines) drop_inlined_calls(profile_);
    Profile shown = replay_rows(profile_, rows_, stack_filter_, options_, diagnostics_);
    shown.counts.filtered_out = excess_of(recorded_samples, shown.counts.samples);
    return shown;
  }

 private:
  [[nodiscard]] const std::string& url() const { return database_.address().text; }

  void warn_of_gaps() {
    if (const std::vector<HostDrops> drops = list_drops(database_, selection_); !drops.empty())
      diagnostics_.warn(fmt::format("{}; `regprof info -i {}` lists them", describe_drops(drops), url()));
    if (const std::uint64_t damaged = count_damaged_recordings(database_, selection_)) {
      diagnostics_.warn(
          fmt::format("the store lacks some rows of {}, so totals may be too low. If no replica is behind, push their "
                      "files again.",
                      format_count(damaged, "recording")));
    }
  }

  void warn_of_rotated_heaps(std::span<const RecordingGroup> groups) {
    const auto is_shown = [&](const ProfileEvent& event) {
      return is_held_memory(event) && is_chosen_event(event, filter_);
    };
    const auto may_be_rotated = [&](const RecordingGroup& group) {
      return group.recordings > 1 && std::ranges::any_of(group.events, is_shown);
    };
    if (std::ranges::none_of(groups, may_be_rotated)) return;
    diagnostics_.warn(
        "a store sums each file alone, so after --rotate `unfreed` has blocks that a later file freed, and `peak` adds "
        "up the files' peaks. For those two, read the folder of files.");
  }

  void add_group(RecordingGroup group) {
    ProfileRecording& recording = group.recording;
    recording.path = recording.hostname.empty() ? url() : fmt::format("{} ({})", url(), recording.hostname);
    machines_.try_emplace(recording.hostname, static_cast<std::uint32_t>(profile_.recordings.size()));
    profile_.recordings.push_back(std::move(recording));
    profile_.totals += group.totals;
    for (const ProfileEvent& event : group.events) events_.try_emplace(stored_event_id(event), tables_.event_id(event));
  }

  [[nodiscard]] SumQuery make_query() const {
    SumQuery query{.tids = filter_.tids, .has_lines = options_.lines || options_.files, .has_tasks = detail_.tasks};
    for (const auto& [id, event] : events_) {
      if (!is_chosen_event(profile_.events[event], filter_)) continue;
      query.events.push_back(id);
      // Reports of waits show how each thread's time divides.
      query.has_tasks |= profile_.events[event].measure.traits.is_waiting;
    }
    if (!detail_.only_label || stack_filter_.chooses_within_events()) return query;
    using namespace wait_label;
    std::vector<std::string>& keys = query.label_keys.emplace();
    for (const std::string_view key : {kReason, kWaker, kLock, kHolder, kApproximateLines.key}) keys.emplace_back(key);
    if (query.has_tasks) keys.emplace_back(process_label::kCommandLine);
    if (!detail_.only_label->empty()) keys.push_back(*detail_.only_label);
    return query;
  }

  LabelSetId label_set_of(const SumContext& context) {
    std::vector<Label> labels;
    labels.reserve(context.labels.size());
    for (const ProfileLabel& label : context.labels) labels.push_back({label.key, label.value});
    return tables_.label_set_id(labels);
  }

  void add_sums(StoredSums stored) {
    // The engine's order is any, and the same question should get the same answer. And a thread that was renamed
    // is shown under the name that was added last.
    for (StoredSum& sum : stored.sums) sum.first_seen = stored.contexts.at(sum.context).first_seen;
    std::ranges::sort(stored.sums, {},
                      [](const StoredSum& sum) { return std::tie(sum.first_seen, sum.context, sum.tid, sum.stack); });
    absl::flat_hash_set<ContentId> stack_ids;
    for (const StoredSum& sum : stored.sums) stack_ids.insert(sum.stack);
    const Dictionaries dictionaries = fetch_dictionaries(database_, stack_ids);
    StackReader stacks(dictionaries, tables_);

    const StoredSum* previous = nullptr;
    RowKey shared;
    for (const StoredSum& sum : stored.sums) {
      if (previous == nullptr || previous->context != sum.context || previous->tid != sum.tid) {
        const SumContext& context = stored.contexts.at(sum.context);
        shared = {.event = events_[context.event],
                  .thread = tables_.thread_id(machine_of(context.host), context.pid, sum.tid, context.comm),
                  .labels = label_set_of(context)};
      }
      previous = &sum;
      StackReader::Stack stack = stacks.stack(sum.stack);
      stack.row.event = shared.event;
      stack.row.thread = shared.thread;
      stack.row.labels = shared.labels;
      rows_.push_back({{stack.row, sum.amount}, stack.mode, sum.squared_weights});
    }
    if (stacks.has_missed()) {
      diagnostics_.warn(
          fmt::format("the store lacks some names or stacks, which are shown as {}. If no replica is "
                      "behind, push their files again.",
                      kMissingName));
    }
  }

  std::uint32_t machine_of(const std::string& host) {
    if (host.empty() && !machines_.contains(host)) return 0;
    // A host can have made its first push since the recordings were listed.
    const auto [machine, is_new] = machines_.try_emplace(host, static_cast<std::uint32_t>(profile_.recordings.size()));
    if (is_new) profile_.recordings.push_back({.path = fmt::format("{} ({})", url(), host), .hostname = host});
    return machine->second;
  }

  /// The engine has only left rows out. If a label may be mistyped, this finds what the store has instead.
  void check_labels() {
    LabelPatterns doubted;
    for (const auto& [key, patterns] : filter_.labels) {
      if (rows_.empty() || patterns.size() > 1) doubted[key] = patterns;
    }
    const std::string grouped = detail_.only_label.value_or("");
    if (!grouped.empty() && !grouped_by_waits(grouped) && !rows_.empty() &&
        std::ranges::count(profile_.labels, grouped, &ProfileLabel::key) == 0) {
      doubted.try_emplace(grouped, std::vector<std::string>{"*"});
    }
    if (doubted.empty()) return;
    LabelFilter filter(doubted);
    std::ignore = filter.accepts({});
    for (const auto& [key, values] : list_labels(database_, Selection(database_, dates_alone_))) {
      // The list is cut, so what it lacks may still be there.
      if (values.size() == kMostListedValues && doubted.contains(key)) return;
      for (const StoredLabelValue& each : values) std::ignore = filter.accepts(std::array{Label{key, each.value}});
    }
    filter.finish(diagnostics_);
  }

  /// The report has its own words for a profile without waits or locks.
  static bool grouped_by_waits(std::string_view key) { return key == wait_label::kReason || key == wait_label::kLock; }

  void mention_rounding() {
    constexpr std::uint64_t kMinuteNs = 60 * kSecondNs;
    constexpr std::uint64_t kLongRangeNs = 10 * kMinuteNs;
    if (!filter_.dates) return;
    const auto [first_ns, last_ns] = *filter_.dates;
    const bool is_whole = first_ns % kMinuteNs == 0 && (last_ns == UINT64_MAX || (last_ns + 1) % kMinuteNs == 0);
    if (!is_whole && excess_of(std::min(last_ns, date_now_ns()), first_ns) < kLongRangeNs)
      diagnostics_.notice("a store has sums for up to a minute, and each counts in full if it starts in the range");
  }

  Database& database_;
  const FilterSpec& filter_;
  const LoadOptions& options_;
  const RowDetail& detail_;
  Diagnostics& diagnostics_;
  const FilterSpec dates_alone_{.dates = filter_.dates};
  const FilterSpec stack_filter_ = stack_filter_of(filter_);
  Selection selection_;
  /// All that the rows refer to.
  Profile profile_;
  std::vector<WholeRow> rows_;
  ProfileTables tables_{profile_};
  std::map<ContentId, EventId> events_;
  /// By host: the first of its recordings.
  absl::flat_hash_map<std::string, std::uint32_t> machines_;
};

class StoreSource final : public SummedSource {
 public:
  StoreSource(ServerAddress address, RowDetail detail) : address_(std::move(address)), detail_(std::move(detail)) {}

  Profile load(const FilterSpec& filter, const LoadOptions& options, bool inlines, Diagnostics& diagnostics) override {
    require_answerable_by_sums(filter, options, address_.text);
    HttpClient client(address_, read_credentials());
    Database database(client);
    require_store(database);
    return StoreLoader(database, filter, options, detail_, diagnostics).load(inlines);
  }

 private:
  ServerAddress address_;
  RowDetail detail_;
};

}  // namespace

std::shared_ptr<SummedSource> open_store(ServerAddress address, RowDetail detail) {
  return std::make_shared<StoreSource>(std::move(address), std::move(detail));
}

}  // namespace regprof::store
