#include "stream/sample_stream.h"

#include <fmt/format.h>

#include "attribute/attributor.h"
#include "attribute/classify.h"
#include "attribute/stored.h"
#include "base/text/quantity.h"
#include "perfdata/read/recording_reader.h"
#include "process/process_table.h"
#include "stream/binary_code_view.h"
#include "stream/counter_growth.h"
#include "stream/kernel_abi.h"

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

std::uint64_t weight_of(const RawSample& raw, const perf_event_attr& attr) {
  if (raw.has(PERF_SAMPLE_PERIOD)) return raw.period;
  return attr.freq == 0 && attr.sample_period != 0 ? attr.sample_period : 1;
}

}  // namespace

struct SampleStream::State {
  State(std::unique_ptr<RecordSource> records, const StreamOptions& stream_options, Diagnostics& messages)
      : source(std::move(records)),
        options(stream_options),
        diagnostics(messages),
        modules(options.search, source->info(), diagnostics),
        symbolizer(options.symbols, source->info(), unwinder, diagnostics) {}

  void apply(const Record& record);
  bool resolve(const Record& record, const RawSample& raw);
  void attribute(const RawSample& raw, const Surroundings& around);
  void unwind_kept_stack(const RawSample& raw, const Surroundings& around);
  void locate(const RawSample& raw, const Surroundings& around, FrameOwner owner);
  void learn_kernel_abi(const Event& event);

  std::unique_ptr<RecordSource> source;
  StreamOptions options;
  Diagnostics& diagnostics;
  ModuleStore modules;
  ProcessTable processes{modules};
  Unwinder unwinder;
  Symbolizer symbolizer;
  BinaryCodeView code{unwinder, symbolizer};
  Attributor attributor;
  CounterGrowth counter_growth;
  std::optional<Abi> kernel_abi;
  std::function<void(const Record&)> observer;
  RecordingTotals totals;
  ReadProgress progress;
  Sample sample;
};

void SampleStream::State::apply(const Record& record) {
  processes.apply(record);
  symbolizer.observe(record);
  if (const auto* lost = std::get_if<LostRecord>(&record.body)) totals.lost += lost->count;
  if (const auto* throttle = std::get_if<ThrottleRecord>(&record.body))
    totals.throttles += throttle->is_throttled ? 1 : 0;
  if (observer) observer(record);
}

void SampleStream::State::learn_kernel_abi(const Event& event) {
  kernel_abi = recorded_kernel_abi(source->info());
  if (kernel_abi || (event.attr.sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR)) == 0) return;
  const std::string& machine = source->info().machine;
  diagnostics.warn(fmt::format("there is no register table for {}, so only IPs and recorded callchains are shown",
                               machine.empty() ? "this recording's unnamed architecture" : machine));
}

bool SampleStream::State::resolve(const Record& record, const RawSample& raw) {
  const bool is_guest_sample = is_guest(raw.mode()) && !options.policy.raw;
  if (is_guest_sample && options.policy.guest == GuestPolicy::skip) {
    ++totals.skipped_guests;
    return false;
  }
  if (!kernel_abi && sample.event != record.event) learn_kernel_abi(*record.event);
  sample.event = record.event;
  sample.raw = &raw;
  sample.origin = record.origin;
  sample.comm = raw.has(PERF_SAMPLE_TID) ? processes.thread_name(raw.pid, raw.tid) : std::string_view{};
  sample.weight = weight_of(raw, record.event->attr);
  sample.companions.clear();
  if (raw.has(PERF_SAMPLE_READ)) counter_growth.weigh(sample, source->info());

  const Process& process = processes.process(raw.pid);
  const Surroundings around{record.event->attr, kernel_abi, process.space, processes.kernel(), process.is_in_exec};
  const FrameOwner owner{raw.pid, raw.time_ns};
  code.set_owner(owner);
  attribute(raw, around);
  if (process.is_in_exec && (raw.mode() == Mode::user || !raw.user_stack.empty())) processes.mark_exec_done(raw.pid);
  if (is_guest_sample) hide_host_registers(options.policy.guest, around, sample);
  if (!sample.abi && kernel_abi) sample.abi = abi_by_mappings(process.space, *kernel_abi);
  locate(raw, around, owner);
  return true;
}

void SampleStream::State::attribute(const RawSample& raw, const Surroundings& around) {
  const bool is_stored = source->info().regprof_format != 0 && !options.search.live;
  if (is_stored && restore_attribution(raw, around, sample)) {
    if (sample.stack_end != StackEnd::root && !raw.user_stack.empty()) unwind_kept_stack(raw, around);
    return;
  }
  if (options.policy.raw) {
    attributor.take_as_given(raw, around, code, sample);
  } else {
    attributor.attribute(raw, around, code, sample);
  }
  if (is_stored) sample.notes.add(Note::malformed);
}

/// With `record --keep-stacks`, a stack that broke can be finished later by a debug file that was missing then.
void SampleStream::State::unwind_kept_stack(const RawSample& raw, const Surroundings& around) {
  if (!sample.user_regs || !sample.user_regs->sp() || sample.notes.any_correction()) return;
  std::vector<Frame> user;
  const StackEnd end =
      unwinder.unwind({*sample.user_regs, raw.user_stack, {*sample.user_regs->sp()}, around.user}, user);
  if (end != StackEnd::root) return;
  std::erase_if(sample.frames, [](const Frame& frame) { return frame.mode == Mode::user; });
  sample.frames.insert(sample.frames.end(), user.begin(), user.end());
  sample.stack_end = end;
}

void SampleStream::State::locate(const RawSample& raw, const Surroundings& around, FrameOwner owner) {
  const auto branch_end = [&](std::uint64_t address) {
    const Frame frame = options.policy.raw ? around.frame_at({address}, sample.mode, Via::recorded)
                                           : classify_branch_end({address}, sample.mode, around);
    return BranchEnd{frame, options.symbolize ? &symbolizer.locate(frame, owner) : nullptr};
  };
  sample.branches.clear();
  for (std::size_t index = 0; index < raw.branches.size(); ++index) {
    sample.branches.push_back({branch_end(raw.branches.from(index)), branch_end(raw.branches.to(index))});
  }
  if (!options.symbolize) return;
  symbolizer.locate(sample.frames, owner, sample.locations);
  if (sample.notes.has(Note::skid) && !sample.ip && !sample.frames.empty())
    sample.locations[0] = &symbolizer.skid_stand_in();
}

SampleStream::SampleStream(std::unique_ptr<RecordSource> source, const StreamOptions& options, Diagnostics& diagnostics)
    : state_(std::make_unique<State>(std::move(source), options, diagnostics)) {}

SampleStream::~SampleStream() = default;

const Sample* SampleStream::next() {
  State& state = *state_;
  while (const Record* record = state.source->next()) {
    const auto* raw = std::get_if<RawSample>(&record->body);
    if (raw == nullptr) {
      state.apply(*record);
    } else if (state.resolve(*record, *raw)) {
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

void SampleStream::on_record(std::function<void(const Record&)> observer) { state_->observer = std::move(observer); }
const RecordingInfo& SampleStream::info() const { return state_->source->info(); }
const RecordingTotals& SampleStream::totals() const { return state_->totals; }
const ProcessTable& SampleStream::processes() const { return state_->processes; }
Symbolizer& SampleStream::symbolizer() { return state_->symbolizer; }

std::unique_ptr<SampleStream> open_samples(const std::string& path, StreamOptions options, Diagnostics& diagnostics) {
  if (options.symbols.sysroot.empty()) options.symbols.sysroot = options.search.sysroot;
  const std::size_t slash = path.rfind('/');
  if (path != "-") options.search.recording_folder = slash == std::string::npos ? "." : path.substr(0, slash + 1);
  return std::make_unique<SampleStream>(open_recording(path, diagnostics), options, diagnostics);
}

}  // namespace regprof
