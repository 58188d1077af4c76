#pragma once

#include "analysis/annotation/annotation.h"
#include "base/os/sink.h"
#include "terminal/text_page.h"

namespace regprof {

struct AnnotationOptions {
  /// Source files are looked for below it first.
  std::string sysroot;
  bool source = true;
  /// See `recording_time`.
  std::int64_t recorded = INT64_MAX;
  /// Without this, a long function shows only the code around its samples.
  bool all_instructions = false;
};

void write_annotation_text(std::span<const AnnotatedFunction> functions, const AnnotationOptions& options,
                           TextPage& page, Diagnostics& diagnostics);
void write_annotation_json(std::span<const AnnotatedFunction> functions, Sink& out);

}  // namespace regprof
