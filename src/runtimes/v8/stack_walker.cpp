// V8's frames are linked by frame pointers. Below the link, a frame has either a small number that gives its type, or
// a context, and is then a JavaScript function's:
//
//   fp - 8    the context              fp - 32   the BytecodeArray, unless the code is optimized
//   fp - 16   the closure              fp - 40   in an interpreted frame, the offset of the bytecode that runs
//
// An interpreted frame runs in a built-in trampoline, so its bytecode tells its function. Any other function is told by
// its machine code. Code that has no frame at the moment is left by its return address alone: see frame_shape.h.

#include "runtimes/v8/stack_walker.h"

#include <elf.h>

#include "runtimes/v8/builtins.h"
#include "runtimes/v8/code_cache.h"
#include "runtimes/v8/deopt_exits.h"
#include "runtimes/v8/frame_shape.h"

namespace regprof::v8 {
namespace {

using Tier = CompiledFunction::Tier;

constexpr std::int32_t kContextSlot = -8;
constexpr std::int32_t kClosureSlot = -16;
constexpr std::int32_t kBytecodeSlot = -32;
constexpr std::int32_t kBytecodeOffsetSlot = -40;

// By DWARF's numbers: rdi, r12 and r9.
constexpr Register kClosureRegister = 5;
constexpr Register kBytecodeRegister = 12;
constexpr Register kBytecodeOffsetRegister = 9;

/// The frame that the frame pointer leads to.
class FrameSlots {
 public:
  explicit FrameSlots(unwind::FrameState& state) : state_(state), fp_(state.get(state.abi().frame_pointer)) {}

  [[nodiscard]] std::optional<std::uint64_t> fp() const { return fp_; }

  /// Zero if it has not been pushed yet, or was not copied.
  [[nodiscard]] Tagged at(std::int32_t offset) const {
    const std::uint64_t address = fp_.value_or(0) + static_cast<std::uint64_t>(offset);
    std::uint64_t word = 0;
    return {fp_ && address >= state_.sp() && state_.read_word(address, word) ? word : 0};
  }
  [[nodiscard]] bool has_context() const { return at(kContextSlot).is_object(); }
  [[nodiscard]] bool has_type(std::uint32_t type) const { return at(kContextSlot).bits == std::uint64_t{type} << 1; }

 private:
  unwind::FrameState& state_;
  std::optional<std::uint64_t> fp_;
};

/// The last frame of a walk.
struct LastFrame {
  explicit LastFrame(const unwind::WalkSoFar& so_far)
      : walk(so_far),
        native(so_far.frames.back()),
        slots(so_far.state),
        is_interrupted(native.via == Via::sample || native.via == Via::signal) {}

  /// The one that runs, or the last byte of the call that waits.
  [[nodiscard]] Address instruction() const { return native.address - (is_interrupted ? 0 : 1); }
  [[nodiscard]] Tagged register_value(Register reg) const { return {walk.state.get(reg).value_or(0)}; }

  const unwind::WalkSoFar& walk;
  const Frame& native;
  FrameSlots slots;
  /// Its address is a pc, and no return address.
  bool is_interrupted;
};

/// By the frame pointer, unless the code is `frameless`.
unwind::VmExit step_out(const LastFrame& last, std::optional<Frameless> frameless) {
  unwind::FrameState& state = last.walk.state;
  if (!frameless) return state.follow_frame_pointer() ? unwind::VmExit(Via::cfi) : state.failure();
  const bool is_on_stack = frameless->kind == unwind::Symbolic::Kind::loaded;
  const std::uint64_t slot = state.sp() + static_cast<std::uint64_t>(frameless->offset);
  const Tagged closure = last.register_value(kClosureRegister);
  const std::optional<std::uint64_t> return_address = is_on_stack ? state.read(slot) : state.get(frameless->base);
  if (!return_address) return state.failure();
  state.return_to(is_on_stack ? slot + 8 : state.sp(), *return_address);
  if (last.slots.fp()) state.set(state.abi().frame_pointer, *last.slots.fp());
  // Baseline code calls a built-in function to push its closure.
  state.set(kClosureRegister, closure.bits);
  return Via::cfi;
}

class StackWalker final : public VirtualMachine {
 public:
  StackWalker(const VmProcess& process, Layout layout, Range<ElfAddress> builtins, BytecodeSizes sizes)
      : places_(process.places),
        heap_(process.memory, std::move(layout)),
        builtins_(process, builtins),
        code_(heap_, std::move(sizes)) {}

  void begin_sample(const VmSample& sample) override {
    time_ns_ = sample.time_ns;
    handler_ = {};
    code_.begin_sample(sample.time_ns);
  }

  bool has_code(Address address, const Module* module) override { return builtins_.is_generated(address, module); }

  unwind::VmExit leave(const unwind::WalkSoFar& walk, VmFrame& frame) override {
    const LastFrame last(walk);
    const bool is_wasm = last.slots.has_type(layout().wasm_frame);
    std::optional<std::uint64_t> offset = builtins_.offset_of(last.native, time_ns_);
    if (!offset && !code_.has_seen(last.instruction()) && (last.is_interrupted || !is_wasm))
      offset = builtins_.find_copy(last.native.address, walk.space, time_ns_);
    if (offset) return leave_builtin(last, *offset, frame);
    if (!is_wasm) return leave_compiled(last, frame);
    frame.code_name = wasm_name_;
    return step_out(last, shape_in_memory(last));
  }

  std::string_view role_of_thread(std::string_view comm) const override {
    // One pool of threads both collects and compiles. In older versions all threads have the program's name.
    if (comm.ends_with("V8Worker")) return vm_thread::kService;
    return comm.ends_with("MainThread") || comm == "WorkerThread" ? vm_thread::kApplication : std::string_view();
  }

 private:
  /// What is known of an address in the blob.
  struct BuiltinSite {
    std::optional<Frameless> frameless;
    ReturnSite as_return_address = ReturnSite::other;
    /// How many frames in a row were found to be no script's.
    std::uint8_t misses = 0;
    const std::string* name = nullptr;
  };

  /// The registers of a bytecode handler that was interrupted while it had no frame of its own.
  struct HandlerState {
    std::optional<std::uint64_t> fp;
    Tagged bytecode;
    std::uint64_t offset = 0;
  };

  [[nodiscard]] const Layout& layout() const { return heap_.layout(); }
  [[nodiscard]] const std::string* name(std::string_view text) { return &places_.intern_name(text); }

  [[nodiscard]] FrameClues clues_in(const FrameSlots& slots) const {
    return {slots.at(kClosureSlot), slots.at(layout().frame_feedback_vector), slots.at(kBytecodeSlot)};
  }

  /// The stand-in keeps the function's caller from seeming to have called the function's callee.
  void mark_unread(VmFrame& frame) const {
    frame.is_unread = true;
    frame.places.push_back(unread_place_);
  }

  /// Null if the code cannot be read.
  BuiltinSite* builtin_site(const AddressSpace& space, std::uint64_t offset) {
    constexpr std::size_t kMostSites = 65536;
    if (builtin_sites_.size() == kMostSites) builtin_sites_.clear();
    if (const auto known = builtin_sites_.find(offset); known != builtin_sites_.end()) return &known->second;
    const Bytes blob = builtins_.bytes(space);
    if (blob.empty()) return nullptr;
    return &(builtin_sites_[offset] = {shapes_.in_builtins(blob, offset), classify_return_site(blob, offset)});
  }

  unwind::VmExit leave_builtin(const LastFrame& last, std::uint64_t offset, VmFrame& frame) {
    BuiltinSite* found = builtin_site(last.walk.space, offset);
    if (found == nullptr) return StackEnd::missing_binary;
    BuiltinSite& site = *found;
    if (site.name == nullptr && unwind::is_jit_code(last.native.module)) {
      const std::string_view symbol = builtins_.name_at(offset, last.walk.space);
      if (!symbol.empty()) site.name = name(symbol);
    }
    frame.code_name = site.name != nullptr ? site.name : builtin_name_;
    return leave_builtin_at(last, site, frame);
  }

  unwind::VmExit leave_builtin_at(const LastFrame& last, BuiltinSite& site, VmFrame& frame) {
    const ReturnSite kind = last.is_interrupted ? ReturnSite::other : site.as_return_address;
    if (kind == ReturnSite::dropped_frame) return StackEnd::no_unwind_info;
    if (kind == ReturnSite::other && site.frameless) {
      if (last.is_interrupted) {
        handler_ = {last.slots.fp(), last.register_value(kBytecodeRegister),
                    last.register_value(kBytecodeOffsetRegister).bits};
      }
      return step_out(last, site.frameless);
    }
    if (last.slots.has_context() && (kind == ReturnSite::interpreter || runs_in_scripts_frame(last, site)))
      describe_interpreted(last, frame);
    return step_out(last, std::nullopt);
  }

  /// Some built-in code works in the frame of a script's function, as to enter or leave it. But a function such as
  /// Array.prototype.map has a frame of its own, whose slots can still hold the bytecode of an earlier one.
  bool runs_in_scripts_frame(const LastFrame& last, BuiltinSite& site) {
    constexpr std::uint8_t kMostMisses = 8;
    if (site.misses == kMostMisses) return false;
    const bool is_scripts = code_.is_bytecode_of(last.slots.at(kBytecodeSlot), last.slots.at(kClosureSlot));
    site.misses = is_scripts ? 0 : site.misses + 1;
    return is_scripts;
  }

  void describe_interpreted(const LastFrame& last, VmFrame& frame) {
    const FrameClues clues = clues_in(last.slots);
    const CodeCache::Found found = code_.find_bytecode(clues);
    if (!found.is_proven) return mark_unread(frame);

    // An offset counts from the tagged pointer. A handler keeps it in a register, and saves it only before a call.
    const std::uint64_t first = found.start.value - clues.bytecode.bits;
    const bool is_in_register = handler_.fp == last.slots.fp() && handler_.bytecode == clues.bytecode &&
                                handler_.offset - first < found.compiled->size;
    const Tagged saved = last.slots.at(kBytecodeOffsetSlot);
    if (!is_in_register && (saved.is_object() || saved.bits == 0))
      return found.compiled->append_function(places_, frame.places);
    const std::int64_t offset = is_in_register ? static_cast<std::int64_t>(handler_.offset) : saved.smi();
    found.compiled->append_places(offset - static_cast<std::int64_t>(first), places_, frame.places);
  }

  /// Compiled code makes no call without a frame.
  std::optional<Frameless> shape_in_memory(const LastFrame& last) {
    return last.is_interrupted ? shapes_.in_memory(heap_.memory(), last.native.address) : std::nullopt;
  }

  std::optional<Frameless> shape_in_function(const LastFrame& last, const CompiledFunction& code, Address start) {
    if (!last.is_interrupted || code.tier == Tier::stub) return std::nullopt;
    const std::uint64_t offset = last.native.address - start;
    return code.tier == Tier::baseline ? shapes_.in_baseline_code(code.machine_code(), offset)
                                       : shapes_.in_compiled_code(code.machine_code(), offset);
  }

  unwind::VmExit leave_compiled(const LastFrame& last, VmFrame& frame) {
    std::optional<Frameless> frameless;
    const auto clues_for = [&](const CompiledFunction* code, Address start) {
      frameless = code != nullptr ? shape_in_function(last, *code, start) : std::nullopt;
      FrameClues clues = frameless ? FrameClues() : clues_in(last.slots);
      // Until its frame has it, the closure is in the register in which it was passed.
      clues.passed_closure = last.register_value(kClosureRegister);
      if (!clues.closure.is_object()) clues.closure = clues.passed_closure;
      return clues;
    };
    const CodeCache::Found found = last.is_interrupted ? code_.find_code(last.instruction(), clues_for)
                                                       : code_.find_call(last.instruction(), clues_for(nullptr, {}));
    if (found.compiled == nullptr || found.compiled->tier == Tier::stub) return leave_stub(last, found, frame);
    frame.code_name = found.compiled->tier == Tier::baseline ? baseline_name_
                      : found.compiled->tier == Tier::maglev ? maglev_name_
                                                             : turbofan_name_;
    if (found.is_proven && found.places != nullptr && !found.places->empty()) {
      frame.places = *found.places;
    } else if (found.is_proven) {
      describe_function(last, *found.compiled, found.start, frame);
      if (found.places != nullptr) *found.places = frame.places;
      // An epilogue has the position of whatever came before it.
      if (frameless) frame.places.erase(frame.places.begin(), frame.places.end() - 1);
    } else {
      mark_unread(frame);
    }
    return step_out(last, frameless);
  }

  void describe_function(const LastFrame& last, CompiledFunction& code, Address start, VmFrame& frame) {
    const std::uint64_t offset = last.native.address - start;
    if (offset < code.first_deopt_exit)
      return code.append_places(static_cast<std::int64_t>(last.instruction() - start), places_, frame.places);
    const std::optional<std::uint32_t> original =
        last.is_interrupted ? std::nullopt : original_return_offset(code, offset, layout());
    if (!original) return code.append_function(places_, frame.places);
    code.append_places(std::int64_t{*original} - 1, places_, frame.places);
  }

  /// Also for code that was not found.
  unwind::VmExit leave_stub(const LastFrame& last, const CodeCache::Found& found, VmFrame& frame) {
    const Bytes stub = found.compiled != nullptr ? found.compiled->machine_code() : Bytes();
    frame.code_name = is_regexp(stub) ? regexp_name_ : other_name_;
    if (is_interpreter_trampoline(stub)) {
      const std::uint64_t offset = last.native.address - found.start;
      BuiltinSite site{last.is_interrupted ? shapes_.in_trampoline(stub, offset) : std::nullopt,
                       classify_return_site(stub, offset)};
      return leave_builtin_at(last, site, frame);
    }
    const std::optional<Frameless> frameless = shape_in_memory(last);
    if (!frameless && last.slots.has_context() && !is_regexp(stub)) mark_unread(frame);
    return step_out(last, frameless);
  }

  ScriptPlaces& places_;
  Heap heap_;
  Builtins builtins_;
  CodeCache code_;
  ShapeFinder shapes_;
  /// By offset in the blob.
  absl::flat_hash_map<std::uint64_t, BuiltinSite> builtin_sites_;
  std::uint64_t time_ns_ = 0;
  HandlerState handler_;

  // Reports fold the code whose name starts with "[v8 ".
  const std::string* builtin_name_ = name("[v8 builtin]");
  const std::string* other_name_ = name("[v8 code]");
  const std::string* baseline_name_ = name("[v8 baseline]");
  const std::string* maglev_name_ = name("[v8 maglev]");
  const std::string* turbofan_name_ = name("[v8 turbofan]");
  const std::string* regexp_name_ = name("[regexp]");
  const std::string* wasm_name_ = name("[wasm]");
  const ScriptPlace* unread_place_ = &places_.intern({kRuntime, "[unread]"});
};

}  // namespace

std::unique_ptr<VirtualMachine> make_stack_walker(const VmProcess& process, Layout layout, Range<ElfAddress> builtins,
                                                  BytecodeSizes sizes) {
  return std::make_unique<StackWalker>(process, std::move(layout), builtins, std::move(sizes));
}

}  // namespace regprof::v8
