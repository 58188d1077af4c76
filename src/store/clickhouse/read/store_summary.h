#pragma once

#include "base/os/sink.h"
#include "store/clickhouse/read/inventory.h"
#include "terminal/text_page.h"

namespace regprof::store {

/// What `regprof info` says of a store.
class StoreSummary {
 public:
  /// Of the samples that pass the filter's dates and labels. Throws Error.
  StoreSummary(const ServerAddress& address, const FilterSpec& filter);

  void write_text(TextPage& page) const;
  void write_json(Sink& out) const;

 private:
  [[nodiscard]] std::uint64_t sum_of(std::uint64_t RecordingGroup::* field) const;
  [[nodiscard]] std::vector<std::string> hosts() const;
  [[nodiscard]] std::vector<std::string> events() const;

  std::string url_;
  std::string cluster_;
  std::vector<RecordingGroup> groups_;
  std::vector<Interval> times_;
  std::map<std::string, std::vector<StoredLabelValue>> labels_;
  std::vector<HostDrops> drops_;
};

}  // namespace regprof::store
