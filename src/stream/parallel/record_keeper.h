#pragma once

#include <deque>
#include <memory_resource>
#include <vector>

#include "perfdata/records/record.h"

namespace regprof {

/// Copies what records' views show, so that the records outlast their source's next call.
class RecordKeeper {
 public:
  /// Views into `lasting` are left as they are.
  explicit RecordKeeper(Bytes lasting) : lasting_(lasting) {}

  /// Points the views at copies.
  void keep(Record& record);
  void keep(std::string_view& text);
  /// Drops all copies.
  void clear();

 private:
  void keep(RawSample& sample);
  void keep(Bytes& bytes);
  void keep(Words& words);

  Bytes lasting_;
  std::pmr::monotonic_buffer_resource memory_{std::size_t{64} << 10};
  std::deque<std::vector<CapturedValue>> values_;
};

}  // namespace regprof
