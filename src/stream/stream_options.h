#pragma once

#include <memory>

#include "attribute/policy.h"
#include "binary/module_store.h"
#include "runtimes/runtime.h"
#include "symbols/symbol_options.h"

namespace regprof {

class HeapHistories;

struct StreamOptions {
  SearchOptions search;
  SymbolOptions symbols;
  AttributionPolicy policy;
  RuntimeList runtimes = all_runtimes();
  /// Without this, samples have no locations.
  bool symbolize = true;
  /// Gives wake-ups as samples of their own, as a file keeps them. Otherwise each is only part of its wait.
  bool gives_wakeups = false;
  /// How many threads may unwind at once, the caller's included. The samples are the same for any number.
  unsigned jobs = 1;
  /// Report progress once a read has taken a second.
  bool show_progress = false;
  /// Lets a block be allocated in one file of a rotated recording and freed in another. May be null.
  std::shared_ptr<HeapHistories> heap_histories;
};

}  // namespace regprof
