#pragma once

// Writes JSON as it is described, without holding a document in memory:
//
//   json.begin_object().member("name", name);
//   json.key("lines").array(lines);
//   json.end_object().end_line();
//
// The writer places the commas and escapes every text. The caller balances the brackets.

#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>
#include <type_traits>

#include "base/os/sink.h"

namespace regprof {

/// Written as a string such as "0x1f", because many readers keep only 53 bits of a number.
struct JsonHex {
  std::uint64_t value;
};

/// Text that is JSON already: one value, or a run of an object's members.
struct EncodedJson {
  std::string_view text;
};

class JsonWriter {
 public:
  /// `spaced` puts a blank after each comma and colon.
  enum class Spacing : std::uint8_t { compact, spaced };

  explicit JsonWriter(Sink& out, Spacing spacing = Spacing::compact) : out_(out), spacing_(spacing) {}

  JsonWriter& begin_object() { return open('{'); }
  JsonWriter& end_object() { return close('}'); }
  JsonWriter& begin_array() { return open('['); }
  JsonWriter& end_array() { return close(']'); }

  /// Starts a member. Its value comes next.
  JsonWriter& key(std::string_view name);
  template <class Value>
  JsonWriter& member(std::string_view name, const Value& content) {
    return key(name).value(content);
  }

  JsonWriter& value(EncodedJson encoded);
  JsonWriter& value(std::nullptr_t) { return value(EncodedJson{"null"}); }
  JsonWriter& value(std::string_view text);
  JsonWriter& value(JsonHex number);
  /// An infinity or a NaN is null.
  JsonWriter& value(std::floating_point auto number) { return write_number(static_cast<double>(number)); }
  template <std::integral Integer>
  JsonWriter& value(Integer number) {
    if constexpr (std::is_same_v<Integer, bool>) {
      return value(EncodedJson{number ? "true" : "false"});
    } else {
      return write_number(std::conditional_t<std::is_signed_v<Integer>, std::int64_t, std::uint64_t>{number});
    }
  }
  /// Without this, a string literal could also be taken for a null pointer.
  JsonWriter& value(const char* text) { return value(std::string_view(text)); }
  template <class Value>
  JsonWriter& value(const std::optional<Value>& content) {
    return content ? value(*content) : value(nullptr);
  }

  /// One element for each item. `each` either gives the element, as `each(item)` or as a pointer to a member, or
  /// writes it, as `each(item, writer)`.
  template <class Items, class Each = std::identity>
  JsonWriter& array(const Items& items, Each each = {}) {
    begin_array();
    for (const auto& item : items) {
      if constexpr (std::is_invocable_v<Each, decltype(item), JsonWriter&>) {
        each(item, *this);
      } else {
        value(std::invoke(each, item));
      }
    }
    return end_array();
  }

  /// An array of `count` equal elements.
  template <class Value>
  JsonWriter& repeated(const Value& element, std::size_t count) {
    begin_array();
    for (std::size_t i = 0; i < count; ++i) value(element);
    return end_array();
  }

  /// Puts whatever comes next on a new line, after `indent` blanks.
  JsonWriter& break_line(std::size_t indent = 0);
  /// Ends a document with a newline. Another may follow, as in JSON Lines.
  void end_line();

 private:
  JsonWriter& open(char bracket);
  JsonWriter& close(char bracket);
  JsonWriter& write_number(std::int64_t number);
  JsonWriter& write_number(std::uint64_t number);
  JsonWriter& write_number(double number);
  void write_separator();
  void write_pending_break();

  Sink& out_;
  Spacing spacing_;
  /// Whether the open array or object has just had a whole element or member.
  bool needs_comma_ = false;
  std::optional<std::size_t> pending_indent_;
};

/// For a value that is written as null unless `is_known`.
template <class Value>
[[nodiscard]] std::optional<Value> value_if(bool is_known, Value value) {
  return is_known ? std::optional(value) : std::nullopt;
}

[[nodiscard]] inline std::optional<std::string_view> text_or_null(std::string_view text) {
  return value_if(!text.empty(), text);
}

}  // namespace regprof
