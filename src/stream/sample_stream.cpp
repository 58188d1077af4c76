#include "stream/sample_stream.h"

#include "base/text/quantity.h"
#include "perfdata/read/recording_reader.h"
#include "regprof/error.h"
#include "stream/heap/heap_source.h"
#include "stream/marked_stacks.h"
#include "stream/parallel/read_ahead.h"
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
        resolver(options, source->info(), diagnostics),
        ahead(options, *source, diagnostics) {}

  /// Null at the end.
  Sample* next_resolved() {
    while (true) {
      while (may_read_ahead()) read_one_ahead();
      if (PendingRecord* pending = ahead.pop(resolver.stacks())) {
        if (pending->is_sample()) return resolve(pending->sample, pending->stack);
        observe(pending->record, pending->module);
        continue;
      }
      if (failure) std::rethrow_exception(failure);
      const Record* record = has_read_all_ahead ? nullptr : next_record();
      if (record == nullptr) return nullptr;
      if (const auto* raw = std::get_if<RawSample>(&record->body)) {
        tracker.track(*record, *raw, sample);
        return resolve(sample, StackOutcome::unresolved);
      }
      tracker.apply(*record, [this](const Record& applied, const Module* module) { observe(applied, module); });
    }
  }

  Sample* resolve(Sample& tracked, StackOutcome stack) {
    unordered_run = is_of_virtual_machine(*tracked.raw) ? 0 : unordered_run + 1;
    stack_mark = marks.find(tracked);
    stack_mark ? resolver.resolve_without_stack(tracked) : resolver.resolve(tracked, stack);
    return &tracked;
  }

  [[nodiscard]] bool may_read_ahead() const {
    // A shorter run is over before the threads and their caches would be ready.
    constexpr std::uint64_t kLeastRunForThreads = 256;
    // Stored stacks are decoded in less time than it takes to hand them to another core.
    return options.jobs > 1 && stored_format == 0 && unordered_run >= kLeastRunForThreads && !has_read_all_ahead &&
           ahead.wants_more() && source->has_backlog();
  }

  /// A failure waits until the records before it have been given.
  void read_one_ahead() try {
    const Record* record = next_record();
    has_read_all_ahead = record == nullptr;
    if (record != nullptr) ahead.push(*record, tracker);
  } catch (const Error&) {
    failure = std::current_exception();
    has_read_all_ahead = true;
  }

  const Record* next_record() {
    const AttributionPolicy& policy = options.policy;
    while (const Record* record = source->next()) {
      const auto* raw = std::get_if<RawSample>(&record->body);
      if (raw == nullptr || !is_guest(raw->mode()) || policy.guest != GuestPolicy::skip || policy.raw) return record;
      ++totals.skipped_guests;
    }
    return nullptr;
  }

  void observe(const Record& record, const Module* module) {
    resolver.observe(record);
    if (std::holds_alternative<KernelSymbolRecord>(record.body)) marks.clear();
    if (observer.on_record) observer.on_record(record, module);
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
      ahead.forget(*module);
      tracker.evict(*module);
    }
  }

  /// False if the sample is not to be given.
  bool join_waits(Sample& resolved) {
    const bool is_wakeup = resolved.event->role == EventRole::wakeup;
    resolved.wait.reset();
    if (options.symbolize && is_wakeup) waits.note_wakeup(resolved);
    if (options.symbolize && resolved.event->traits().is_waiting) waits.explain(resolved);
    return !is_wakeup || options.gives_wakeups;
  }

  std::unique_ptr<RecordSource> source;
  StreamOptions options;
  Diagnostics& diagnostics;
  Tracker tracker;
  Resolver resolver;
  ReadAhead ahead;
  const std::uint32_t stored_format = resolver.stacks().stored_format();
  MarkedStacks marks;
  std::optional<std::uint32_t> stack_mark;
  WaitExplainer waits;
  StreamObserver observer;
  RecordingTotals totals;
  ReadProgress progress;
  /// Serves while nothing is read ahead.
  Sample sample;
  /// How many samples in a row any thread could have resolved.
  std::uint64_t unordered_run = 0;
  bool has_read_all_ahead = false;
  std::exception_ptr failure;
};

SampleStream::SampleStream(std::unique_ptr<RecordSource> source, const StreamOptions& options, Diagnostics& diagnostics)
    : state_(std::make_unique<State>(std::move(source), options, diagnostics)) {}

SampleStream::~SampleStream() = default;

const Sample* SampleStream::next() {
  State& state = *state_;
  while (Sample* sample = state.next_resolved()) {
    if (!state.join_waits(*sample)) continue;
    if (state.options.show_progress) state.progress.count_sample(state.diagnostics);
    return sample;
  }
  if (state.options.show_progress) state.diagnostics.progress("");
  if (state.totals.skipped_guests != 0) {
    state.diagnostics.notice("left out " + format_count(state.totals.skipped_guests, "guest sample"));
  }
  return nullptr;
}

void SampleStream::mark_stack(std::uint32_t number) {
  State& state = *state_;
  // Format 1 has no tail that can be read in part.
  if (state.stored_format < 2 || !MarkedStacks::can_mark(state.sample) || state.sample.notes.has(Note::malformed))
    return;
  if (state.resolver.has_lasting_names(state.sample)) state.marks.mark(state.sample, number);
}

std::optional<std::uint32_t> SampleStream::stack_mark() const { return state_->stack_mark; }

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
