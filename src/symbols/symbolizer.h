#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/diagnostics.h"
#include "model/location.h"
#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"
#include "runtimes/jit/jit_table.h"
#include "symbols/symbol_options.h"

namespace regprof {

/// Names frames, each distinct address once. Only one thread calls it.
class Symbolizer final : public CodeNames {
 public:
  /// `info` has the names that the recording stored, and outlives the symbolizer.
  Symbolizer(SymbolOptions options, const RecordingInfo& info, Diagnostics& diagnostics);
  ~Symbolizer() override;

  const Location& locate(const Frame& frame, FrameOwner owner) override;
  /// One for each frame. The leaf comes first.
  void locate(std::span<const Frame> stack, FrameOwner owner, std::vector<const Location*>& locations);
  /// Whether their names do not depend on the time, as those of a process's announced JIT code do.
  [[nodiscard]] bool are_lasting(std::span<const Frame> stack, FrameOwner owner);
  /// "[skid]": what a skidded sample is charged to when nothing tells where its task was.
  const Location& skid_stand_in();
  /// Location::function_start, for a caller that needs no name.
  [[nodiscard]] std::optional<FileOffset> function_start(const Frame& frame, FrameOwner owner);

  /// See JitNames::dumped_function_at.
  [[nodiscard]] const JitFunction* dumped_function_at(Address address, FrameOwner owner);

  /// Learns of JIT dumps, of where the kernel lies and of the code that it makes. Give it every record but samples.
  void observe(const Record& record);
  /// For a module that is about to be evicted. Its locations stay valid.
  void forget(const std::shared_ptr<const Module>& module);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
