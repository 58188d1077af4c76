#include "store/content_id.h"

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

namespace regprof::store {

ContentId content_id(Bytes bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

}  // namespace regprof::store
