#include "runtimes/dotnet/method_names.h"

#include <algorithm>

namespace regprof::dotnet {
namespace {

/// The position of the `open` that matches the `close` with which `text` ends.
std::size_t matching_opener(std::string_view text, char open, char close) {
  if (!text.ends_with(close)) return std::string_view::npos;
  std::size_t depth = 0;
  for (std::size_t at = text.size(); at-- > 0;) {
    if (text[at] == close) ++depth;
    if (text[at] == open && --depth == 0) return at;
  }
  return std::string_view::npos;
}

/// `text` is a return type, an assembly in brackets, and a type. The return type can have brackets too, but none with a
/// blank on both sides.
std::string_view type_after_assembly(std::string_view text) {
  for (std::size_t open = 0; (open = text.find(" [", open)) != std::string_view::npos;) {
    open = std::min(text.find(']', open), text.size());
    if (text.substr(open).starts_with("] ")) return text.substr(open + 2);
  }
  return {};
}

}  // namespace

std::string full_method_name(std::string_view type, std::string_view method) {
  if (type.empty() || method.empty()) return {};
  std::string name;
  for (std::size_t at = 0; at < type.size() && type[at] != '['; ++at) {
    if (type[at] == '`') {
      at = std::min(type.find_first_not_of("0123456789", at + 1), type.size()) - 1;
    } else if (type[at] == '\\' && at + 1 < type.size()) {
      name += type[++at];
    } else {
      name += type[at] == '+' ? '.' : type[at];
    }
  }
  return name.append(".").append(method);
}

std::string jit_method_name(std::string_view type, std::string_view method) {
  if (method.starts_with("IL_STUB_")) return {};
  // A DynamicMethod has no type.
  if (type.starts_with("dynamicClass")) return std::string(method);
  return full_method_name(type, method);
}

bool is_stub_in_map(std::string_view announced) {
  return announced.starts_with("stub<") || announced.starts_with("stub ") ||
         announced.find("::") == std::string_view::npos;
}

std::string method_name_in_map(std::string_view announced) {
  if (is_stub_in_map(announced)) return {};
  const std::size_t colons = announced.find("::");
  const std::string_view type = type_after_assembly(announced.substr(0, colons));
  if (type.empty()) return {};

  // The name itself can hold brackets of either kind, so the tier and the parameters are taken off its end.
  std::string_view method = announced.substr(colons + 2);
  method = method.substr(0, matching_opener(method, '[', ']'));
  method = method.substr(0, matching_opener(method, '(', ')'));
  return jit_method_name(type, method);
}

}  // namespace regprof::dotnet
