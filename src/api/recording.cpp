#include "regprof/recording.h"

#include "api/bridge.h"

namespace regprof::inline v1 {

struct Recording::State {
  State(const std::string& path, const LookupOptions& options)
      : diagnostics(warning_listener(options)), stream(open_samples(path, stream_options(options), diagnostics)) {}

  Diagnostics diagnostics;
  std::unique_ptr<SampleStream> stream;
  CorrectedSample sample;
};

Recording::Recording(const std::string& path, const LookupOptions& options)
    : state_(std::make_unique<State>(path, options)) {}
Recording::Recording(Recording&&) noexcept = default;
Recording& Recording::operator=(Recording&&) noexcept = default;
Recording::~Recording() = default;

const CorrectedSample* Recording::next() { return publish_next(*state_->stream, state_->sample); }
std::uint64_t Recording::lost() const { return state_->stream->totals().lost; }

}  // namespace regprof::inline v1
