#include "base/text/json_text.h"

#include <fmt/core.h>

#include <cmath>

#include "base/text/escape.h"

namespace regprof {

JsonText::JsonText(double value) : text_(std::isfinite(value) ? fmt::format("{}", value) : "null") {}
JsonText::JsonText(std::string_view value) : text_(json_string(value)) {}

JsonText JsonText::object(std::initializer_list<Member> members) {
  JsonText result;
  result.text_ = '{';
  for (const Member& member : members) {
    result.append(member.key);
    result.text_ += ':';
    result.text_ += member.value.text_;
  }
  result.text_ += '}';
  return result;
}

JsonText JsonText::repeated(const JsonText& item, std::size_t count) {
  JsonText result = list_start();
  for (std::size_t i = 0; i < count; ++i) result.append(item);
  result.text_ += ']';
  return result;
}

JsonText JsonText::list_start() {
  JsonText result;
  result.text_ = '[';
  return result;
}

void JsonText::append(const JsonText& item) {
  if (text_.size() > 1) text_ += ',';
  text_ += item.text_;
}

}  // namespace regprof
