#pragma once

#include <memory>
#include <string>

#include "import/folded_reader.h"
#include "profile/load/summed_source.h"

namespace regprof {

struct ImportOptions {
  FoldedColumn folded_column = FoldedColumn::unspecified;
};

/// Another tool's profile, in a file or on a pipe; "-" is standard input. Null, with nothing consumed, for what the
/// reader of recordings is to open or refuse. Throws Error, which says what the file seems to be, if it is neither.
[[nodiscard]] std::shared_ptr<SummedSource> open_imported_profile(const std::string& path,
                                                                  const ImportOptions& options = {});

}  // namespace regprof
