#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "base/text/json_writer.h"

namespace regprof {

/// The long columns of numbers in a page. A browser reads millions of them several times faster as LEB128 than as JSON,
/// which only says where each column lies: `Column` of viewer/src/data/columns.js.
class PageColumns {
 public:
  /// `number_of` gives an unsigned number for each item.
  template <class Items, class NumberOf>
  void write(JsonWriter& json, const Items& items, NumberOf number_of) {
    json.begin_object().member("offset", bytes_.size()).member("length", std::size(items)).end_object();
    for (const auto& item : items) append(std::invoke(number_of, item));
  }

  [[nodiscard]] std::string take() { return std::move(bytes_); }

 private:
  void append(std::uint64_t number) {
    for (; number >= 0x80; number >>= 7) bytes_ += static_cast<char>(number | 0x80);
    bytes_ += static_cast<char>(number);
  }

  std::string bytes_;
};

}  // namespace regprof
