#pragma once

#include "runtimes/hotspot/frame_walker.h"

namespace regprof::hotspot {

/// The HotSpot in one process. It is read once a sample shows that it runs code of its own making.
class RunningVm final : public VirtualMachine {
 public:
  /// The last three outlive it.
  RunningVm(const ExportedTables& tables, std::uint64_t load_bias, const AbiInfo& abi, const TargetMemory& memory,
            ScriptPlaces& places, Diagnostics& diagnostics)
      : tables_(tables),
        load_bias_(load_bias),
        abi_(abi),
        memory_(memory),
        places_(places),
        diagnostics_(diagnostics) {}

  void begin_sample(const VmSample& sample) override;
  [[nodiscard]] bool has_code(Address address, const Module* module) override;
  [[nodiscard]] unwind::VmExit leave(const unwind::WalkSoFar& walk, VmFrame& frame) override;
  [[nodiscard]] std::string_view role_of_thread(std::string_view comm) const override;

 private:
  void start_walker();

  ExportedTables tables_;
  std::uint64_t load_bias_;
  const AbiInfo& abi_;
  const TargetMemory& memory_;
  ScriptPlaces& places_;
  Diagnostics& diagnostics_;
  std::uint64_t time_ns_ = 0;
  std::uint64_t next_attempt_ns_ = 0;
  std::optional<Layout> layout_;
  std::optional<FrameWalker> walker_;
};

}  // namespace regprof::hotspot
