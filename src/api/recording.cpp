#include "regprof/recording.h"

#include "api/conversions.h"
#include "api/messages.h"
#include "api/published_sample.h"

namespace regprof::inline v1 {

struct Recording::State {
  State(const std::string& path, const LookupOptions& options)
      : diagnostics(warning_listener(options)), stream(open_samples(path, stream_options(options), diagnostics)) {}

  Diagnostics diagnostics;
  std::unique_ptr<SampleStream> stream;
  PublishedSample current;
};

Recording::Recording(const std::string& path, const LookupOptions& options)
    : state_(with_library_errors(Messenger::reader, [&] { return std::make_unique<State>(path, options); })) {}
Recording::Recording(Recording&&) noexcept = default;
Recording& Recording::operator=(Recording&&) noexcept = default;
Recording::~Recording() = default;

const CorrectedSample* Recording::next() {
  return state_->current.assign(with_library_errors(Messenger::reader, [&] { return state_->stream->next(); }));
}

const SampleDetails& Recording::details() const { return state_->current.details; }
std::uint64_t Recording::lost() const { return state_->stream->totals().lost; }

}  // namespace regprof::inline v1
