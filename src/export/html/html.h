#pragma once

#include "base/os/sink.h"
#include "export/html/page_content.h"

namespace regprof {

/// The viewer and the profile as one page that needs nothing else. Throws Error if the baseline cannot be compared.
void write_html(const PageContent& content, Sink& out);

}  // namespace regprof
