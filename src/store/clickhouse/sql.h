#pragma once

// The only ways in which a text from outside gets into a statement.

#include <algorithm>
#include <span>
#include <string>
#include <string_view>

#include "store/content_id.h"

namespace regprof::store {

/// A string literal for any bytes.
[[nodiscard]] std::string sql_text(std::string_view text);

/// A condition that holds if the string `expression` matches `pattern` in the sense of `wildcard_matches`.
[[nodiscard]] std::string sql_matches(std::string_view expression, std::string_view pattern);

/// Calls `visit` with as many ids at a time as fit into a statement, under the default `max_query_size`.
template <class Visit>
void for_each_id_chunk(std::span<const ContentId> ids, Visit visit) {
  constexpr std::size_t kMostIds = 10'000;
  for (std::size_t first = 0; first < ids.size(); first += kMostIds)
    visit(ids.subspan(first, std::min(kMostIds, ids.size() - first)));
}

/// What follows IN, for one such chunk.
[[nodiscard]] std::string sql_id_set(std::span<const ContentId> ids);

/// A DateTime.
[[nodiscard]] std::string sql_time(std::uint64_t seconds);

}  // namespace regprof::store
