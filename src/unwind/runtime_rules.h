#pragma once

// How a language runtime takes part in unwinding. The unwinder itself names none.

#include <memory>
#include <optional>
#include <span>
#include <variant>

#include "model/address_space.h"
#include "model/frame.h"
#include "unwind/cfi/cfi_table.h"
#include "unwind/code/code.h"
#include "unwind/frame_state.h"
#include "unwind/sites/site.h"

namespace regprof::unwind {

/// An address in a file, of which the walk wants to know the site.
struct Place {
  CodePosition position;
  /// It is a return address.
  bool at_call;
  /// Of the instruction itself, or of the call.
  ElfAddress address;
};

/// What the unwinder would make of a file's code by itself.
class NativeRules {
 public:
  virtual ~NativeRules() = default;

  [[nodiscard]] virtual const Code& code() const = 0;
  /// By the unwind tables, and by the instructions where there are none.
  [[nodiscard]] virtual Site describe_frame(const Place& place) = 0;
  /// By the instructions alone.
  [[nodiscard]] virtual Site describe_by_code(const Place& place) = 0;
  /// A copy that lasts as long as the file's sites.
  [[nodiscard]] virtual const Step* intern(const Step& step) = 0;
};

/// A walk that has come to a frame which only a runtime can leave.
struct WalkSoFar {
  /// Leaf first, so the frame to leave is the last.
  std::span<const Frame> frames;
  /// That frame's registers.
  FrameState& state;
  const AddressSpace& space;
};

/// A runtime's rules for one file that its compiler made. The sites that it describes are cached.
class FileRules {
 public:
  virtual ~FileRules() = default;

  /// From a table of the runtime's own, where the file has no CFI.
  [[nodiscard]] virtual std::optional<CfiTable::Match> find(ElfAddress address, StepPool& pool) = 0;
  [[nodiscard]] virtual std::optional<Range<ElfAddress>> function_range(ElfAddress address) = 0;

  /// The site at a pc, or at a return address that follows a call.
  [[nodiscard]] virtual Site describe(const Place& place, NativeRules& native) = 0;
  /// The site at a return address that follows no call, if the runtime is known to plant one there.
  [[nodiscard]] virtual std::optional<Site> describe_planted(const Place& place, NativeRules& native) = 0;

  /// For a site whose method is `runtime`, with that site's step. Moves `walk.state` to the caller, or says why the
  /// stack ends here.
  [[nodiscard]] virtual std::optional<StackEnd> leave(const WalkSoFar& walk, const Step* step) = 0;
  /// The walk has run out of copied memory at `last`. Says whether `callers`, which the kernel found by frame pointer,
  /// are the whole rest of its stack.
  [[nodiscard]] virtual bool completes(const Frame& last, std::span<const Frame> callers) = 0;
};

/// A way out of a frame in JIT code.
struct JitStep {
  /// What must come of the step for its caller to be kept.
  enum class Proof : std::uint8_t {
    valid_caller,
    /// A frame pointer leads on from that caller.
    next_frame_pointer,
    /// The walk goes on from that caller without meeting a bad frame.
    rest_of_walk,
  };

  Step step;
  Proof proof = Proof::valid_caller;
};

/// How a virtual machine's frame was left, or why the stack ends there.
using VmExit = std::variant<Via, StackEnd>;

/// The virtual machine in a running process, whose own tables describe its frames: see runtimes/vm/virtual_machine.h.
class VmRules {
 public:
  virtual ~VmRules() = default;

  [[nodiscard]] virtual bool has_code(Address address, const Module* module) = 0;
  [[nodiscard]] virtual VmExit leave(const WalkSoFar& walk) = 0;
};

/// The unwinder's half of a runtime: see runtimes/runtime.h. It keeps no state, so all threads share one.
class RuntimeRules {
 public:
  virtual ~RuntimeRules() = default;

  /// Whether the runtime's compiler made this file.
  [[nodiscard]] virtual bool built(const ElfFile& /*elf*/) const { return false; }
  /// For a file that it built.
  [[nodiscard]] virtual std::unique_ptr<FileRules> rules_for(const Module& /*module*/, const AbiInfo& /*abi*/) const {
    return nullptr;
  }

  /// Whether it makes or interprets code in a process with these mappings.
  [[nodiscard]] virtual bool runs_in(const AddressSpace& /*space*/) const { return false; }
  /// For a process that it runs in. None leaves the frame to the next runtime, and at last to its frame pointer.
  [[nodiscard]] virtual std::optional<JitStep> step_out_of_jit_code(const WalkSoFar& /*walk*/) const {
    return std::nullopt;
  }
  /// For a process that it runs in. The last frame's unwind table has given a return address of zero, and `walk.state`
  /// is past that step. Whether that is how the runtime ends the stack of a fiber.
  [[nodiscard]] virtual bool ends_fiber_stack(const WalkSoFar& /*walk*/) const { return false; }
};

/// The rules of the first of `runtimes` that built the module's file. Null if none did.
[[nodiscard]] std::unique_ptr<FileRules> file_rules(std::span<const RuntimeRules* const> runtimes, const Module& module,
                                                    const AbiInfo& abi);

/// Whether a frame in `module` runs code that was made in memory.
[[nodiscard]] inline bool is_jit_code(const Module* module) {
  return module != nullptr && module->kind() == ModuleKind::anonymous;
}

}  // namespace regprof::unwind
