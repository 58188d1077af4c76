// A frame's method comes from its assembly's file if it is precompiled, and else from the runtime's perf map. The
// method's own instructions then give the way to its caller. Code that is in no method is one of the runtime's stubs:
// it jumps on with the return address at the top of the stack, or a word or two below.

#include "runtimes/dotnet/coreclr.h"

#include <algorithm>
#include <array>

#include "runtimes/dotnet/code_sites.h"
#include "runtimes/dotnet/own_code.h"

namespace regprof::dotnet {
namespace {

using unwind::FrameState;
using unwind::VmExit;
using unwind::WalkSoFar;

class CoreClr final : public VirtualMachine {
 public:
  explicit CoreClr(const VmProcess& process)
      : sites_(process),
        precompiled_name_(&process.places.intern_name(kPrecompiledCode)),
        jit_name_(&process.places.intern_name(kJitCode)),
        stub_name_(&process.places.intern_name(kStubCode)),
        unnamed_(&process.places.intern({kOwnCode.runtime, kUnnamedMethod})) {}

  void begin_sample(const VmSample& sample) override { time_ns_ = sample.time_ns; }

  bool has_code(Address address, const Module* module) override { return sites_.is_managed(address, module); }

  VmExit leave(const WalkSoFar& walk, VmFrame& frame) override {
    // Managed code on a stack is what shows that the runtime has started, and can be asked for its methods.
    sites_.catch_up(time_ns_);
    const Frame& last = walk.frames.back();
    CodeSite site = sites_.find(walk.space, last.address, last.is_return_address);
    if (site.kind == CodeSite::Kind::hijack)
      return site.rule ? leave_method(walk, site, *site.rule) : StackEnd::bad_frame;
    if (site.kind == CodeSite::Kind::stub && !last.is_return_address) {
      frame.code_name = stub_name_;
      if (const std::optional<VmExit> exit = leave_stub(walk)) return *exit;
      site = sites_.find_method(walk.space, last.address);
    }
    frame.code_name = site.kind == CodeSite::Kind::precompiled ? precompiled_name_ : jit_name_;
    const bool lacks_name = site.is_unread || site.kind == CodeSite::Kind::stub;
    if (lacks_name || site.place != nullptr) frame.places.push_back(lacks_name ? unnamed_ : site.place);
    // The frame pointer can skip a caller, so such a stack is not whole either.
    frame.is_unread = lacks_name || !site.rule;
    if (!site.rule) return leave_by_frame_pointer(walk.state);

    const VmExit exit = leave_method(walk, site, *site.rule);
    if (site.rule->is_in_epilogue && std::holds_alternative<Via>(exit) && returns_from_handler(walk, site))
      frame.places.clear();
    return exit;
  }

  [[nodiscard]] std::string_view role_of_thread(std::string_view comm) const override {
    if (comm == ".NET Server GC" || comm == ".NET BGC") return vm_thread::kCollector;
    if (comm.starts_with(".NET Tiered")) return vm_thread::kCompiler;
    static constexpr auto kServices =
        std::to_array<std::string_view>({".NET Finalizer", ".NET EventPipe", ".NET Debug", ".NET SynchMan"});
    const bool is_service = std::ranges::any_of(kServices, [&](auto start) { return comm.starts_with(start); });
    return is_service ? vm_thread::kService : std::string_view{};
  }

 private:
  static VmExit leave_by_frame_pointer(FrameState& state) {
    if (state.follow_frame_pointer()) return Via::frame_pointer;
    return state.failure() == StackEnd::truncated ? StackEnd::truncated : StackEnd::no_unwind_info;
  }

  /// To a caller that has kept its frame pointer in the register, or else has it at `frame_pointer_slot`.
  static void return_to(FrameState& state, std::uint64_t sp, std::uint64_t pc,
                        std::optional<std::uint64_t> frame_pointer_slot = std::nullopt) {
    const Register frame_pointer = state.abi().frame_pointer;
    const std::optional<std::uint64_t> value =
        frame_pointer_slot ? state.read(*frame_pointer_slot) : state.get(frame_pointer);
    state.return_to(sp, pc);
    if (value) state.set(frame_pointer, *value);
  }

  static VmExit leave_by_link_register(FrameState& state, Register link_register, Via via) {
    const std::optional<std::uint64_t> caller = state.get(link_register);
    if (!caller) return StackEnd::bad_frame;
    return_to(state, state.sp(), *caller);
    return via;
  }

  VmExit leave_method(const WalkSoFar& walk, const CodeSite& site, const FrameRule& rule) {
    FrameState& state = walk.state;
    if (const std::optional<Register> link_register = state.abi().link_register) {
      if (rule.base == FrameRule::Base::link_register) return leave_by_link_register(state, *link_register, Via::cfi);
      return state.follow_frame_pointer() ? VmExit(Via::cfi) : state.failure();
    }
    std::optional<std::uint64_t> base =
        rule.base == FrameRule::Base::frame_pointer ? state.get(state.abi().frame_pointer) : state.sp();
    if (!base) return state.failure();
    if (rule.is_on_stack_replacement)
      base = replaced_frame(walk, site, *base + static_cast<std::uint64_t>(rule.frame_pointer_slot.value_or(0)));
    if (!base) return state.failure() == StackEnd::truncated ? StackEnd::truncated : StackEnd::bad_frame;

    const FrameRule& last_rule = rule.is_on_stack_replacement ? kByFrameRecord : rule;
    const std::uint64_t slot = *base + static_cast<std::uint64_t>(last_rule.return_slot);
    if (slot < state.sp()) return StackEnd::bad_frame;
    const std::optional<std::uint64_t> caller = state.read(slot);
    if (!caller) return state.failure();
    // A return address that the collector has replaced follows no call.
    if (!sites_.find(walk.space, {*caller}, true).follows_call) return StackEnd::bad_frame;
    const std::optional<std::int32_t> saved = last_rule.frame_pointer_slot;
    return_to(state, slot + 8, *caller,
              saved ? std::optional(*base + static_cast<std::uint64_t>(*saved)) : std::nullopt);
    return Via::cfi;
  }

  /// The frame pointer of the unoptimized code that a method has replaced, from the method's own.
  std::optional<std::uint64_t> replaced_frame(const WalkSoFar& walk, const CodeSite& site, std::uint64_t record) {
    const std::optional<std::uint64_t> address = walk.state.read(record + 8);
    if (!address) return std::nullopt;
    const CodeSite replaced = sites_.find(walk.space, {*address}, true);
    if (replaced.place != site.place || !replaced.rule || replaced.rule->frame_pointer_height == 0) return std::nullopt;
    const std::uint64_t frame = record + 16 + static_cast<std::uint64_t>(replaced.rule->frame_pointer_height);
    // Both have saved the same caller's frame pointer.
    const std::optional<std::uint64_t> saved = walk.state.read(frame);
    return saved && saved == walk.state.read(record) ? std::optional(frame) : std::nullopt;
  }

  /// A method calls its own `finally` block, which is no call to its author. `walk.state` is at the caller.
  bool returns_from_handler(const WalkSoFar& walk, const CodeSite& site) {
    constexpr std::size_t kCallBytes = 5;
    const Address caller{walk.state.pc()};
    if (!site.method.contains(caller - kCallBytes)) return false;
    const ByteBuffer call = sites_.read_code(walk.space, caller - kCallBytes, kCallBytes);
    const unwind::Code code{&walk.state.abi(), call};
    const Address callee = caller + unwind::sign_extend(code.u32(1), 32);
    return code.has(0, "e8") && callee != site.method.start && site.method.contains(callee);
  }

  /// None if the stack does not look as it does in a stub.
  std::optional<VmExit> leave_stub(const WalkSoFar& walk) {
    FrameState& state = walk.state;
    if (const std::optional<Register> link_register = state.abi().link_register)
      return leave_by_link_register(state, *link_register, Via::link_register);
    constexpr std::uint64_t kMostPushedBytes = 16;
    for (std::uint64_t slot = state.sp(); slot <= state.sp() + kMostPushedBytes; slot += 8) {
      const std::optional<std::uint64_t> word = state.read(slot);
      if (!word) return state.failure();
      const CodeSite caller = sites_.find(walk.space, {*word}, true);
      if (!caller.follows_call || caller.kind == CodeSite::Kind::stub) continue;
      return_to(state, slot + 8, *word);
      return caller.rule ? Via::cfi : Via::prologue;
    }
    return std::nullopt;
  }

  static constexpr FrameRule kByFrameRecord{};

  CodeSites sites_;
  const std::string* precompiled_name_;
  const std::string* jit_name_;
  const std::string* stub_name_;
  const ScriptPlace* unnamed_;
  std::uint64_t time_ns_ = 0;
};

}  // namespace

std::unique_ptr<VirtualMachine> attach_coreclr(const VmProcess& process) { return std::make_unique<CoreClr>(process); }

}  // namespace regprof::dotnet
