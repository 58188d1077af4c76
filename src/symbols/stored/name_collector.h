#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>
#include <vector>

#include "symbols/code_key.h"
#include "symbols/name_sources.h"

namespace regprof {

/// Gathers the names that a recording stores. Naming is slow, so it only notes which addresses were hit, and names them
/// when the file ends or their module is evicted.
class NameCollector {
 public:
  /// `info` outlives the collector.
  NameCollector(const SymbolOptions& options, const RecordingInfo& info, Diagnostics& diagnostics);

  /// Give it every record but samples.
  void observe(const Record& record);
  void add(const Frame& frame, FrameOwner owner);
  /// For a module that is about to be evicted.
  void forget(const Module& module);

  /// The names of all that was added since the last call, for RecordingInfo::stored_names.
  [[nodiscard]] ByteBuffer take();

 private:
  void name_frames(std::vector<Frame>& frames);
  void name_jit_frames();
  void name_frames_by_embedded_maps();

  bool is_live_;
  const RecordingInfo& info_;
  NamePool pool_;
  NameSources sources_;

  absl::flat_hash_set<CodeKey> seen_;
  absl::flat_hash_map<const Module*, std::vector<Frame>> unnamed_;
  /// By pid.
  JitNames::HitAddresses jit_hits_;
  std::vector<std::pair<std::uint32_t, Frame>> embedded_jit_hits_;

  StoredNames names_;
  /// They hold the texts of `names_` that came from evicted modules.
  std::vector<std::unique_ptr<NamePool>> evicted_pools_;
};

}  // namespace regprof
