#include "perfdata/header/label_index.h"

namespace regprof {

void LabelIndex::add(std::string_view key, std::string_view value) {
  auto entry = keys.find(key);
  if (entry == keys.end()) {
    has_all_keys = keys.size() < kMostKeys;
    if (!has_all_keys) return;
    entry = keys.emplace(key, Values{}).first;
  }
  Values& values = entry->second;
  if (!values.is_listed || values.list.contains(value)) return;
  values.list.emplace(value);
  values.bytes += value.size();
  if (values.list.size() > kMostValues || values.bytes > kMostBytesOfValues) values = {.is_listed = false};
}

}  // namespace regprof
