#include "runtimes/go/stack_switches.h"

#include <algorithm>

#include "elf/elf_file.h"
#include "runtimes/go/bpf_record.h"
#include "runtimes/go/roles.h"
#include "unwind/code/landmarks.h"
#include "unwind/code/symbol_at.h"

namespace regprof::go {
namespace {

using unwind::FrameState;
using unwind::Step;

class StackSwitch {
 public:
  StackSwitch(const unwind::WalkSoFar& walk, const Step& step)
      : walk_(walk),
        step_(step),
        frame_(walk.frames.back()),
        code_{&walk.state.abi(), frame_.module->elf()->bytes()},
        role_(role_of(frame_)),
        record_(walk.state.memory().record(GO_TAG)) {}

  std::optional<StackEnd> leave() {
    if (role_ == Role::leaves_for_good) {
      if (step_in_place()) return std::nullopt;
      return has_record() && !is_on_goroutine_stack() ? StackEnd::root : StackEnd::no_unwind_info;
    }
    if (role_ == Role::cgocallback) return leave_callback();
    if (const std::optional<std::uint64_t> sp = sp_saved_without_switch()) return end_unless(step_from(*sp));

    // At a call it has switched, but for the calls to its helpers.
    const bool is_known_in_place = has_record() && is_on_goroutine_stack();
    const bool may_be_in_place = !frame_.is_return_address || is_known_in_place;
    // asmcgocall lowers sp on the system stack, where a stale return address could then pass for its own.
    const bool tries_in_place_first =
        may_be_in_place && (role_ != Role::asmcgocall || !has_record() || is_known_in_place);
    if (tries_in_place_first && step_in_place()) return std::nullopt;
    if (role_ == Role::morestack && has_left_its_goroutine()) return StackEnd::root;
    if (!has_record()) return StackEnd::truncated;
    const bool has_switched = role_ == Role::morestack ? return_from_morestack() : step_from(goroutine_sp());
    return end_unless(has_switched || (may_be_in_place && step_in_place()));
  }

 private:
  [[nodiscard]] bool has_record() const { return record_.size() >= GO_RECORD_WORDS; }

  [[nodiscard]] bool is_on_goroutine_stack() const {
    return walk_.state.sp() >= record_[GO_GOROUTINE_STACK_LO] && walk_.state.sp() < record_[GO_GOROUTINE_STACK_HI];
  }

  [[nodiscard]] std::optional<StackEnd> end_unless(bool has_left) const {
    return has_left ? std::nullopt : std::optional(failure_);
  }

  /// morestack also preempts. The thread then runs the scheduler, and its next goroutine is not this frame's caller.
  [[nodiscard]] bool has_left_its_goroutine() const {
    return (has_record() && record_[GO_GOROUTINE] == 0) ||
           std::ranges::any_of(walk_.frames, [](const Frame& frame) { return role_of(frame) == Role::scheduler; });
  }

  /// Whether the instruction before `return_address` calls this frame's function, or a wrapper that jumps to it.
  [[nodiscard]] bool is_own_caller(std::uint64_t return_address) const {
    const Mapping* mapping = walk_.space.find({return_address});
    if (mapping == nullptr || mapping->module != frame_.module) return false;
    // arm32's calls are not decoded. So nothing tells its caller from a stale address.
    if (code_.abi->abi == Abi::arm32) return false;
    const std::optional<std::uint64_t> target =
        unwind::direct_call_target(code_, mapping->offset_of({return_address}).value);
    const Symbol* callee = target ? unwind::symbol_at(frame_.module, {*target}) : nullptr;
    if (callee == nullptr) return false;
    const std::string_view own = plain_name(unwind::symbol_at(frame_.module, frame_.lookup_offset())->name);
    const std::string_view called = plain_name(callee->name);
    return called.ends_with(own) || (role_ == Role::morestack && called == "runtime.morestack_noctxt");
  }

  bool take(FrameState state) {
    if (!state.apply(step_, frame_.is_return_address)) {
      failure_ = state.failure();
      return false;
    }
    if (!is_own_caller(state.pc())) return false;
    walk_.state = state;
    return true;
  }

  bool step_in_place() { return take(walk_.state); }

  bool step_from(std::uint64_t sp) {
    FrameState state = walk_.state;
    state.switch_stack(sp);
    return take(state);
  }

  /// asmcgocall that was called on the system stack only aligns sp. The code after its call reloads the old value.
  [[nodiscard]] std::optional<std::uint64_t> sp_saved_without_switch() const {
    if (role_ != Role::asmcgocall) return std::nullopt;
    const std::uint64_t next = frame_.offset.value;
    const std::uint64_t sp = walk_.state.sp();
    // mov rsi, [rsp + N]; mov rsp, rsi
    if (code_.has(next, "48 8b 34 24 48 89 f4")) return walk_.state.read(sp);
    if (code_.has(next, "48 8b 74 24 ?? 48 89 f4")) return walk_.state.read(sp + code_.u8(next + 4));
    // ldr x2, [sp, #8]; mov sp, x2
    if (code_.has(next, "e2 07 40 f9 5f 00 00 91")) return walk_.state.read(sp + 8);
    return std::nullopt;
  }

  /// The index of the last frame before this one that switched from the goroutine to the system stack for a callback.
  [[nodiscard]] std::optional<std::size_t> inner_callback() const {
    for (std::size_t index = walk_.frames.size() - 1; index-- > 0;) {
      const Address sp = walk_.frames[index].sp;
      const bool was_on_goroutine =
          sp.value >= record_[GO_GOROUTINE_STACK_LO] && sp.value < record_[GO_GOROUTINE_STACK_HI];
      if (was_on_goroutine && role_of(walk_.frames[index]) == Role::cgocallback) return index;
    }
    return std::nullopt;
  }

  /// The size of cgocallback's frame with its return address, which is the same on both stacks.
  [[nodiscard]] std::uint64_t callback_frame_bytes() const { return code_.is_x86() ? 40 : 48; }

  /// `sched` holds only the latest switch. A callback's frame lies right below that of the call which led to it.
  [[nodiscard]] std::uint64_t goroutine_sp() const {
    const std::optional<std::size_t> callback = inner_callback();
    return callback ? walk_.frames[*callback].sp.value + callback_frame_bytes() : record_[GO_GOROUTINE_SCHED_SP];
  }

  /// The return address is in `sched`, and not on the stack if that has just been moved.
  bool return_from_morestack() {
    if (!is_own_caller(record_[GO_GOROUTINE_SCHED_PC])) return false;
    FrameState& state = walk_.state;
    state.switch_stack(record_[GO_GOROUTINE_SCHED_SP]);
    state.set(state.abi().pc, record_[GO_GOROUTINE_SCHED_PC]);
    // The caller has made no frame yet, so its own return address is still in the link register.
    if (state.abi().link_register) state.set(*state.abi().link_register, record_[GO_GOROUTINE_SCHED_LR]);
    return true;
  }

  std::optional<StackEnd> leave_callback() {
    if (step_in_place()) return std::nullopt;
    if (!has_record()) return StackEnd::truncated;
    // The system stack's `sched` points at the innermost callback's frame there, and each frame holds the one before.
    std::optional<std::uint64_t> sp = record_[GO_SYSTEM_SCHED_SP];
    for (std::size_t index = 0; sp && index + 1 < walk_.frames.size(); ++index) {
      const bool is_its_frame = walk_.frames[index + 1].sp.value == *sp + callback_frame_bytes();
      if (is_its_frame && role_of(walk_.frames[index]) == Role::cgocallback)
        sp = walk_.state.read(*sp + (code_.is_x86() ? 0 : 16));
    }
    return sp ? end_unless(step_from(*sp)) : StackEnd::truncated;
  }

  const unwind::WalkSoFar& walk_;
  const Step& step_;
  const Frame& frame_;
  unwind::Code code_;
  Role role_;
  Words record_;
  StackEnd failure_ = StackEnd::bad_frame;
};

}  // namespace

std::optional<StackEnd> leave_stack_switch(const unwind::WalkSoFar& walk, const unwind::Step& step) {
  return StackSwitch(walk, step).leave();
}

}  // namespace regprof::go
