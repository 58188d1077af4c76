#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "base/diagnostics.h"
#include "model/attribution.h"
#include "model/raw_sample.h"
#include "runtimes/vm/virtual_machine.h"
#include "runtimes/vm/vm_record.h"

namespace regprof {

/// Lends each sample's walk the virtual machine of its process, and puts the functions that the VM names among the
/// native frames. Each resolver has its own.
class VmFrames final : unwind::VmRules {
 public:
  /// Both outlive it.
  VmFrames(ScriptPlaces& places, Diagnostics& diagnostics);
  ~VmFrames() override;

  /// Returns the rules for the sample's walks. Null if its process has no VM that can be read.
  [[nodiscard]] unwind::VmRules* begin_sample(const RawSample& sample, const AddressSpace& space);
  /// For a sample that got rules, once it has its native frames. `comm` is its thread's name.
  void merge(std::string_view comm, Attribution& sample);

 private:
  class Process;
  /// A sample can be walked twice, and a walk can take frames back, so a frame is known by its address and sp.
  struct Described {
    Address address;
    Address sp;
    VmFrame frame;
  };

  bool has_code(Address address, const Module* module) override { return vm_->has_code(address, module); }
  unwind::VmExit leave(const unwind::WalkSoFar& walk) override;

  Process& process_for(const RawSample& sample, const VmRecord& record, const AddressSpace& space);

  ScriptPlaces& places_;
  Diagnostics& diagnostics_;
  absl::flat_hash_map<std::uint32_t, std::unique_ptr<Process>> processes_;
  /// Of the present sample.
  VirtualMachine* vm_ = nullptr;
  /// Only the first `described_count_` are in use. The others keep their memory.
  std::vector<Described> described_;
  std::size_t described_count_ = 0;
  std::vector<Frame> merged_;
};

/// Whether a live sample's stack is finished by reading the running process.
[[nodiscard]] bool is_of_virtual_machine(const RawSample& sample);

}  // namespace regprof
