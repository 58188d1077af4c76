#include "runtimes/php/php.h"

namespace regprof::php {

const Runtime& runtime() {
  static const Runtime php;
  return php;
}

}  // namespace regprof::php
