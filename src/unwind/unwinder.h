#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "abi/register_set.h"
#include "model/address_space.h"
#include "model/frame.h"
#include "model/sample_memory.h"

namespace regprof {

namespace unwind {
class RuntimeRules;
class Step;
class VmRules;
}  // namespace unwind

/// The unwind tables that a process has announced for code that it made, as a jitdump can.
class JitUnwindInfo {
 public:
  virtual ~JitUnwindInfo() = default;
  /// Null if none covers the frame. Valid until the next call.
  [[nodiscard]] virtual const unwind::Step* step_at(const Frame& frame, Abi abi) = 0;
};

/// A task's user-mode state at one moment.
struct UnwindContext {
  const RegisterSet& registers;
  SampleMemory memory;
  const AddressSpace& space;
  /// Added to the set's ip, and to return addresses into the same code segment, to make them linear.
  std::uint64_t segment_base = 0;
  /// The pc and the return addresses that the kernel found by following frame pointers, if it was asked to.
  Words frame_pointer_chain{};
  JitUnwindInfo* jit = nullptr;
  /// Null unless the process runs, and has a virtual machine that can be read.
  unwind::VmRules* vm = nullptr;
};

/// Walks user stacks. It caches what it learns about each module, so each thread needs its own.
class Unwinder {
 public:
  /// The runtimes themselves outlive the unwinder.
  explicit Unwinder(std::vector<const unwind::RuntimeRules*> runtimes = {});
  ~Unwinder();

  /// Appends the frames, leaf first, and says why there are no more. The leaf is there whenever the set has a pc.
  StackEnd unwind(const UnwindContext& context, std::vector<Frame>& frames);

  /// What is known of the registers in one of the frames that `unwind` has found. In a caller, those that a call
  /// preserves. None if the walk does not reach it.
  [[nodiscard]] std::optional<RegisterSet> registers_of(const Frame& frame, const UnwindContext& context);

  /// The extent of the function around `offset`, by its entry in an unwind table.
  [[nodiscard]] std::optional<Range<FileOffset>> function_range(const Module& module, FileOffset offset);

  /// Drops all that is known of a module. No address space that is still in use may map it.
  void forget(const Module& module);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
