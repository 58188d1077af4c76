#include "runtimes/ruby/ruby.h"

namespace regprof::ruby {

const Runtime& runtime() {
  static const Runtime ruby;
  return ruby;
}

}  // namespace regprof::ruby
