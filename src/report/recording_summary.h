#pragma once

#include "base/os/sink.h"
#include "perfdata/read/recording_reader.h"

namespace regprof {

/// What `regprof info` says. It has counts and the recording's own description, and no address or register.
class RecordingSummary {
 public:
  /// `reader` outlives the summary.
  explicit RecordingSummary(const RecordingReader& reader) : info_(reader.info()), facts_(reader.facts()) {}

  void add(const Record& record);

  /// Once the reader has reached its end.
  void write_text(Sink& out, bool with_build_ids) const;
  void write_json(Sink& out) const;

 private:
  [[nodiscard]] std::uint64_t samples_of(const Event& event) const;
  [[nodiscard]] std::uint64_t sample_count() const;
  [[nodiscard]] std::string describe_container() const;

  const RecordingInfo& info_;
  const ContainerFacts& facts_;
  /// By Event::index.
  std::vector<std::uint64_t> samples_;
  std::uint64_t lost_ = 0;
  std::optional<std::uint64_t> first_time_ns_;
  std::optional<std::uint64_t> last_time_ns_;
  /// Before the first sample's time if a wait began earlier.
  std::uint64_t start_ns_ = UINT64_MAX;
};

}  // namespace regprof
