#include "model/script_place.h"

#include "base/bounds.h"

namespace regprof {

const ScriptPlace& ScriptPlaces::intern(const ScriptPlace& place) {
  if (const auto known = places_.find(place); known != places_.end()) return *known;
  const auto copy = [this](std::string_view text) -> std::string_view {
    return *texts_.emplace(text.substr(0, limits::kNameBytes)).first;
  };
  return *places_.insert({copy(place.runtime), copy(place.function), copy(place.file), place.line}).first;
}

}  // namespace regprof
