#include "base/version.h"

namespace regprof {

std::string_view version() { return REGPROF_VERSION; }

}  // namespace regprof
