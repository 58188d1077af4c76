#pragma once

#include <cstdlib>

#include "export/folded.h"
#include "export/otlp.h"
#include "export/pprof.h"
#include "import/file_kind.h"
#include "profile/load/filter_profile.h"

namespace regprof {

/// Takes a fuzzer's bytes through `read`, a filter and some writers. Only an Error may come of that.
template <class Read>
void check_imported_profile(const std::uint8_t* data, std::size_t size, Read read) {
  const std::string_view bytes = text_of(std::as_bytes(std::span(data, size)));
  try {
    std::ignore = identify_profile(bytes);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the reader must stand whatever gets past it.
  }
  try {
    Diagnostics diagnostics;
    const Profile profile = read(bytes, diagnostics);
    const Profile part = filter_profile(profile, {.functions = {"*a*"}}, diagnostics);
    if (part.counts.samples + part.counts.filtered_out != profile.counts.samples) std::abort();
    Sink out;
    write_folded(part, main_measure(part), FoldedCount::weight, out);
    write_pprof(profile, out);
    write_otlp(profile, out);
  } catch (const Error&) {
    return;
  }
}

}  // namespace regprof
