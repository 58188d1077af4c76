#pragma once

#include <functional>
#include <memory>
#include <string>

#include "model/sample.h"
#include "perfdata/records/record_source.h"
#include "process/process_table.h"
#include "stream/stream_options.h"

namespace regprof {

/// What a stream tells besides its samples. Each comes in order with them, from within `SampleStream::next`.
struct StreamObserver {
  /// Each record that is not a sample, heartbeats included.
  RecordObserver on_record;
  /// A live stream is about to close a module's files, since no later sample can be in it.
  std::function<void(const Module&)> on_eviction;
};

/// Takes records from a file or from the kernel through a Tracker and a Resolver, and gives corrected, unwound and
/// named samples.
class SampleStream {
 public:
  SampleStream(std::unique_ptr<RecordSource> source, const StreamOptions& options, Diagnostics& diagnostics);
  ~SampleStream();

  /// The next sample in time order, valid until the next call. Null at the end.
  const Sample* next();

  /// For a consumer that needs each stack only once. Later samples with the current one's stack may then come without
  /// frames, locations and registers, and with this number in `stack_mark` instead.
  void mark_stack(std::uint32_t number);
  [[nodiscard]] std::optional<std::uint32_t> stack_mark() const;

  void set_observer(StreamObserver observer);
  /// Gives records for the threads and mappings that there are by now, so that a file can begin in mid-stream.
  void describe_tasks(const RecordObserver& emit) const;

  [[nodiscard]] const RecordingInfo& info() const;
  [[nodiscard]] const StreamOptions& options() const;
  [[nodiscard]] const RecordingTotals& totals() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The samples of a recording. "-" is standard input.
[[nodiscard]] std::unique_ptr<SampleStream> open_samples(const std::string& path, StreamOptions options,
                                                         Diagnostics& diagnostics);

}  // namespace regprof
