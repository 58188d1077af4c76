#include "stream/sample_stream.h"

#include "base/text/quantity.h"
#include "perfdata/read/recording_reader.h"
#include "stream/heap/heap_source.h"
#include "stream/resolver.h"
#include "stream/tracker.h"
#include "stream/waits/wait_explainer.h"

namespace regprof {
namespace {

/// Says how far a read has come, once it has taken a second.
class ReadProgress {
 public:
  void count_sample(Diagnostics& diagnostics) {
    if (++samples_ % 64 != 0 || monotonic_ns() < next_report_ns_) return;
    next_report_ns_ = monotonic_ns() + 200'000'000;
    diagnostics.progress("Read " + format_count(samples_, "sample"));
  }

 private:
  std::uint64_t samples_ = 0;
  std::uint64_t next_report_ns_ = monotonic_ns() + 1'000'000'000;
};

}  // namespace

struct SampleStream::State {
  State(std::unique_ptr<RecordSource> records, StreamOptions stream_options, Diagnostics& messages)
      : source(std::move(records)),
        options(std::move(stream_options)),
        diagnostics(messages),
        tracker(options.search, source->info(), diagnostics),
        resolver(options, source->info(), diagnostics) {}

  void apply(const Record& record) {
    // While a sample holds an address space, the tracker would have to copy it to add a mapping.
    sample.user_space = sample.kernel_space = no_mappings();
    tracker.apply(record, [this](const Record& applied, const Module* module) {
      resolver.observe(applied);
      if (observer.on_record) observer.on_record(applied, module);
    });
    if (const auto* lost = std::get_if<LostRecord>(&record.body)) totals.lost += lost->count;
    if (const auto* throttle = std::get_if<ThrottleRecord>(&record.body))
      totals.throttles += throttle->is_throttled ? 1 : 0;
    if (std::holds_alternative<Heartbeat>(record.body)) evict_modules(record.origin.time_ns.value_or(0));
  }

  void evict_modules(std::uint64_t time_ns) {
    for (const std::shared_ptr<const Module>& module : tracker.unused_modules(time_ns)) {
      if (observer.on_eviction) observer.on_eviction(*module);
      waits.forget_wakers();
      resolver.forget(module);
      tracker.evict(*module);
    }
  }

  /// False if the sample is not to be given.
  bool join_waits() {
    const bool is_wakeup = sample.event->role == EventRole::wakeup;
    sample.wait.reset();
    if (options.symbolize && is_wakeup) waits.note_wakeup(sample);
    if (options.symbolize && sample.event->traits().is_waiting) waits.explain(sample);
    return !is_wakeup || options.gives_wakeups;
  }

  std::unique_ptr<RecordSource> source;
  StreamOptions options;
  Diagnostics& diagnostics;
  Tracker tracker;
  Resolver resolver;
  WaitExplainer waits;
  StreamObserver observer;
  RecordingTotals totals;
  ReadProgress progress;
  Sample sample;
};

SampleStream::SampleStream(std::unique_ptr<RecordSource> source, const StreamOptions& options, Diagnostics& diagnostics)
    : state_(std::make_unique<State>(std::move(source), options, diagnostics)) {}

SampleStream::~SampleStream() = default;

const Sample* SampleStream::next() {
  State& state = *state_;
  const AttributionPolicy& policy = state.options.policy;
  while (const Record* record = state.source->next()) {
    const auto* raw = std::get_if<RawSample>(&record->body);
    if (raw == nullptr) {
      state.apply(*record);
    } else if (is_guest(raw->mode()) && policy.guest == GuestPolicy::skip && !policy.raw) {
      ++state.totals.skipped_guests;
    } else {
      state.tracker.track(*record, *raw, state.sample);
      state.resolver.resolve(state.sample);
      if (!state.join_waits()) continue;
      if (state.options.show_progress) state.progress.count_sample(state.diagnostics);
      return &state.sample;
    }
  }
  if (state.options.show_progress) state.diagnostics.progress("");
  if (state.totals.skipped_guests != 0) {
    state.diagnostics.notice("left out " + format_count(state.totals.skipped_guests, "guest sample"));
  }
  return nullptr;
}

void SampleStream::set_observer(StreamObserver observer) { state_->observer = std::move(observer); }
void SampleStream::describe_tasks(const RecordObserver& emit) const { state_->tracker.describe(emit); }
const RecordingInfo& SampleStream::info() const { return state_->source->info(); }
const StreamOptions& SampleStream::options() const { return state_->options; }
const RecordingTotals& SampleStream::totals() const { return state_->totals; }

std::unique_ptr<SampleStream> open_samples(const std::string& path, StreamOptions options, Diagnostics& diagnostics) {
  if (options.symbols.sysroot.empty()) options.symbols.sysroot = options.search.sysroot;
  const std::size_t slash = path.rfind('/');
  if (path != "-") options.search.recording_folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  auto source = with_held_blocks(open_recording(path, diagnostics), path, options.heap_histories.get(), diagnostics);
  return std::make_unique<SampleStream>(std::move(source), options, diagnostics);
}

}  // namespace regprof
