#pragma once

#include "attribute/policy.h"
#include "binary/module_store.h"
#include "runtimes/runtime.h"
#include "symbols/symbol_options.h"

namespace regprof {

struct StreamOptions {
  SearchOptions search;
  SymbolOptions symbols;
  AttributionPolicy policy;
  RuntimeList runtimes = all_runtimes();
  /// Without this, samples have no locations.
  bool symbolize = true;
  /// Report progress once a read has taken a second.
  bool show_progress = false;
};

}  // namespace regprof
