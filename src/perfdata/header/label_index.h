#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>

namespace regprof {

/// The values that each label has in a file's samples, by which a reader can pass over the file.
struct LabelIndex {
  static constexpr std::size_t kMostKeys = 64;
  static constexpr std::size_t kMostValues = 1024;
  static constexpr std::size_t kMostBytesOfValues = std::size_t{32} << 10;

  struct Values {
    /// False once there were too many to list. The list is then empty.
    bool is_listed = true;
    std::set<std::string, std::less<>> list;
    std::size_t bytes = 0;
  };

  void add(std::string_view key, std::string_view value);

  std::map<std::string, Values, std::less<>> keys;
  /// False if samples have keys that are not here.
  bool has_all_keys = true;
};

}  // namespace regprof
