#include "regprof/session.h"

#include "api/bridge.h"
#include "capture/session/live_session.h"

namespace regprof::inline v1 {
namespace {

CaptureOptions capture_options(const SessionOptions& options) {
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
  CorrectedSample sample;
};

Session::Session(const SessionOptions& options) : state_(std::make_unique<State>(options)) {}
Session::Session(Session&&) noexcept = default;
Session& Session::operator=(Session&&) noexcept = default;
Session::~Session() = default;

const CorrectedSample* Session::next() { return publish_next(*state_->stream, state_->sample); }
void Session::stop() { state_->session->stop(); }
int Session::wait() { return state_->session->wait(); }
std::uint64_t Session::lost() const { return state_->stream->totals().lost; }

}  // namespace regprof::inline v1
