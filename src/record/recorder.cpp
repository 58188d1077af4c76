#include "record/recorder.h"

#include <fmt/format.h>

#include "base/text/quantity.h"
#include "capture/session/live_session.h"
#include "regprof/error.h"
#include "stream/sample_stream.h"

namespace regprof {
namespace {

/// Heartbeats come several times a second, so a killed recorder loses less than a second.
constexpr std::uint64_t kFlushIntervalNs = 500'000'000;

SinkOptions sink_options(const RecorderOptions& options, const LiveSession& session) {
  const CaptureOptions& capture = options.capture;
  return {.kept = {capture.kept_user_slots, capture.kept_intr_slots, capture.keep_stacks},
          .writer = {.is_interrupted = [&session] { return session.was_signalled(); }},
          .command_line = options.command_line,
          .labels = options.labels};
}

class Recorder {
 public:
  Recorder(const RecorderOptions& options, std::unique_ptr<LiveSession> session, Diagnostics& diagnostics)
      : options_(options),
        diagnostics_(diagnostics),
        session_(*session),
        stream_(std::move(session), {.search = {.live = true}, .symbols = {.live = true}, .symbolize = false},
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

  [[nodiscard]] bool rotates() const { return options_.rotation.interval.count() > 0; }

  /// That a function is nowhere in the target shows only at the end, and such a failure must cost no older file either.
  [[nodiscard]] bool is_held_back() const {
    return summary_.samples == 0 && !options_.capture.calls.empty() && !rotates();
  }

  void flush() {
    if (!is_held_back()) sink_->flush();
  }

  void open_file() {
    summary_.path = rotates() ? rotation_.next_path() : options_.path;
    sink_.emplace(OutputFile(summary_.path, OutputFile::Kind::recording), stream_.info(), names_,
                  sink_options(options_, session_));
  }

  void open_next_file() {
    while (true) {
      try {
        open_file();
        stream_.describe_tasks([this](const Record& record, const Module* module) { sink_->add(record, module); });
        return sink_->flush();
      } catch (const OutputInUse&) {
        // Another recorder with the same base path rotated in the same millisecond.
        continue;
      }
    }
  }

  void close_file() {
    sink_->finish();
    ++summary_.files;
    summary_.bytes += sink_->bytes_written();
    summary_.totals = stream_.totals();
    sink_.reset();
    if (rotates()) rotation_.file_finished(summary_.path);
  }

  void copy_samples() {
    const auto on_record = [this](const Record& record, const Module* module) {
      names_.observe(record);
      sink_->add(record, module);
      if (std::holds_alternative<Heartbeat>(record.body)) keep_time(record.origin.time_ns.value_or(0));
    };
    stream_.set_observer({on_record, [this](const Module& module) { names_.forget(module); }});
    while (const Sample* sample = stream_.next()) {
      sink_->add(*sample);
      ++summary_.samples;
      const StackEnd end = sample->stack_end;
      if (end != StackEnd::not_sampled && end != StackEnd::unknown && end != StackEnd::no_user_state) ++summary_.stacks;
      if (end == StackEnd::root) ++summary_.whole_stacks;
    }
  }

  /// Files are cut by the records' own clock, so each spans its interval even while unwinding is behind.
  void keep_time(std::uint64_t record_ns) {
    if (!file_started_ns_) file_started_ns_ = record_ns;
    if (rotates() && std::chrono::nanoseconds(record_ns - *file_started_ns_) >= options_.rotation.interval) {
      file_started_ns_ = record_ns;
      close_file();
      open_next_file();
    }
    const std::uint64_t now_ns = monotonic_ns();
    if (now_ns - flushed_ns_ < kFlushIntervalNs) return;
    flushed_ns_ = now_ns;
    flush();
    rotation_.update();
    summary_.totals = stream_.totals();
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
  RecorderSummary summary_;
  std::uint64_t started_ns_ = monotonic_ns();
  std::uint64_t flushed_ns_ = started_ns_;
  std::optional<std::uint64_t> file_started_ns_;
};

}  // namespace

RecorderSummary record_to_file(const RecorderOptions& options, Diagnostics& diagnostics) {
  return Recorder(options, std::make_unique<LiveSession>(options.capture, diagnostics), diagnostics).run();
}

std::string describe_samples(const RecorderSummary& summary) {
  std::string text = format_count(summary.samples, "sample");
  if (summary.stacks != 0) text += fmt::format(", {} whole stacks", format_share(summary.whole_stacks, summary.stacks));
  if (summary.totals.lost != 0) text += fmt::format(", {} lost", format_count(summary.totals.lost));
  return text;
}

}  // namespace regprof
