// One walk up one stack. For the last frame's address, the site cache gives a Site, whose method says how to reach the
// caller: mostly by a Step, which is applied to the registers and the copied memory. The address that this yields is
// looked up in turn, and becomes a frame only if a call, a signal or a planted return address can have led there.

#include "unwind/walk.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include "base/bounds.h"
#include "unwind/arch/architecture.h"
#include "unwind/doubts.h"
#include "unwind/exception_landing.h"
#include "unwind/frame_pointer_chain.h"
#include "unwind/signal_frames.h"

namespace regprof::unwind {
namespace {

/// The bits of a code address. arm64 keeps an authentication code in the others, whose number depends on the kernel.
std::uint64_t code_address_mask(const UnwindContext& context) {
  const AddressSpace::Mappings& mappings = context.space.mappings();
  if (context.registers.abi() != Abi::arm64 || mappings.empty()) return context.registers.info().pointer_mask();
  constexpr std::uint64_t kSmallestSpace = (std::uint64_t{1} << 36) - 1;
  return UINT64_MAX >> std::countl_zero((mappings.back().range.end.value - 1) | kSmallestSpace);
}

Frame frame_at(Address address, std::uint64_t sp, const MappedSite& found, Via via, bool at_call) {
  return {.address = address,
          .module = found.module,
          .offset = found.offset,
          .via = via,
          .is_return_address = at_call && found.site.follows_call(),
          .sp = {sp}};
}

/// Each function that moves to the caller returns whether it did. If not, it has left the reason in `end_`.
class Walk {
 public:
  Walk(const UnwindContext& context, WalkCaches& caches, std::vector<Frame>& frames)
      : space_(context.space),
        jit_(context.jit),
        vm_(context.vm),
        caches_(caches),
        frames_(frames),
        first_(frames.size()),
        abi_(context.registers.info()),
        state_(context.registers, context.memory),
        pointer_mask_(abi_.pointer_mask()),
        address_mask_(code_address_mask(context)),
        thumb_bit_(abi_.abi == Abi::arm32 ? 1 : 0),
        segment_base_(context.segment_base) {}

  StackEnd run(bool has_sp) {
    append_leaf();
    if (!has_sp) return StackEnd::no_user_state;
    while (leave_frame()) {
    }
    return doubts_.settle(abi_, end_, frames_);
  }

  std::optional<RegisterSet> run_to(const Frame& wanted) {
    append_leaf();
    while (frames_.back().address != wanted.address || frames_.back().sp != wanted.sp) {
      // The short way would pass the frame.
      site_.frame_bytes = 0;
      if (!leave_frame()) return std::nullopt;
    }
    // A guess finds the caller, but not where its registers were saved.
    const bool is_guessed = std::ranges::any_of(frames_, is_guess, &Frame::via);
    const std::uint64_t kept = bit_of(abi_.sp) | (is_guessed ? 0 : at_call_ ? abi_.callee_saved : UINT64_MAX);
    RegisterSet registers(abi_.abi);
    for (Register reg = 0; reg < abi_.pc; ++reg) {
      if (const auto value = (kept & bit_of(reg)) != 0 ? state_.get(reg) : std::nullopt) registers.set(reg, *value);
    }
    if (!state_.sp_is_exact()) registers.forget(abi_.sp);
    return registers;
  }

 private:
  void append_leaf() {
    const Address leaf{(state_.pc() + segment_base_) & pointer_mask_ & ~thumb_bit_};
    append(leaf, find_site(leaf, false), Via::sample, false);
  }

  bool leave_frame() {
    if (is_vm_code(frames_.back().address, frames_.back().module)) return leave_by_vm();
    if (site_.follows_clone && is_new_thread()) return stop(StackEnd::root);
    if (site_.method == Site::Method::stop) return stop(site_.end);
    if (frames_.size() >= limits::kFramesPerStack) return stop(StackEnd::frame_limit);
    if (site_.frame_bytes != 0 && leave_fixed_frames()) return true;
    if (frames_.size() <= first_ + kLandingDepth && may_land_in_handler(site_.step))
      doubts_.thrower = frames_.size() - 1;
    if (leave_by_method()) return true;
    // A guess that fails its checks leaves the code as undescribed as it was.
    const bool was_guess = site_.step != nullptr && is_guess(site_.step->via);
    return stop(was_guess && end_ == StackEnd::bad_frame ? StackEnd::no_unwind_info : end_);
  }

  bool leave_by_method() {
    switch (site_.method) {
      case Site::Method::step: return leave_by_step();
      case Site::Method::step_or_frame_pointer:
        return try_step(*site_.step) || (end_ == StackEnd::bad_frame && follow_frame_pointer());
      case Site::Method::frame_pointer: return leave_jit_code() || follow_frame_pointer();
      case Site::Method::signal_or_link_register: return leave_unreadable_code();
      case Site::Method::runtime: return leave_by_runtime();
      case Site::Method::stop: break;
    }
    return stop(site_.end);
  }

  /// The short way for nearly all frames. It leaves anything doubtful to the long way, and sets no `end_`.
  bool leave_fixed_frames() {
    if (segment_base_ != 0 || !state_.sp_is_exact()) return false;
    std::vector<FixedFrame>& fixed = caches_.fixed_frames;
    const std::size_t first = fixed.size();
    const std::size_t room = limits::kFramesPerStack - frames_.size();
    const SiteCache::ReturnSites sites(caches_.sites, space_, abi_.abi);
    std::uint64_t sp = state_.sp();
    std::uint64_t return_address = 0;
    Site site = site_;
    std::size_t count = 0;
    for (std::uint64_t word = 0; count < room && site.frame_bytes != 0; ++count) {
      std::uint64_t base = sp;
      if (site.is_based_on_frame_pointer && !read_frame_pointer(std::span(fixed).subspan(first), base)) break;
      const bool rises = site.frame_bytes <= pointer_mask_ - base && base + site.frame_bytes > sp;
      if (!rises || !state_.read_word(base + site.return_slot, word)) break;
      const MappedSite& found = sites.find({word & address_mask_});
      if (found.site.origin != Site::Origin::call) break;
      sp = base + site.frame_bytes;
      return_address = word;
      fixed.push_back({site.step, sp});
      site = found.site;
      frames_.push_back(frame_at({word & address_mask_ & ~thumb_bit_}, sp, found, Via::cfi, true));
    }
    if (count == 0) return false;
    site_ = site;
    // Most walks end here, and never need the registers that these frames saved.
    if (site.method != Site::Method::stop) state_.pass(std::span(fixed).subspan(first), return_address);
    return true;
  }

  /// Its value after the frames that the short way has `passed`.
  bool read_frame_pointer(std::span<const FixedFrame> passed, std::uint64_t& value) {
    for (const FixedFrame& frame : std::views::reverse(passed)) {
      if ((frame.step->targets() & bit_of(abi_.frame_pointer)) == 0) continue;
      const auto offset = static_cast<std::uint64_t>(frame.step->rule_for(abi_.frame_pointer)->operand);
      return state_.read_word((frame.cfa + offset) & pointer_mask_, value);
    }
    const std::optional<std::uint64_t> known = state_.get(abi_.frame_pointer);
    value = known.value_or(0);
    return known && value <= pointer_mask_;
  }

  /// Tables for hand-written code are often wrong at some instructions, so the code itself gets a second try. They are
  /// seldom wrong at a call, except at those by which i386 code learns its address.
  bool leave_by_step() {
    if (site_.step->via != Via::cfi || (at_call_ && abi_.abi != Abi::x86_32)) return take(*site_.step);
    if (try_step(*site_.step)) return true;
    if (end_ != StackEnd::bad_frame) return false;
    const Step* step = caches_.sites.step_by_code(*frames_.back().module, frames_.back().offset.value, at_call_);
    return step != nullptr && (take(*step) || stop(StackEnd::bad_frame));
  }

  bool leave_by_runtime() {
    const std::optional<StackEnd> end =
        caches_.sites.runtime_rules(*frames_.back().module)->leave(so_far(), site_.step);
    return end ? stop(*end) : arrive(Via::cfi, true);
  }

  bool leave_by_vm() {
    if (frames_.size() >= limits::kFramesPerStack) return stop(StackEnd::frame_limit);
    const VmExit exit = vm_->leave(so_far());
    if (const auto* end = std::get_if<StackEnd>(&exit)) return stop(*end);
    return arrive(std::get<Via>(exit), true);
  }

  bool leave_jit_code() {
    if (!is_jit_code(frames_.back().module)) return false;
    const Step* announced = jit_ != nullptr ? jit_->step_at(frames_.back(), abi_.abi) : nullptr;
    if (announced != nullptr && try_step(*announced)) return true;
    return std::ranges::any_of(caches_.runtimes.in(space_), [&](const RuntimeRules* runtime) {
      const std::optional<JitStep> jit = runtime->step_out_of_jit_code(so_far());
      return jit && try_jit_step(*jit);
    });
  }

  bool try_jit_step(const JitStep& jit) {
    if (jit.proof == JitStep::Proof::next_frame_pointer) return try_step_and_frame_pointer(jit.step);
    if (!try_step(jit.step)) return false;
    if (jit.proof == JitStep::Proof::rest_of_walk && !doubts_.unproven) doubts_.unproven = frames_.size() - 1;
    return true;
  }

  bool try_step_and_frame_pointer(const Step& step) {
    if (frames_.size() + 2 > limits::kFramesPerStack) return false;
    const auto before = std::tuple(state_, site_, at_call_);
    const std::size_t count = frames_.size();
    if (take(step) && follow_frame_pointer()) return true;
    std::tie(state_, site_, at_call_) = before;
    frames_.resize(count);
    return false;
  }

  bool follow_frame_pointer() {
    const bool followed = state_.follow_frame_pointer();
    if (followed && arrive(Via::frame_pointer, true)) return true;
    // A chain that fails its checks was no chain, and so nothing describes this code.
    return stop(!followed && state_.failure() == StackEnd::truncated ? StackEnd::truncated : StackEnd::no_unwind_info);
  }

  /// For the code that ARM kernels put into a process, when there is no image of it.
  bool leave_unreadable_code() {
    const StackEnd reason = site_.end;
    const Frame& frame = frames_.back();
    // A handler has returned to the trampoline through lr on arm64. On arm32, the signal page holds nothing else.
    constexpr std::uint64_t kTrampolineBytes = 8;
    const bool is_trampoline =
        abi_.abi == Abi::arm64
            ? at_call_ || state_.pc() - state_.get(*abi_.link_register).value_or(0) <= kTrampolineBytes
            : frame.module->path() == "[sigpage]";
    if (is_trampoline) {
      if (const Step* step = signal_frame_step(state_)) return take(*step);
      return stop(state_.failure() == StackEnd::truncated ? StackEnd::truncated : reason);
    }
    // The functions of arm32's vDSO push registers, so lr may give the caller but nothing gives its sp.
    const bool loses_sp = abi_.abi == Abi::arm32 && frame.module->kind() == ModuleKind::vdso;
    return (take(entry_step(abi_)) && !loses_sp) || stop(reason);
  }

  /// `take`, but a failure leaves the registers as they were.
  bool try_step(const Step& step) {
    const FrameState before = state_;
    if (take(step)) return true;
    state_ = before;
    return false;
  }

  bool take(const Step& step) {
    return state_.apply(step, at_call_) ? arrive(step.via, !step.interrupts_caller) : stop(state_.failure());
  }

  /// Checks the address that a step has found, and appends its frame.
  bool arrive(Via via, bool at_call) {
    const std::uint64_t mask = at_call ? address_mask_ : address_mask_ & ~thumb_bit_;
    Address address{(state_.pc() + segment_base_) & mask};
    MappedSite found = find_site(address, at_call);
    if (segment_base_ != 0 && !found.site.follows_call()) {
      // A far call has led into the segment, from flat code.
      segment_base_ = 0;
      address = {state_.pc() & mask};
      found = find_site(address, at_call);
    }
    if (via == Via::signal && found.module == nullptr) return arrive_at_stray_call(address, found);

    // A VM also returns to places in its code that follow no call.
    if (at_call && is_vm_code(address, found.module)) found.site.origin = Site::Origin::call;
    const Site::Origin origin = found.site.origin;
    const bool is_vouched_for = via == Via::cfi && at_call_;
    if (origin == Site::Origin::none || (origin == Site::Origin::function_start && !is_vouched_for)) {
      // The ARM ABIs end a stack with a zero link register and frame pointer.
      const bool is_marked_end =
          abi_.link_register && at_call_ && address.value == 0 && state_.get(abi_.frame_pointer) == 0U;
      const bool is_fiber_end = is_vouched_for && address.value == 0 &&
                                std::ranges::any_of(caches_.runtimes.in(space_), [&](const RuntimeRules* runtime) {
                                  return runtime->ends_fiber_stack(so_far());
                                });
      return stop(is_marked_end || is_fiber_end ? StackEnd::root : StackEnd::bad_frame);
    }
    if (origin == Site::Origin::call_or_function_start) doubts_.maybe_planted = frames_.size();
    append({address.value & ~thumb_bit_}, found, via, at_call);
    return true;
  }

  /// A call through a bad pointer faults at its target, where there is no code, and so before any frame is made.
  bool arrive_at_stray_call(Address target, const MappedSite& nowhere) {
    if (!state_.is_aligned_as_at_entry() || frames_.size() + 2 > limits::kFramesPerStack)
      return stop(StackEnd::bad_frame);
    const Frame stray = frame_at(target, state_.sp(), nowhere, Via::signal, false);
    const Step step = entry_step(abi_);
    if (!state_.apply(step, false)) return stop(state_.failure());
    const Address address{state_.pc() & address_mask_};
    const MappedSite caller = find_site(address, true);
    if (!caller.site.follows_call() || !caller.is_read_from_file) return stop(StackEnd::bad_frame);
    doubts_.stray_call = frames_.size();
    frames_.push_back(stray);
    append({address.value & ~thumb_bit_}, caller, step.via, true);
    return true;
  }

  void append(Address address, const MappedSite& found, Via via, bool at_call) {
    frames_.push_back(frame_at(address, state_.sp(), found, via, at_call));
    site_ = found.site;
    at_call_ = at_call;
  }

  bool stop(StackEnd reason) {
    end_ = reason;
    return false;
  }

  bool is_vm_code(Address address, const Module* module) { return vm_ != nullptr && vm_->has_code(address, module); }

  WalkSoFar so_far() { return {std::span(frames_).subspan(first_), state_, space_}; }

  MappedSite find_site(Address address, bool at_call) {
    // A VM leaves its own code, so a search through that code for a way out would be wasted.
    const Mapping* mapping = vm_ != nullptr ? space_.find(address) : nullptr;
    if (mapping != nullptr && mapping->module != nullptr && vm_->has_code(address, mapping->module))
      return {.module = mapping->module, .offset = mapping->offset_of(address)};
    return caches_.sites.find(space_, abi_.abi, address, at_call);
  }

  bool is_new_thread() {
    const CloneRegisters registers = architecture(abi_.abi).landmarks.clone_registers;
    return state_.get(registers.result) == 0U && state_.get(registers.stack_argument).value_or(0) != 0;
  }

  const AddressSpace& space_;
  JitUnwindInfo* jit_;
  VmRules* vm_;
  WalkCaches& caches_;
  std::vector<Frame>& frames_;
  /// The index of this walk's leaf in `frames_`.
  std::size_t first_;
  const AbiInfo& abi_;
  FrameState state_;
  std::uint64_t pointer_mask_;
  std::uint64_t address_mask_;
  std::uint64_t thumb_bit_;
  std::uint64_t segment_base_;
  /// Of the last frame.
  Site site_;
  bool at_call_ = false;
  Doubts doubts_;
  StackEnd end_ = StackEnd::bad_frame;
};

}  // namespace

std::optional<RegisterSet> walk_to_frame(const Frame& frame, const UnwindContext& context, WalkCaches& caches) {
  std::vector<Frame> frames;
  return Walk(context, caches, frames).run_to(frame);
}

StackEnd walk_stack(const UnwindContext& context, WalkCaches& caches, std::vector<Frame>& frames) {
  const std::size_t first = frames.size();
  const StackEnd end = Walk(context, caches, frames).run(context.registers.sp().has_value());
  const bool may_go_on = end == StackEnd::truncated && !context.frame_pointer_chain.empty();
  return may_go_on && finish_by_frame_pointer_chain(context, caches.sites, first, frames) ? StackEnd::root : end;
}

}  // namespace regprof::unwind
