#include "symbols/name_pool.h"

#include "base/bounds.h"
#include "symbols/demangle/demangle.h"

namespace regprof {

std::string_view NamePool::intern(std::string_view text) {
  if (text.empty()) return {};
  text = text.substr(0, limits::kNameBytes);
  return *names_.lazy_emplace(text, [&](const auto& construct) {
    auto* copy = static_cast<char*>(memory_.allocate(text.size(), 1));
    construct(copy, text.copy(copy, text.size()));
  });
}

std::string_view NamePool::function_name(std::string_view symbol) {
  return intern(demangle(without_clone_suffix(symbol)));
}

}  // namespace regprof
