#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "runtimes/hotspot/frame_shape.h"
#include "runtimes/hotspot/methods.h"
#include "runtimes/hotspot/vm_object.h"

namespace regprof::hotspot {

/// A compiled method, or the wrapper that calls a native one.
struct Nmethod {
  /// Which source a point in the code stands for. Each call of Java code has one, at its return address.
  struct PcDesc {
    std::uint32_t pc_offset = 0;
    /// Zero for none.
    std::uint32_t scope = 0;
  };

  Address method;
  std::uint32_t compile_id = 0;
  bool is_native = false;
  /// It is entered in the middle of a loop, from the interpreter.
  bool is_osr = false;
  /// Where it starts to build its frame.
  Address entry;
  /// Where the stubs that follow its body start.
  Address stubs;
  /// A frame that is to be deoptimised returns to one of these. Its true pc is then this far above its sp.
  std::array<Address, 2> deopt_handlers;
  std::uint32_t original_pc_offset = 0;
  /// In the order of the code.
  std::vector<PcDesc> pc_descs;
  Address scopes;
  Address metadata;
  /// The frames of the scopes that samples have met, innermost first.
  absl::flat_hash_map<std::uint32_t, std::vector<const ScriptPlace*>> places;
};

/// One piece of the code cache.
struct CodeBlob {
  enum class Kind : std::uint8_t {
    nmethod,
    /// It jumps on to a method, and leaves the stack as the call left it.
    dispatch,
    /// It moves arguments on the way between compiled and interpreted code, or to a method handle's target.
    adapter,
    /// It brings a virtual thread's frames back from the heap.
    continuation,
    stub,
  };

  /// None if the header is not that of a blob.
  [[nodiscard]] static std::optional<CodeBlob> read(const Layout& layout, const TargetMemory& memory,
                                                    ScriptPlaces& places, Address start, const VmObject& header);
  /// Whether `header`, which was read later at the same place, is still this blob's.
  [[nodiscard]] bool has_header(const Layout& layout, const VmObject& header) const;

  /// The first at or after `pc`. Null past the last.
  [[nodiscard]] const Nmethod::PcDesc* pc_desc_from(Address pc) const;
  [[nodiscard]] bool has_pc_desc_at(Address pc) const;

  Kind kind = Kind::stub;
  /// Such as "[jvm C2]".
  const std::string* label = nullptr;
  Address start;
  Range<Address> code;
  /// With the return address. Zero if the VM does not say.
  std::uint32_t frame_bytes = 0;
  /// Where its prologue ends.
  Address frame_complete;
  Address name;
  std::optional<Nmethod> nmethod;
  /// What reading its instructions has shown, by pc. `shapes` has prologues and epilogues.
  absl::flat_hash_map<Address, std::optional<FrameShape>> shapes;
  absl::flat_hash_map<Address, std::optional<FrameShape>> exits;
  absl::flat_hash_map<Address, std::optional<Handover>> handovers;
  absl::flat_hash_map<Address, bool> links_frame;
  absl::flat_hash_map<Address, bool> follows_call;
};

/// The methods that run in a scope of an nmethod, innermost first. Empty if one of them is not certain.
[[nodiscard]] std::span<const ScriptPlace* const> places_in_scope(const Layout& layout, const TargetMemory& memory,
                                                                  Methods& methods, Nmethod& nmethod,
                                                                  std::uint32_t scope);

}  // namespace regprof::hotspot
