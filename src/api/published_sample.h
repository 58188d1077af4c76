#pragma once

#include <vector>

#include "model/sample.h"
#include "regprof/details.h"
#include "regprof/samples.h"

namespace regprof::inline v1 {

/// The data behind every SampleDetails. Callers never see its layout, so it is free to grow.
struct PublishedDetails final : SampleDetails {
  struct OfFrame {
    Via via = Via::sample;
    std::string_view runtime;
  };

  std::vector<SampleLabel> all_labels;
  /// One for each NamedFrame.
  std::vector<OfFrame> frames;
  StackEnd stack_end = StackEnd::not_sampled;
};

/// A sample in the public types. One object is reused for sample after sample, so that its vectors keep their memory.
struct PublishedSample {
  CorrectedSample sample;
  PublishedDetails details;

  /// Returns `&sample`. With null, it forgets the last sample and returns null.
  const CorrectedSample* assign(const Sample* source);
};

/// Appends the frame, after one for each call that is inlined in it.
void append_named_frames(const Frame& frame, const Location& location, std::vector<NamedFrame>& frames);

}  // namespace regprof::inline v1
