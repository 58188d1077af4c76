#pragma once

// JSON as text, for formats that are mostly long arrays.

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace regprof {

/// One JSON value.
class JsonText {
 public:
  JsonText(std::nullptr_t) : text_("null") {}
  JsonText(bool value) : text_(value ? "true" : "false") {}
  JsonText(double value);
  JsonText(std::string_view value);
  JsonText(const std::string& value) : JsonText(std::string_view(value)) {}
  JsonText(const char* value) : JsonText(std::string_view(value)) {}
  template <class Integer>
    requires std::is_integral_v<Integer>
  JsonText(Integer value) : text_(std::to_string(value)) {}
  template <class Value>
  JsonText(const std::optional<Value>& value) : JsonText(value ? JsonText(*value) : JsonText(nullptr)) {}

  struct Member;
  [[nodiscard]] static JsonText object(std::initializer_list<Member> members);
  [[nodiscard]] static JsonText list(std::initializer_list<JsonText> items) { return array(items); }

  /// An array of what `project`, a function or a pointer to a member, gives for each item.
  template <class Items, class Project = std::identity>
  [[nodiscard]] static JsonText array(const Items& items, Project project = {}) {
    JsonText result = list_start();
    for (const auto& item : items) result.append(std::invoke(project, item));
    result.text_ += ']';
    return result;
  }
  [[nodiscard]] static JsonText repeated(const JsonText& item, std::size_t count);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  JsonText() = default;
  static JsonText list_start();
  void append(const JsonText& item);

  std::string text_;
};

struct JsonText::Member {
  std::string_view key;
  JsonText value;
};

[[nodiscard]] inline JsonText text_or_null(std::string_view text) { return text.empty() ? nullptr : JsonText(text); }

}  // namespace regprof
