#pragma once

#include "runtimes/hotspot/code_cache.h"
#include "runtimes/hotspot/template_interpreter.h"
#include "runtimes/vm/virtual_machine.h"

namespace regprof::hotspot {

/// A virtual thread that goes on after a wait gets its frames back from the heap a few at a time. The outermost one
/// that it has on the stack returns to a stub that fetches more.
inline constexpr std::string_view kReturnBarrier = "[jvm continuation return barrier]";

/// Leaves and names the frames in the code cache of a VM that has started.
class FrameWalker {
 public:
  /// All but `layout` outlive the walker.
  FrameWalker(const Layout& layout, const AbiInfo& abi, const TargetMemory& memory, ScriptPlaces& places,
              Diagnostics& diagnostics);

  void begin_sample(std::uint64_t time_ns);
  [[nodiscard]] bool has_code(Address address) const { return code_.contains(address); }
  [[nodiscard]] unwind::VmExit leave(const unwind::WalkSoFar& walk, VmFrame& frame);

 private:
  static constexpr std::uint32_t kWord = 8;
  /// No frame is as large as a default thread's whole stack.
  static constexpr std::uint64_t kLargestFrame = 1 << 20;

  /// A frame that a walk may go on to.
  struct Caller {
    Address pc;
    std::uint64_t sp = 0;
    std::optional<std::uint64_t> frame_pointer;
  };
  /// What a callee is, which limits where it can return to.
  enum class Callee : std::uint8_t { java, stub };

  bool leave_interpreter(const Frame& native, VmFrame& frame);
  bool leave_transit(const Frame& native, const TemplateInterpreter::Transit& transit);
  bool leave_by_handover(const std::optional<Handover>& handover);
  bool leave_by_top_of_stack(Register sender_sp);
  bool leave_nmethod(const Frame& native, CodeBlob& blob, VmFrame& frame);
  bool leave_running_nmethod(Address pc, CodeBlob& blob, VmFrame& frame);
  bool leave_stub(const Frame& native, CodeBlob& blob);
  bool leave_continuation(bool is_return_barrier, VmFrame& frame);
  /// Adds those of one chunk. False unless they are all certain.
  bool name_frozen_frames(std::uint64_t top, std::uint64_t bottom, VmFrame& frame);
  bool leave_stub_by_guess(Address pc, CodeBlob& blob);
  [[nodiscard]] FrameShape shape_with_pushes(CodeBlob& blob, Address pc);

  void name_method(Address method, std::optional<std::uint32_t> bci, VmFrame& frame);
  /// Whether the VM keeps debug info for every instruction. The first time, it gives a notice if not.
  bool has_exact_places();
  void name_compiled(CodeBlob& blob, const Nmethod::PcDesc* desc, VmFrame& frame);

  [[nodiscard]] std::optional<Caller> caller_by(const FrameShape& shape);
  /// Each moves the walk to the caller if that is sound. The second also wants the caller's own caller to be.
  bool return_to(const std::optional<Caller>& caller, Callee callee);
  bool return_to_guess(const std::optional<Caller>& caller, Callee callee);
  [[nodiscard]] bool is_sound(const Caller& caller, Callee callee);
  /// Null unless an interpreted frame is linked there.
  [[nodiscard]] const Method* method_of_frame(std::uint64_t frame_pointer);
  [[nodiscard]] bool is_return_barrier(CodeBlob& blob, Address pc);
  [[nodiscard]] bool follows_call(CodeBlob& blob, Address pc);
  /// The pc at which a compiled frame has made its call.
  [[nodiscard]] Address original_pc(const Nmethod& nmethod, Address pc, std::uint64_t sp);

  /// These note whether the word lies beyond what was copied.
  [[nodiscard]] std::optional<std::uint64_t> stack_word(std::uint64_t address);
  [[nodiscard]] std::optional<std::uint64_t> value_of(Register reg);
  template <class Map, class Make>
  static typename Map::mapped_type remembered(Map& map, Address pc, Make make) {
    const auto known = map.find(pc);
    return known != map.end() ? known->second : map.emplace(pc, make()).first->second;
  }
  /// On arm64 a return address can have an authentication code above its 48 bits.
  [[nodiscard]] static Address code_address(std::uint64_t word) { return {word & ((std::uint64_t{1} << 48) - 1)}; }
  [[nodiscard]] bool is_in_interpreter(Address pc) const { return interpreter_ && interpreter_->contains(pc); }

  Layout layout_;
  const AbiInfo& abi_;
  InterpreterConventions conventions_;
  const TargetMemory& memory_;
  ScriptPlaces& places_;
  Diagnostics& diagnostics_;
  Methods methods_;
  CodeCache code_;
  std::optional<TemplateInterpreter> interpreter_;
  absl::flat_hash_map<Address, std::optional<Handover>> entry_handovers_;
  std::uint64_t interpreter_sought_ns_ = 0;
  const std::string& interpreter_name_;
  Address call_stub_return_;
  Address enter_special_;
  std::optional<bool> has_exact_places_;

  /// Of the present sample: whether its leaf is outside the code cache, and its innermost method that has a line.
  bool is_in_native_code_ = false;
  const ScriptPlace* innermost_place_ = nullptr;

  /// Of the frame that is being left.
  unwind::FrameState* state_ = nullptr;
  bool is_at_call_ = false;
  bool is_truncated_ = false;
  Via via_ = Via::cfi;
};

}  // namespace regprof::hotspot
