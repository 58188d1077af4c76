#pragma once

#include <map>
#include <set>

#include "capture/calls/functions/process_image.h"
#include "elf/usdt_probes.h"
#include "model/usdt.h"
#include "regprof/error.h"

namespace regprof {

/// Looks for USDT probes in files, each file once.
class UsdtFinder {
 public:
  /// One for every site of the probe in the process, to serve the --call number `function`. Where a site cannot be
  /// watched yet, it is a stop at which to ask again.
  [[nodiscard]] std::vector<Watch> watches(const UsdtName& wanted, std::size_t function, const ProcessImage& image);
  /// For a probe that no process had. It suggests similar ones from the files that were searched.
  [[nodiscard]] Error missing_probe(const UsdtName& wanted, std::string_view typed) const;
  /// For a module that is about to be evicted.
  void forget(const Module& module) { probes_.erase(&module); }

 private:
  std::map<const Module*, std::vector<UsdtProbe>> probes_;
};

}  // namespace regprof
