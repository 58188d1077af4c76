#include "model/script_place.h"

#include "base/bounds.h"

namespace regprof {

const ScriptPlace& ScriptPlaces::intern(const ScriptPlace& place) {
  if (const auto known = places_.find(place); known != places_.end()) return *known;
  return *places_
              .insert({intern_name(place.runtime), intern_name(place.function), intern_name(place.file), place.line,
                       place.is_inlined})
              .first;
}

const std::string& ScriptPlaces::intern_name(std::string_view name) {
  return *texts_.emplace(name.substr(0, limits::kNameBytes)).first;
}

}  // namespace regprof
