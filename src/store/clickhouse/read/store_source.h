#pragma once

#include <memory>
#include <optional>
#include <string>

#include "profile/load/summed_source.h"
#include "store/address.h"

namespace regprof::store {

/// What a command looks at. The engine sums over the rest, which for a fleet leaves far fewer rows.
struct RowDetail {
  /// Hosts, processes and threads.
  bool tasks = true;
  /// If set, only this label and those of waits. An empty key names none.
  std::optional<std::string> only_label{};
};

/// A ClickHouse store as an input. It connects when it is loaded, with the credentials of the environment.
[[nodiscard]] std::shared_ptr<SummedSource> open_store(ServerAddress address, RowDetail detail);

}  // namespace regprof::store
