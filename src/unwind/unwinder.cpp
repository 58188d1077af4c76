#include "unwind/unwinder.h"

#include <algorithm>

#include "base/bounds.h"
#include "base/prefetch.h"
#include "unwind/code/landmarks.h"
#include "unwind/exception_landing.h"
#include "unwind/frame_state.h"
#include "unwind/jit_prologues.h"
#include "unwind/signal_frames.h"
#include "unwind/site_cache.h"

namespace regprof {
namespace unwind {
namespace {

/// The bits of a code address. arm64 keeps an authentication code in the others, whose number depends on the kernel.
std::uint64_t code_address_mask(const UnwindContext& context) {
  const std::span<const Mapping> mappings = context.space.mappings();
  if (context.registers.abi() != Abi::arm64 || mappings.empty()) return context.registers.info().pointer_mask();
  constexpr std::uint64_t kSmallestSpace = (std::uint64_t{1} << 36) - 1;
  return UINT64_MAX >> std::countl_zero((mappings.back().range.end.value - 1) | kSmallestSpace);
}

/// Each read's address depends on the one before, and the copy is seldom in the CPU's cache. Its top is always read,
/// and further up the frames most likely lie where those of the last walk did.
void prefetch_stack(const UnwindContext& context, std::span<const FixedFrame> last_walk) {
  constexpr std::size_t kTopBytes = 1024;
  prefetch(context.stack, 0, kTopBytes);
  for (const FixedFrame& frame : last_walk) prefetch(context.stack, frame.cfa - 1 - context.stack_start.value);
}

Frame frame_at(Address address, const MappedSite& found, Via via, bool at_call) {
  return {.address = address,
          .module = found.module,
          .offset = found.offset,
          .via = via,
          .is_return_address = at_call && found.site.origin == Site::Origin::call,
          .site = found.number};
}

bool is_jit_code(const Module* module) { return module != nullptr && module->kind() == ModuleKind::anonymous; }

bool runs_hotspot(const AddressSpace& space) {
  return std::ranges::any_of(space.mappings(), [](const Mapping& mapping) {
    return mapping.module != nullptr && mapping.module->path().ends_with("/libjvm.so");
  });
}

/// The step at a function's first instruction.
Step entry_step(const AbiInfo& abi) {
  Step step;
  step.via = abi.link_register ? Via::link_register : Via::prologue;
  step.cfa = Rule::register_plus(abi.sp, abi.link_register ? 0 : abi.pointer_bytes);
  step.return_address = abi.link_register ? Rule::register_plus(*abi.link_register) : Rule::saved(-abi.pointer_bytes);
  return step;
}

/// One walk up one stack. A frame is appended only once its address has passed every check.
class Walk {
 public:
  Walk(const UnwindContext& context, SiteCache& cache, std::vector<FixedFrame>& fixed, std::vector<Frame>& frames)
      : space_(context.space),
        cache_(cache),
        fixed_(fixed),
        frames_(frames),
        code_at_pc_(context.code_at_pc),
        landing_limit_(frames.size() + kLandingDepth),
        abi_(context.registers.info()),
        state_(context.registers, {context.stack, context.stack_start},
               {context.red_zone, context.stack_start - context.red_zone.size()},
               {context.second_stack, context.second_stack_start}),
        pointer_mask_(abi_.pointer_mask()),
        address_mask_(code_address_mask(context)),
        thumb_bit_(abi_.abi == Abi::arm32 ? 1 : 0),
        segment_base_(context.segment_base) {}

  StackEnd run(bool has_sp) {
    const StackEnd end = climb(has_sp);
    if (stray_call_ && end == StackEnd::bad_frame && (!thrower_ || *thrower_ >= *stray_call_)) {
      frames_.resize(*stray_call_);
      return end;
    }
    if (!thrower_ || *thrower_ + 1 == frames_.size()) return end;
    if (end != StackEnd::bad_frame && !has_lost_its_caller(abi_, frames_[*thrower_], frames_[*thrower_ + 1]))
      return end;
    frames_.resize(*thrower_ + 1);
    return StackEnd::bad_frame;
  }

 private:
  StackEnd climb(bool has_sp) {
    const Address leaf{(state_.pc() + segment_base_) & pointer_mask_ & ~thumb_bit_};
    append(leaf, cache_.find(space_, abi_.abi, leaf, false), Via::sample, false);
    if (!has_sp) return StackEnd::no_user_state;
    while (site_.method != Site::Method::stop) {
      if (site_.follows_clone && is_new_thread()) return StackEnd::root;
      if (frames_.size() >= limits::kFramesPerStack) return StackEnd::frame_limit;
      if (site_.frame_bytes != 0 && climb_fixed_frames()) continue;
      if (frames_.size() <= landing_limit_ && may_land_in_handler(site_.step)) thrower_ = frames_.size() - 1;
      const bool is_routine = site_.method == Site::Method::step && at_call_ && abi_.abi != Abi::x86_32;
      if (is_routine ? take(*site_.step) : leave_with_care()) continue;
      // A guess that fails its checks leaves the code as undescribed as it was.
      const bool was_guess = site_.step != nullptr && is_guess(site_.step->via);
      return was_guess && end_ == StackEnd::bad_frame ? StackEnd::no_unwind_info : end_;
    }
    return site_.follows_clone && is_new_thread() ? StackEnd::root : site_.end;
  }

  /// The short way for nearly all frames. It leaves anything doubtful to `take`, and is false if it got nowhere.
  bool climb_fixed_frames() {
    if (segment_base_ != 0 || !state_.sp_is_exact()) return false;
    const std::size_t first = fixed_.size();
    const std::size_t room = limits::kFramesPerStack - frames_.size();
    const SiteCache::ReturnSites sites(cache_, space_, abi_.abi);
    std::uint64_t sp = state_.sp();
    std::uint64_t return_address = 0;
    Site site = site_;
    std::size_t count = 0;
    for (std::uint64_t word = 0; count < room && site.frame_bytes != 0; ++count) {
      if (site.frame_bytes > pointer_mask_ - sp || !state_.read_word(sp + site.return_slot, word)) break;
      const MappedSite& found = sites.find({word & address_mask_});
      if (found.site.origin != Site::Origin::call) break;
      sp += site.frame_bytes;
      return_address = word;
      fixed_.push_back({site.step, sp});
      site = found.site;
      frames_.push_back(frame_at({word & address_mask_ & ~thumb_bit_}, found, Via::cfi, true));
    }
    if (count == 0) return false;
    site_ = site;
    // Most walks end here, and never need the registers that these frames saved.
    if (site.method != Site::Method::stop) state_.pass(std::span(fixed_).subspan(first), return_address);
    return true;
  }

  void append(Address address, const MappedSite& found, Via via, bool at_call) {
    frames_.push_back(frame_at(address, found, via, at_call));
    site_ = found.site;
    at_call_ = at_call;
  }

  bool stop(StackEnd reason) {
    end_ = reason;
    return false;
  }

  bool take(const Step& step) {
    return state_.apply(step, at_call_) ? arrive(step.via, !step.interrupts_caller) : stop(state_.failure());
  }

  /// Checks the address that a step has found, and appends its frame.
  bool arrive(Via via, bool at_call) {
    const std::uint64_t mask = at_call ? address_mask_ : address_mask_ & ~thumb_bit_;
    Address address{(state_.pc() + segment_base_) & mask};
    MappedSite found = cache_.find(space_, abi_.abi, address, at_call);
    if (segment_base_ != 0 && found.site.origin != Site::Origin::call) {
      // A far call has led into the segment, from flat code.
      segment_base_ = 0;
      address = {state_.pc() & mask};
      found = cache_.find(space_, abi_.abi, address, at_call);
    }
    if (via == Via::signal && found.module == nullptr) return leave_stray_call(address, found);
    const Site::Origin origin = found.site.origin;
    const bool is_vouched_for = via == Via::cfi && at_call_;
    if (origin == Site::Origin::none || (origin == Site::Origin::function_start && !is_vouched_for)) {
      // The ARM ABIs end a stack with a zero link register and frame pointer.
      const bool is_marked_end =
          abi_.link_register && at_call_ && address.value == 0 && state_.get(abi_.frame_pointer) == 0U;
      return stop(is_marked_end ? StackEnd::root : StackEnd::bad_frame);
    }
    append({address.value & ~thumb_bit_}, found, via, at_call);
    return true;
  }

  /// A call through a bad pointer faults at its target, where there is no code, and so before any frame is made.
  bool leave_stray_call(Address target, const MappedSite& nowhere) {
    if (!is_aligned_as_at_entry() || frames_.size() + 2 > limits::kFramesPerStack) return stop(StackEnd::bad_frame);
    if (!state_.apply(entry_step(abi_), false)) return stop(state_.failure());
    const Address address{state_.pc() & address_mask_};
    const MappedSite caller = cache_.find(space_, abi_.abi, address, true);
    // Only a call that can be seen counts.
    if (caller.site.origin != Site::Origin::call || caller.number == 0) return stop(StackEnd::bad_frame);
    stray_call_ = frames_.size();
    append(target, nowhere, Via::signal, false);
    append({address.value & ~thumb_bit_}, caller, entry_step(abi_).via, true);
    return true;
  }

  /// On x86, sp is a multiple of 16 at a call. That tells a function's entry from its body, and from a return.
  [[nodiscard]] bool is_aligned_as_at_entry() const {
    return abi_.link_register || (state_.sp() + abi_.pointer_bytes) % 16 == 0;
  }

  /// Tries a second way where the first leads to a bad frame. Tables for hand-written code are often wrong at some
  /// instructions, though seldom at a call, unless it is one of those by which i386 code learns its address.
  bool leave_with_care() {
    if (site_.method == Site::Method::signal_or_link_register) return leave_unseen_code();
    if (site_.method == Site::Method::frame_pointer) return leave_jit_prologue() || follow_frame_pointer();
    const FrameState before = state_;
    if (take(*site_.step)) return true;
    if (end_ != StackEnd::bad_frame) return false;
    state_ = before;
    if (site_.method == Site::Method::step_or_frame_pointer) return follow_frame_pointer();
    if (site_.step->via != Via::cfi) return false;
    const Step* step = cache_.second_opinion(*frames_.back().module, frames_.back().offset.value, at_call_);
    return step != nullptr && (take(*step) || stop(StackEnd::bad_frame));
  }

  bool leave_jit_prologue() {
    if (frames_.back().via != Via::sample || !is_jit_code(frames_.back().module)) return false;
    const std::optional<Step> step = jit_prologue_step(code_at_pc_, state_);
    if (!step) return false;
    const FrameState before = state_;
    if (take(*step)) return true;
    state_ = before;
    return false;
  }

  bool follow_frame_pointer() {
    const std::size_t count = frames_.size();
    add_caller_of_frameless_java();
    const bool followed = state_.follow_frame_pointer();
    if (followed && arrive(Via::frame_pointer, true)) return true;
    frames_.resize(count);
    // A chain that fails its checks was no chain, and so nothing describes this code.
    return stop(!followed && state_.failure() == StackEnd::truncated ? StackEnd::truncated : StackEnd::no_unwind_info);
  }

  /// In code without a frame the frame pointer is the caller's, and would skip it. The word at sp is stale in many a
  /// frame, but HotSpot keeps sp a multiple of 16 in a compiled one, and its interpreter pushes all that it uses.
  void add_caller_of_frameless_java() {
    if (at_call_ || abi_.abi != Abi::x86_64 || !is_aligned_as_at_entry()) return;
    if (!is_jit_code(frames_.back().module) || frames_.size() + 2 > limits::kFramesPerStack) return;
    const Address address{state_.read(state_.sp()).value_or(0)};
    const Mapping* mapping = space_.find(address);
    if (mapping == nullptr || !is_jit_code(mapping->module) || !runs_hotspot(space_)) return;
    append(address, cache_.find(space_, abi_.abi, address, true), Via::prologue, true);
  }

  bool leave_unseen_code() {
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

  bool is_new_thread() {
    const CloneRegisters registers = clone_registers(abi_.abi);
    return state_.get(registers.result) == 0U && state_.get(registers.stack_argument).value_or(0) != 0;
  }

  const AddressSpace& space_;
  SiteCache& cache_;
  std::vector<FixedFrame>& fixed_;
  std::vector<Frame>& frames_;
  Bytes code_at_pc_;
  std::size_t landing_limit_;
  /// The index of a frame that may be about to land in an exception handler.
  std::optional<std::size_t> thrower_;
  /// The index of a frame at an address without code. It stays only if the walk beyond it holds.
  std::optional<std::size_t> stray_call_;
  const AbiInfo& abi_;
  FrameState state_;
  std::uint64_t pointer_mask_;
  std::uint64_t address_mask_;
  std::uint64_t thumb_bit_;
  std::uint64_t segment_base_;
  /// Of the last frame.
  Site site_;
  bool at_call_ = false;
  StackEnd end_ = StackEnd::bad_frame;
};

}  // namespace
}  // namespace unwind

struct Unwinder::State {
  unwind::SiteCache sites;
  std::vector<unwind::FixedFrame> fixed_frames;
};

Unwinder::Unwinder() : state_(std::make_unique<State>()) {}
Unwinder::~Unwinder() = default;

StackEnd Unwinder::unwind(const UnwindContext& context, std::vector<Frame>& frames) {
  if (!context.registers.pc()) return StackEnd::no_user_state;
  unwind::prefetch_stack(context, state_->fixed_frames);
  state_->fixed_frames.clear();
  return unwind::Walk(context, state_->sites, state_->fixed_frames, frames).run(context.registers.sp().has_value());
}

std::optional<Range<FileOffset>> Unwinder::function_range(const Module& module, FileOffset offset) {
  return state_->sites.function_range(module, offset);
}

}  // namespace regprof
