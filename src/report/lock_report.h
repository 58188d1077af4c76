#pragma once

#include <span>

#include "analysis/locks/lock_table.h"
#include "base/text/json_writer.h"
#include "terminal/text_page.h"

namespace regprof {

/// The first `limit` of the locks, each with its waiters and its holders.
void write_locks(std::span<const LockUse> locks, std::size_t limit, TextPage& page);
/// The members "waiters" and "holders" of the lock with that name.
void write_lock_parties_json(std::span<const LockUse> locks, std::string_view name, JsonWriter& json);

}  // namespace regprof
