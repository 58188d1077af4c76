#include "record/recorder.h"

#include <fmt/format.h>
#include <malloc.h>
#include <unistd.h>

#include <cerrno>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "capture/session/live_session.h"
#include "capture/session/session_checks.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"
#include "stream/sample_stream.h"

namespace regprof {
namespace {

/// Heartbeats come several times a second, so a killed recorder loses less than a second.
constexpr std::uint64_t kFlushIntervalNs = 500'000'000;

SinkOptions sink_options(const RecorderOptions& options, const LiveSession& session, ClockReference clock) {
  const CaptureOptions& capture = options.capture;
  return {.kept = {capture.kept_user_slots, capture.kept_intr_slots, capture.keep_stacks},
          .writer = {.is_interrupted = [&session] { return session.was_signalled(); }},
          .command_line = options.command_line,
          .labels = options.labels,
          .earlier_time = session.info().time.value_or(TimeAccount{}),
          .clock = clock};
}

/// A rotating recorder at a low rate shares its machine for weeks. If it is starved of CPU time, it should cut stacks
/// and count losses rather than grow, so its queue holds about half a minute of samples.
CaptureOptions capture_options_of(const RecorderOptions& options) {
  constexpr std::uint64_t kBytesPerHz = 30 * (std::uint64_t{16} << 10);
  constexpr std::uint64_t kSmallestQueueBytes = std::uint64_t{24} << 20;
  CaptureOptions capture = options.capture;
  const bool has_other_samples =
      capture.off_cpu || capture.heap_bytes || !capture.calls.empty() || capture.events.size() > 1;
  if (options.rotation.interval.count() == 0 || !capture.frequency_hz || has_other_samples) return capture;
  const std::uint64_t rate_hz = std::min<std::uint64_t>(*capture.frequency_hz, 1000) * online_cpus().size();
  capture.queue_bytes = std::min(capture.queue_bytes, std::max(rate_hz * kBytesPerHz, kSmallestQueueBytes));
  return capture;
}

bool is_unreadable(const Module& module) {
  return module.kind() == ModuleKind::file && module.elf() == nullptr && access(module.path().c_str(), R_OK) != 0 &&
         errno == EACCES;
}

class Recorder {
 public:
  Recorder(const RecorderOptions& options, std::unique_ptr<LiveSession> session, Diagnostics& diagnostics)
      : options_(options),
        diagnostics_(diagnostics),
        session_(*session),
        stream_(std::move(session),
                {.search = {.live = true},
                 .symbols = {.live = true},
                 .symbolize = false,
                 .gives_wakeups = true,
                 .jobs = options.jobs},
                diagnostics),
        names_(stream_.options().symbols, stream_.info(), diagnostics),
        rotation_(options.path, options.rotation, diagnostics) {}

  RecorderSummary run() {
    // The file gets its name only once the command has started, so a failure before that costs no older file.
    open_file();
    session_.start();
    std::optional<int> exit_status;
    try {
      flush();
      diagnostics_.notice("recording " + session_.description());
      copy_samples();
      if (is_held_back()) exit_status = session_.wait();
      close_file();
    } catch (const Error& error) {
      // The signal is the command's too.
      if (session_.was_signalled()) session_.wait();
      // The finished files are whole, and archiving them may be what frees the disk.
      finish_hooks();
      if (summary_.hook_failure) diagnostics_.warn(summary_.hook_failure->what());
      throw Error(error.what(),
                  error.remedy() + (summary_.samples == 0 ? "" : " What was written so far can be read."));
    }
    diagnostics_.progress("");
    summary_.exit_status = exit_status ? *exit_status : session_.wait();
    summary_.was_signalled = session_.was_signalled();
    report_variables();
    report_call_ends();
    finish_hooks();
    return summary_;
  }

 private:
  void finish_hooks() {
    // One signal may have ended the recording. Any other ends the wait.
    const unsigned expected_signals = session_.was_signalled() ? 1 : 0;
    rotation_.finish([&] { return session_.signal_count() > expected_signals; });
    summary_.hook_failure = rotation_.failure();
  }

  void report_variables() {
    for (const auto& [key, count] : labelled_) {
      if (count != 0) {
        diagnostics_.notice(
            fmt::format("'{}' is known in {} of the samples", printable(key), format_share(count, summary_.samples)));
      } else {
        diagnostics_.warn(fmt::format(
            "'{}' is known in no sample: its function was not on the stack, a pointer was null, or it is optimised out",
            printable(key)));
      }
    }
  }

  void report_call_ends() {
    const auto calls = [&](CallEnd end) { return call_ends_.at(static_cast<std::size_t>(end)); };
    if (const std::uint64_t count = calls(CallEnd::never_returned))
      diagnostics_.notice(format_count(count, "call") + " never returned");
    if (const std::uint64_t count = calls(CallEnd::still_running))
      diagnostics_.notice(format_count(count, "call") + " had not returned when the recording ended");
    if (const std::uint64_t count = calls(CallEnd::not_seen)) {
      diagnostics_.warn(fmt::format("the end of {} was not seen: {}", format_count(count, "call"),
                                    summary_.totals.lost != 0
                                        ? "samples were lost meanwhile. `--call-graph dwarf,256` loses fewer"
                                        : "the return went to a caller without a probe, or never came"));
    }
  }

  [[nodiscard]] bool rotates() const { return options_.rotation.interval.count() > 0; }

  /// That a function is nowhere in the target shows only at the end, and such a failure must cost no older file either.
  [[nodiscard]] bool is_held_back() const {
    return summary_.samples == 0 && !options_.capture.calls.empty() && !rotates();
  }

  void flush() {
    if (is_held_back()) return;
    sink_->flush();
    announce_file();
  }

  void announce_file() {
    if (!std::exchange(is_announced_, true) && options_.on_new_file) options_.on_new_file(summary_.path);
  }

  void open_file() {
    is_announced_ = false;
    const ClockReference clock = read_clocks();
    // The name says when the samples begin, also while unwinding is behind.
    const std::uint64_t start_ns = file_started_ns_.value_or(clock.time_ns);
    summary_.path = rotates() ? rotation_.next_path(clock.date_of(start_ns)) : options_.path;
    sink_.emplace(OutputFile(summary_.path, OutputFile::Kind::recording), stream_.info(), names_,
                  sink_options(options_, session_, {clock.clock_id, start_ns, clock.date_of(start_ns)}));
  }

  void open_next_file() {
    while (true) {
      try {
        open_file();
        stream_.describe_tasks([this](const Record& record, const Module* module) { sink_->add(record, module); });
        return flush();
      } catch (const OutputInUse&) {
        // Another recorder with the same base path rotated in the same millisecond.
        continue;
      }
    }
  }

  void close_file() {
    sink_->finish();
    announce_file();
    ++summary_.files;
    summary_.bytes += sink_->bytes_written();
    update_summary();
    sink_.reset();
    if (options_.on_file_finished) options_.on_file_finished(summary_.path);
    if (rotates()) rotation_.file_finished(summary_.path);
  }

  void update_summary() {
    summary_.totals = stream_.totals();
    summary_.capture = stream_.info().capture;
    summary_.time = stream_.info().time.value_or(TimeAccount{});
  }

  void copy_samples() {
    const auto on_record = [this](const Record& record, const Module* module) {
      names_.observe(record);
      sink_->add(record, module);
      if (module != nullptr && is_unreadable(*module)) sink_->add_unreadable_file(module->path());
      if (std::holds_alternative<Heartbeat>(record.body)) keep_time(record.origin.time_ns.value_or(0));
    };
    stream_.set_observer({on_record, [this](const Module& module) { names_.forget(module); }});
    summary_.stacks.resize(stream_.info().events.size());
    while (const Sample* sample = stream_.next()) {
      sink_->add(*sample);
      if (!sample->event->has_measure()) continue;
      ++summary_.samples;
      if (sample->call) ++call_ends_.at(static_cast<std::size_t>(sample->call->end));
      for (const RecordedVariable& variable : sample->variables)
        labelled_[variable.key] += find_label(sample->labels, variable.key) ? 1U : 0U;
      const StackEnd end = sample->stack_end;
      if (end == StackEnd::not_sampled || end == StackEnd::unknown || end == StackEnd::no_user_state) continue;
      RecorderSummary::Stacks& stacks = summary_.stacks[sample->event->index];
      stacks.weight += sample->weight;
      if (end == StackEnd::root) stacks.whole_weight += sample->weight;
    }
  }

  /// Files are cut by the records' own clock, so each spans its interval even while unwinding is behind.
  void keep_time(std::uint64_t record_ns) {
    if (!file_started_ns_) file_started_ns_ = record_ns;
    if (rotates() && std::chrono::nanoseconds(record_ns - *file_started_ns_) >= options_.rotation.interval) {
      file_started_ns_ = record_ns;
      close_file();
      open_next_file();
      // Naming a file's code frees much, which the allocator would keep for as long as the recording runs.
      malloc_trim(0);
    }
    const std::uint64_t now_ns = monotonic_ns();
    if (now_ns - flushed_ns_ < kFlushIntervalNs) return;
    flushed_ns_ = now_ns;
    flush();
    rotation_.update();
    update_summary();
    diagnostics_.progress(fmt::format("[regprof {} s: {}, {}]", (now_ns - started_ns_) / 1'000'000'000,
                                      describe_samples(summary_),
                                      format_size(summary_.bytes + sink_->bytes_written())));
  }

  const RecorderOptions& options_;
  Diagnostics& diagnostics_;
  LiveSession& session_;
  SampleStream stream_;
  NameCollector names_;
  Rotation rotation_;
  std::optional<RecordingSink> sink_;
  bool is_announced_ = false;
  RecorderSummary summary_;
  /// By the key of a variable, the samples that have it.
  std::map<std::string, std::uint64_t> labelled_;
  /// By CallEnd.
  std::array<std::uint64_t, kCallEndNames.size()> call_ends_{};
  std::uint64_t started_ns_ = monotonic_ns();
  std::uint64_t flushed_ns_ = started_ns_;
  std::optional<std::uint64_t> file_started_ns_;
};

}  // namespace

RecorderSummary record_to_file(const RecorderOptions& options, Diagnostics& diagnostics) {
  return Recorder(options, std::make_unique<LiveSession>(capture_options_of(options), diagnostics), diagnostics).run();
}

RecorderSummary::Stacks RecorderSummary::worst_stacks() const {
  const auto share = [](Stacks some) {
    return some.weight == 0 ? 2 : static_cast<double>(some.whole_weight) / static_cast<double>(some.weight);
  };
  return stacks.empty() ? Stacks{} : std::ranges::min(stacks, {}, share);
}

std::string describe_samples(const RecorderSummary& summary) {
  std::string text = format_count(summary.samples, "sample");
  const RecorderSummary::Stacks stacks = summary.worst_stacks();
  if (stacks.weight != 0) text += fmt::format(", {} whole stacks", format_share(stacks.whole_weight, stacks.weight));
  if (summary.totals.lost != 0) text += fmt::format(", {} lost", format_count(summary.totals.lost));
  if (has_shortfall(summary.time, summary.capture)) {
    text += fmt::format(", {} of the CPU time unsampled",
                        format_share(summary.time.unsampled_ns(), summary.time.used_ns()));
  }
  return text;
}

}  // namespace regprof
