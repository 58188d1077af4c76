#include "runtimes/ruby/frame_reader.h"

// Each entry frame has one native frame of vm_exec, and the frames that it calls run in the same one. The two lists are
// paired from the root, since the innermost vm_exec may be about to start or to return.

#include <algorithm>
#include <bit>

#include "runtimes/interpreters/frame_record.h"
#include "runtimes/ruby/bpf_layout.h"
#include "runtimes/ruby/yjit.h"
#include "unwind/cfi/cfi_table.h"

namespace regprof::ruby {
namespace {

std::string_view text_in(const FrameRecord& record, std::uint64_t text) {
  const std::uint64_t size = text >> RUBY_TEXT_SIZE_SHIFT;
  if (size == 0) return {};
  const Bytes bytes = record.constant_object(text & ((std::uint64_t{1} << RUBY_TEXT_SIZE_SHIFT) - 1));
  return bytes.size() >= size ? text_of(bytes.first(size)) : std::string_view{};
}

/// `label` is the VM's, such as "rescue in block (2 levels) in add".
void write_name(std::string_view label, std::string_view owner, bool is_singleton, std::string& name) {
  while (label.starts_with("rescue in ") || label.starts_with("ensure in ")) label.remove_prefix(10);
  const std::size_t in = label.starts_with("block ") ? label.find(" in ") : std::string_view::npos;
  const std::size_t method = in != std::string_view::npos ? in + 4 : 0;
  name = label.substr(0, method);
  // A class inside an anonymous one has a name such as "#<Module:0x...>::Cart".
  if (!owner.empty() && !owner.starts_with('#')) name.append(owner).push_back(is_singleton ? '.' : '#');
  name += label.substr(method);
}

/// The loop moves the pc past some instructions before it runs them, and past others afterwards. Bytecode holds the
/// address of each instruction's machine code, so the loop's own address tells which it is in.
bool runs_instruction_at_pc(const ruby_context& context, Address in_loop) {
  constexpr std::uint64_t kMostInstructionBytes = 256;
  const std::uint64_t distance = in_loop.value - context.bytecode[3];
  return distance < kMostInstructionBytes &&
         std::ranges::all_of(
             std::span(context.bytecode).first(3), [&](auto earlier) { return in_loop.value - earlier > distance; });
}

bool is_in_function(const Frame& native, std::uint64_t start) {
  constexpr std::uint64_t kMostFunctionBytes = 1 << 16;
  const std::uint64_t distance = native.lookup_address().value - start;
  const ElfFile* elf = distance < kMostFunctionBytes && native.module != nullptr ? native.module->elf() : nullptr;
  const auto address = elf != nullptr && elf->abi() ? elf->address_of(native.lookup_offset()) : std::nullopt;
  const auto functions = address ? unwind::CfiTable::eh_frame(*elf, abi_info(*elf->abi())) : std::nullopt;
  const auto function = functions ? functions->function_range(*address) : std::nullopt;
  return function && *address - function->start == distance;
}

class FrameReader final : public ScriptReader {
 public:
  bool read(const ScriptContext& context, std::vector<ScriptFrame>& frames) override {
    const FrameRecord& record = *context.record;
    const std::span<const WalkedFrame> walked = record.frames();
    find_entries(context);
    if (walked.empty()) return entries_.empty();
    const auto thread = std::bit_cast<ruby_context>(walked.front().words);
    if (!is_on_native_stack(context, {thread.tag})) return false;
    frames_.clear();
    for (const WalkedFrame& frame : walked.subspan(1)) frames_.push_back(std::bit_cast<ruby_frame>(frame.words));
    const bool is_current_true = settle_current_frame(context, thread);
    const bool is_paired = find_holders(context);
    return name_frames(context, frames) && is_current_true && is_paired && record.is_whole();
  }

 private:
  static constexpr std::size_t kUnreached = SIZE_MAX;

  void find_entries(const ScriptContext& context) {
    const interpreter& description = context.record->description();
    const auto layout = layout_of<ruby_layout>(description);
    entries_.clear();
    bool was_entry = false;
    for (std::size_t index = 0; index + 1 < context.natives.size(); ++index) {
      const std::uint64_t address = context.natives[index].lookup_address().value - description.load_bias;
      const bool is_entry = std::ranges::any_of(layout.entry_functions, [&](const auto& function) {
        return function.start <= address && address < function.end;
      });
      // vm_exec has a part of its own for after an exception.
      if (is_entry && !was_entry) entries_.push_back(index);
      was_entry = is_entry;
    }
  }

  /// While a thread switches fibers, it has one's execution context and the other's native stack.
  [[nodiscard]] bool is_on_native_stack(const ScriptContext& context, Address tag) const {
    if (tag.value == 0) return entries_.empty();
    if (!context.are_natives_whole) return true;
    // A signal's handler may have a stack of its own, so the innermost frame tells nothing.
    return tag < context.natives.back().sp &&
           std::ranges::any_of(context.natives, [&](const Frame& native) { return native.sp <= tag; });
  }

  /// Puts right what the innermost frame does not keep up to date. False if that frame had to be left out.
  bool settle_current_frame(const ScriptContext& context, const ruby_context& thread) {
    if (frames_.empty() || (frames_.front().flags & RUBY_IS_CURRENT) == 0) return true;
    const std::span<const Frame> inner = entries_.empty() ? context.natives : context.natives.first(entries_.front());
    ruby_frame& current = frames_.front();
    const bool is_pushed = !is_between_frames(context, thread);
    const bool is_compiled = std::ranges::any_of(inner, unwind::is_jit_code, &Frame::module);
    if (!is_pushed || (current.flags & RUBY_IS_DAMAGED) != 0 ||
        (!is_compiled && (current.flags & RUBY_HAS_BAD_PC) != 0)) {
      frames_.erase(frames_.begin());
      return !is_pushed;
    }
    // Compiled code stores its pc only before some calls.
    if (is_compiled) {
      current.line = 0;
    } else if (!inner.empty() && runs_instruction_at_pc(thread, inner.back().lookup_address())) {
      current.line = current.next_line;
    }
    return true;
  }

  /// Whether YJIT's code is pushing or popping the context's current frame. Its own current one is in r13.
  static bool is_between_frames(const ScriptContext& context, const ruby_context& thread) {
    constexpr Register kR13 = 13;
    const Frame& leaf = context.natives.front();
    if (!unwind::is_jit_code(leaf.module) || context.task.registers.abi() != Abi::x86_64) return false;
    const std::uint64_t distance = context.task.registers.get(kR13).value_or(0) - thread.frame;
    return distance == layout_of<ruby_layout>(context.record->description()).at.frame_bytes ||
           (distance == 0 && is_filling_frame(context.record->object(leaf.address.value)));
  }

  /// Finds the index of each frame's native frame. False if the two stacks do not go together.
  bool find_holders(const ScriptContext& context) {
    const auto is_entry = [](const ruby_frame& frame) { return (frame.flags & RUBY_IS_ENTRY) != 0; };
    // The frames of a torn chain's last entry need a place too.
    if (!context.record->is_whole() && !frames_.empty()) frames_.back().flags |= RUBY_IS_ENTRY;
    const auto count = static_cast<std::size_t>(std::ranges::count_if(frames_, is_entry));
    const bool is_from_root = context.are_natives_whole && context.record->is_whole();
    const std::size_t outermost = context.are_natives_whole ? context.natives.size() - 2 : kUnreached;
    // Counts down to the innermost entry. It passes zero if that has no vm_exec yet.
    auto entry = static_cast<std::ptrdiff_t>(is_from_root ? entries_.size() : count);
    const auto native_of = [&](std::ptrdiff_t index) {
      return index < std::ssize(entries_) ? entries_[static_cast<std::size_t>(index)] : outermost;
    };
    holders_.resize(frames_.size());
    std::size_t holder = outermost;
    // The native frames from here to the root are spoken for.
    std::size_t taken = std::min(holder, context.natives.size() - 1);
    for (std::size_t index = frames_.size(); index-- > 0;) {
      if (is_entry(frames_[index]) && --entry >= 0) taken = std::min(taken, holder = native_of(entry));
      if ((frames_[index].flags & RUBY_IS_C_METHOD) != 0 && entry <= std::ssize(entries_)) {
        for (std::size_t native = taken; native-- > (entry > 0 ? native_of(entry - 1) : 0);) {
          if (!is_in_function(context.natives[native], frames_[index].c_function)) continue;
          holder = native + 1;
          taken = native;
          break;
        }
      }
      holders_[index] = holder;
    }
    return !is_from_root || (entry >= -1 && entry <= 1);
  }

  bool name_frames(const ScriptContext& context, std::vector<ScriptFrame>& frames) {
    const FrameRecord& record = *context.record;
    if (names_.size() < frames_.size()) names_.resize(frames_.size());
    for (std::size_t index = 0; index < frames_.size(); ++index) {
      // A rescue clause has a frame of its own, which stands for the frame that it is in.
      if (index > 0 && (frames_[index - 1].flags & RUBY_IS_RESCUE) != 0) continue;
      const ruby_frame& frame = frames_[index];
      const std::string_view label = text_in(record, frame.label);
      if (label.empty()) return false;
      write_name(label, text_in(record, frame.owner), (frame.flags & RUBY_IS_SINGLETON) != 0, names_[index]);
      const Address place = holders_[index] < context.natives.size() ? context.natives[holders_[index]].sp : Address{};
      // eval can number lines from below zero.
      const std::uint32_t line = frame.line <= INT32_MAX ? frame.line : 0;
      frames.push_back({{"ruby", names_[index], text_in(record, frame.path), line}, place});
    }
    return true;
  }

  /// Indices of native frames, innermost first: those of vm_exec, and the one for each of `frames_`.
  std::vector<std::size_t> entries_;
  std::vector<std::size_t> holders_;
  std::vector<ruby_frame> frames_;
  std::vector<std::string> names_;
};

}  // namespace

std::unique_ptr<ScriptReader> make_frame_reader() { return std::make_unique<FrameReader>(); }

}  // namespace regprof::ruby
