#pragma once

// HotSpot's interpreter is machine code that the VM generates at its start, in pieces that it calls codelets. Its
// frames are linked by the frame pointer, and hold the method, the bytecode pointer and the caller's sp. But a
// method's entry runs for a while before it links its frame, and a return after it has unlinked it. The frame pointer
// is then the caller's, and what leads to the caller is in registers.

#include <vector>

#include "abi/abi.h"
#include "runtimes/hotspot/layout.h"

namespace regprof::hotspot {

/// Where the interpreter keeps things on one architecture.
struct InterpreterConventions {
  [[nodiscard]] static InterpreterConventions of(Abi abi, unsigned jdk);

  /// In words below the frame pointer.
  static constexpr std::uint64_t kSenderSpSlot = 1;
  static constexpr std::uint64_t kMethodSlot = 3;
  std::uint64_t bytecode_slot = 0;

  Register bytecode = 0;
  /// These two hold at a method's entry.
  Register method = 0;
  Register sender_sp = 0;
};

class TemplateInterpreter {
 public:
  /// Instructions that run without a frame.
  struct Transit {
    Range<Address> code;
    bool is_entry = false;
    /// For an exit.
    Register return_address = 0;
    Register sender_sp = 0;
  };

  /// None until the VM has generated it.
  [[nodiscard]] static std::optional<TemplateInterpreter> read(const Layout& layout, const TargetMemory& memory,
                                                               const AbiInfo& abi);

  [[nodiscard]] bool contains(Address address) const { return code_.contains(address); }
  /// Null where the frame pointer is that of the interpreter's frame.
  [[nodiscard]] const Transit* transit_at(Address pc) const;
  /// Whether the frame is linked, but has yet to get all its slots.
  [[nodiscard]] bool is_filling_frame(Address pc) const;

 private:
  Range<Address> code_;
  std::vector<Transit> transits_;
};

}  // namespace regprof::hotspot
