#pragma once

#include "model/frame.h"
#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"
#include "symbols/name_pool.h"
#include "symbols/naming.h"

namespace regprof {

/// Names frames by the symbols that simpleperf embeds in its recordings.
class EmbeddedNames {
 public:
  EmbeddedNames(const RecordingInfo& info, NamePool& pool) : info_(info), pool_(pool) {}

  void observe(const MmapRecord& mapping);

  [[nodiscard]] Naming name(const Frame& frame) const;
  [[nodiscard]] Naming name_jit_code(const Frame& frame, std::uint32_t pid) const;

 private:
  [[nodiscard]] std::optional<std::uint64_t> position_in(const EmbeddedSymbols& file, std::string_view path,
                                                         const Frame& frame) const;
  [[nodiscard]] Naming name_in(std::string_view path, const Frame& frame) const;

  const RecordingInfo& info_;
  NamePool& pool_;
  /// The offset of each file's first executable mapping, for old recordings, which do not say where its code starts.
  std::map<std::string, std::uint64_t, std::less<>> mapped_offsets_;
};

}  // namespace regprof
