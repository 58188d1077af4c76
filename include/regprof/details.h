#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "regprof/export.h"

namespace regprof::inline v1 {

/// A key and a text on a sample, such as the service that it belongs to.
struct SampleLabel {
  std::string_view key;
  std::string_view value;
};

/// What is known of a sample and its frames beyond the fields of CorrectedSample and NamedFrame. Those structs cannot
/// grow without breaking the programs that were compiled with them, so every further fact is a function here.
///
/// The library owns it. It and its texts are valid as long as the sample is. A `frame` is an index into the sample's
/// frames, and one past their end is a UsageError.
class REGPROF_API SampleDetails {
 public:
  SampleDetails(const SampleDetails&) = delete;
  SampleDetails& operator=(const SampleDetails&) = delete;

  /// The recording's labels and the sample's own, sorted by key.
  [[nodiscard]] std::span<const SampleLabel> labels() const;
  [[nodiscard]] std::optional<std::string_view> label(std::string_view key) const;

  /// The runtime whose language the frame's function is written in, such as "python". Empty for native code.
  [[nodiscard]] std::string_view runtime(std::size_t frame) const;

  /// As `regprof script --format jsonl` prints them. Unlike the enumerations in the structs, these can be values that
  /// are newer than the caller.
  [[nodiscard]] std::string_view via_name(std::size_t frame) const;
  [[nodiscard]] std::string_view stack_end_name() const;

 protected:
  SampleDetails() = default;
  ~SampleDetails() = default;
};

}  // namespace regprof::inline v1
