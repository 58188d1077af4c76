#include "regprof/session.h"

#include "api/conversions.h"
#include "api/messages.h"
#include "api/published_sample.h"
#include "capture/session/live_session.h"

namespace regprof::inline v1 {
namespace {

/// The capture checks these too, but words its remedies for the command line.
void check_options(const SessionOptions& options) {
  if (options.command.empty() && options.pids.empty()) {
    throw UsageError("there is nothing to record", "Set SessionOptions::command or SessionOptions::pids.");
  }
  if (options.frequency_hz == 0) {
    throw UsageError("the rate cannot be zero", "Set SessionOptions::frequency_hz to a number of samples a second.");
  }
  if (options.duration && options.duration->count() <= 0) {
    throw UsageError("the duration must be more than zero", "Leave SessionOptions::duration empty for no limit.");
  }
}

CaptureOptions capture_options(const SessionOptions& options) {
  check_options(options);
  CaptureOptions capture;
  capture.target.command = options.command;
  capture.target.pids = options.pids;
  capture.events = options.events;
  capture.frequency_hz = options.frequency_hz;
  capture.duration = options.duration;
  capture.handle_signals = false;
  return capture;
}

}  // namespace

struct Session::State {
  explicit State(const SessionOptions& options) : diagnostics(warning_listener(options.lookup)) {
    auto source = std::make_unique<LiveSession>(capture_options(options), diagnostics);
    session = source.get();
    StreamOptions live = stream_options(options.lookup);
    live.search.live = live.symbols.live = true;
    stream.emplace(std::move(source), live, diagnostics);
    session->start();
  }

  Diagnostics diagnostics;
  /// The stream owns it.
  LiveSession* session = nullptr;
  std::optional<SampleStream> stream;
  PublishedSample current;
};

Session::Session(const SessionOptions& options)
    : state_(with_library_errors(Messenger::session, [&] { return std::make_unique<State>(options); })) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const CorrectedSample* Session::next() {
  return state_->current.assign(with_library_errors(Messenger::session, [&] { return state_->stream->next(); }));
}

const SampleDetails& Session::details() const { return state_->current.details; }
void Session::stop() { state_->session->stop(); }
int Session::wait() {
  return with_library_errors(Messenger::session, [&] { return state_->session->wait(); });
}
std::uint64_t Session::lost() const { return state_->stream->totals().lost; }

}  // namespace regprof::inline v1
