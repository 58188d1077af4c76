#include "model/usdt.h"

#include "base/text/text.h"

namespace regprof {
namespace {

constexpr std::string_view kUsdtPrefix = "usdt:";

/// "usdt:parse" and "usdt:Parser::next" are functions in a program whose name is usdt.
bool has_usdt_form(std::string_view typed) {
  return typed.starts_with(kUsdtPrefix) && typed.find(':', kUsdtPrefix.size()) != std::string_view::npos &&
         typed.find("::") == std::string_view::npos;
}

}  // namespace

std::optional<UsdtName> UsdtName::parse(std::string_view typed) {
  if (!has_usdt_form(typed)) return std::nullopt;
  typed.remove_prefix(kUsdtPrefix.size());
  UsdtName parsed;
  const std::size_t last = typed.rfind(':');
  for (const char c : trim(typed.substr(last + 1))) parsed.name += c == '-' ? "__" : std::string(1, c);
  typed = typed.substr(0, last);
  const std::size_t before_provider = typed.rfind(':');
  parsed.provider = trim(typed.substr(before_provider + 1));
  if (before_provider != std::string_view::npos) parsed.module = trim(typed.substr(0, before_provider));
  return parsed;
}

bool is_usdt_event(const Event& event) { return event.role == EventRole::call && has_usdt_form(event.name); }

}  // namespace regprof
