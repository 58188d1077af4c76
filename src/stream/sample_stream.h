#pragma once

#include <memory>

#include "attribute/policy.h"
#include "binary/module_store.h"
#include "model/sample.h"
#include "perfdata/records/record_source.h"
#include "symbols/symbolizer.h"

namespace regprof {

class ProcessTable;

struct StreamOptions {
  SearchOptions search;
  SymbolOptions symbols;
  AttributionPolicy policy;
  /// Without this, samples have no locations.
  bool symbolize = true;
  /// Report progress once a read has taken a second.
  bool show_progress = false;
};

/// The pipeline: takes records from a file or from the kernel, and gives corrected, unwound and named samples.
class SampleStream {
 public:
  SampleStream(std::unique_ptr<RecordSource> source, const StreamOptions& options, Diagnostics& diagnostics);
  ~SampleStream();

  /// The next sample in time order, valid until the next call. Null at the end.
  const Sample* next();

  /// Has `next` show each record that is not a sample, heartbeats included, once it has been applied.
  void on_record(std::function<void(const Record&)> observer);

  [[nodiscard]] const RecordingInfo& info() const;
  [[nodiscard]] const RecordingTotals& totals() const;
  [[nodiscard]] const ProcessTable& processes() const;
  [[nodiscard]] Symbolizer& symbolizer();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The samples of a recording. "-" is standard input.
[[nodiscard]] std::unique_ptr<SampleStream> open_samples(const std::string& path, StreamOptions options,
                                                         Diagnostics& diagnostics);

}  // namespace regprof
