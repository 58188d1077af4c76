#pragma once

#include <absl/container/flat_hash_map.h>

#include "runtimes/dotnet/frame_rules.h"
#include "runtimes/dotnet/jit_code.h"
#include "runtimes/dotnet/precompiled/loaded_assemblies.h"
#include "runtimes/vm/virtual_machine.h"

namespace regprof::dotnet {

/// All that a walk needs to know about one address.
struct CodeSite {
  enum class Kind : std::uint8_t {
    /// In an ELF file, or in no mapping.
    native,
    precompiled,
    jit,
    /// The runtime's glue between methods, which makes no frame.
    stub,
    /// In a method whose bounds are not known.
    unknown,
    /// See hijack_helper.h.
    hijack,
  };

  Kind kind = Kind::native;
  /// For a return address: a call ends there, or the code cannot be read.
  bool follows_call = true;
  /// A method whose name cannot be read.
  bool is_unread = false;
  bool is_dynamic = false;
  /// Null for the methods that the runtime writes for itself, as for a call to C.
  const ScriptPlace* place = nullptr;
  Range<Address> method;
  /// None if the code cannot be read.
  std::optional<FrameRule> rule;
};

/// Looks at each address in one process once.
class CodeSites {
 public:
  explicit CodeSites(const VmProcess& process);

  /// See VirtualMachine::has_code.
  [[nodiscard]] bool is_managed(Address address, const Module* module) const;
  /// Comes before `find`, for each sample that has managed code.
  void catch_up(std::uint64_t time_ns);
  [[nodiscard]] CodeSite find(const AddressSpace& space, Address address, bool is_return_address);
  /// For a pc that `find` took for a stub's, where the stack says otherwise.
  [[nodiscard]] CodeSite find_method(const AddressSpace& space, Address pc);

  /// Of JIT code, or of a precompiled method. Empty unless all can be read.
  [[nodiscard]] ByteBuffer read_code(const AddressSpace& space, Address address, std::size_t size);

 private:
  void forget_replaced_code();
  [[nodiscard]] CodeSite describe(const Mapping& mapping, Address address, bool is_return_address);
  [[nodiscard]] CodeSite describe_precompiled(const Mapping& mapping, Address address);
  [[nodiscard]] CodeSite describe_jit(Address address);
  void read_rule(const AddressSpace& space, Address address, bool is_return_address, CodeSite& site);
  [[nodiscard]] bool is_assembly(const Module& module) const;

  const AbiInfo& abi_;
  ScriptPlaces& places_;
  Diagnostics& diagnostics_;
  /// A single-file program holds the runtime, and maps its assemblies from its own file.
  BuildId runtime_build_id_;
  Range<Address> runtime_range_;
  Range<Address> hijack_range_;
  FrameRule hijack_rule_;
  ProcessFolder process_;
  JitCode jit_;
  LoadedAssemblies assemblies_;
  /// The key is the address, shifted to make room for whether it is a return address.
  absl::flat_hash_map<std::uint64_t, CodeSite> sites_;
};

}  // namespace regprof::dotnet
