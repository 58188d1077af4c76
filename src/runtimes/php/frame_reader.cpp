#include "runtimes/php/frame_reader.h"

#include <absl/container/node_hash_map.h>

#include <bit>

#include "base/byte_reader.h"
#include "runtimes/interpreters/frame_record.h"
#include "runtimes/interpreters/loop_frames.h"
#include "runtimes/php/bpf_layout.h"
#include "runtimes/php/native_frames.h"
#include "unwind/code/symbol_at.h"

namespace regprof::php {
namespace {

bool has_flag(const php_frame& frame, unsigned flags) { return (frame.flags & flags) != 0; }

/// None if it cannot be read.
std::optional<std::string_view> string_at(const FrameRecord& record, std::uint64_t address) {
  constexpr std::uint64_t kMostBytes = 4096;
  ByteReader in(record.constant_object(address));
  in.seek(PHP_STRING_LENGTH);
  const std::string_view text = text_of(in.bytes(std::min(in.u64(), kMostBytes)));
  return in.ok() && !text.empty() ? std::optional(text) : std::nullopt;
}

/// The name of an anonymous class goes on after a NUL, with a path that PHP does not print. From 8.4, the name of a
/// closure has that of its class in it.
void drop_hidden_parts(std::string& name) {
  for (std::size_t start = 0; (start = name.find('\0', start)) != std::string::npos;) {
    name.erase(start, name.find("::", start) - start);
  }
}

/// A file's own code is named for the statement that runs it, as in PHP's backtraces.
std::string_view name_of_file_code(const php_frame* caller) {
  if (caller == nullptr) return "{main}";
  switch (caller->inclusion) {
    case PHP_EVAL: return "eval";
    case PHP_INCLUDE_ONCE: return "include_once";
    case PHP_REQUIRE: return "require";
    case PHP_REQUIRE_ONCE: return "require_once";
    default: return "include";
  }
}

class FrameReader final : public ScriptReader {
 public:
  bool read(const ScriptContext& context, std::vector<ScriptFrame>& frames) override {
    const FrameRecord& record = *context.record;
    take_frames(record);
    find_loops(context);
    if (walked_.empty()) return record.is_whole() || loops_.empty();
    if (may_have_stale_caller(context)) return false;
    settle_innermost_line(context);

    built_names_.clear();
    std::size_t entry = 0;
    bool is_on_this_stack = true;
    for (std::size_t index = 0; index < walked_.size(); ++index) {
      const php_frame& frame = walked_[index];
      if (has_flag(frame, PHP_FRAME_FIBER_BOTTOM)) {
        is_on_this_stack = false;
        continue;
      }
      const php_frame* caller = index + 1 < walked_.size() ? &walked_[index + 1] : nullptr;
      if (caller == nullptr && frame.function_name == 0 && !record.is_whole()) break;
      const std::optional<ScriptPlace> place = place_of(record, frame, caller);
      if (!place) return false;
      frames.push_back({*place, stack_address(context, is_on_this_stack ? entry : SIZE_MAX)});
      if (has_flag(frame, PHP_FRAME_ENTRY)) ++entry;
    }
    // A fiber that suspends itself forgets who resumed it before it switches back.
    return record.is_whole() && !has_flag(walked_.back(), PHP_FRAME_FIBER_BOTTOM);
  }

 private:
  /// Leaves them innermost first, and counts the entries into the loop on the native stack that was sampled.
  void take_frames(const FrameRecord& record) {
    walked_.clear();
    for (const WalkedFrame& frame : record.frames()) walked_.push_back(std::bit_cast<php_frame>(frame.words));
    const auto delegates = [](const php_frame& frame) { return has_flag(frame, PHP_FRAME_DELEGATES); };
    for (auto run = walked_.begin(); (run = std::find_if(run, walked_.end(), delegates)) != walked_.end();) {
      const auto end = std::find_if_not(run, walked_.end(), delegates);
      std::reverse(run, end);
      // They share the native frame of the generator that runs.
      if (run != walked_.begin() && has_flag(run[-1], PHP_FRAME_ENTRY)) {
        run[-1].flags ^= PHP_FRAME_ENTRY;
        end[-1].flags |= PHP_FRAME_ENTRY;
      }
      run = end;
    }
    entries_ = 0;
    for (const php_frame& frame : walked_) {
      if (has_flag(frame, PHP_FRAME_FIBER_BOTTOM)) break;
      if (has_flag(frame, PHP_FRAME_ENTRY)) ++entries_;
    }
  }

  /// As `loop_frames` does, but JIT code takes the place of execute_ex, and many a stack has no frame of it but one
  /// in its cold part. That has no symbol in a stripped file, but its frame has a size that earlier samples show.
  void find_loops(const ScriptContext& context) {
    const std::span<const Frame> natives = context.natives;
    const interpreter& description = context.record->description();
    if (description.file_number != sized_file_) loop_bytes_ = 0;
    sized_file_ = description.file_number;
    const auto bytes_of = [&](std::size_t index) {
      return index + 1 < natives.size() ? natives[index + 1].sp - natives[index].sp : 0;
    };
    loops_.clear();
    for (std::size_t index = 0; index < natives.size(); ++index) {
      const bool is_loop = is_in_loop(natives[index], description);
      if (is_loop && natives[index].is_return_address && bytes_of(index) != 0) loop_bytes_ = bytes_of(index);
      if (is_loop || is_opcache_code(natives[index].module)) loops_.push_back(index);
    }
    if (loop_bytes_ == 0) return;
    const Module* module = interpreter_module(context);
    for (std::size_t index = natives.size(); index-- > 0 && loops_.size() < entries_;) {
      const Frame& frame = natives[index];
      if (frame.module != module || bytes_of(index) != loop_bytes_ || is_in_loop(frame, description)) continue;
      const Symbol* symbol = unwind::symbol_at(module, frame.lookup_offset());
      if (symbol == nullptr || symbol->name.starts_with("execute_ex")) {
        loops_.insert(std::ranges::upper_bound(loops_, index), index);
      }
    }
  }

  /// For the frames of an entry into the loop, counted from the innermost.
  [[nodiscard]] Address stack_address(const ScriptContext& context, std::size_t entry) const {
    const std::span<const Frame> natives = context.natives;
    if (!context.are_natives_whole) return entry < loops_.size() ? natives[loops_[entry]].sp : Address{};
    // No loop on this stack runs the frames that resumed a fiber, or an internal function that a shutdown calls.
    const Address outermost = natives[natives.size() - std::min<std::size_t>(natives.size(), 2)].sp;
    if (entry >= entries_ || loops_.empty()) return outermost;
    if (!context.record->is_whole()) return entry < loops_.size() ? natives[loops_[entry]].sp : outermost;
    // The innermost loop may be starting or ending, so the two lists are paired from their outer ends.
    return natives[loops_[loops_.size() - std::min(entries_ - entry, loops_.size())]].sp;
  }

  /// zend_generator_resume makes a generator's frame the current one before it links it to its new caller. Until
  /// then the link leads to where the last caller was. The VM's register still has the true one.
  [[nodiscard]] bool may_have_stale_caller(const ScriptContext& context) const {
    const interpreter& description = context.record->description();
    const auto layout = layout_of<php_layout>(description);
    const Range<std::uint64_t> resume{layout.resume_start, layout.resume_end};
    const std::uint64_t pc = context.natives.front().address.value - description.load_bias;
    if (!has_flag(walked_.front(), PHP_FRAME_GENERATOR) || !resume.contains(pc)) return false;
    const bool has_registers = layout.opline_home == PHP_OPLINE_IN_REGISTER && !loops_.empty();
    const std::optional<VmRegisters> vm = has_registers ? vm_registers_at(context, loops_.front()) : std::nullopt;
    if (!vm) return true;
    if (walked_.front().execute_data == vm->execute_data) return false;
    const auto caller = std::find_if(walked_.begin() + 1, walked_.end(), [&](const php_frame& frame) {
      return frame.execute_data == vm->execute_data || !has_flag(frame, PHP_FRAME_INTERNAL | PHP_FRAME_DELEGATES);
    });
    return caller == walked_.end() || caller->execute_data != vm->execute_data;
  }

  void settle_innermost_line(const ScriptContext& context) {
    php_frame& frame = walked_.front();
    if (has_flag(frame, PHP_FRAME_INTERNAL | PHP_FRAME_DELEGATES | PHP_FRAME_FIBER_BOTTOM)) return;
    // Its loop has yet to begin, or has ended, and the saved opline is all that there is.
    if (context.are_natives_whole && loops_.size() < entries_ && has_flag(frame, PHP_FRAME_ENTRY)) return;
    // JIT code keeps neither the register nor the saved opline up to date.
    if (!loops_.empty() && is_opcache_code(context.natives[loops_.front()].module)) {
      frame.line = 0;
    } else if (has_flag(frame, PHP_FRAME_LINE_IN_DOUBT)) {
      frame.line = loops_.empty() ? 0 : line_by_unwinding(context, frame);
    }
  }

  [[nodiscard]] std::uint32_t line_by_unwinding(const ScriptContext& context, const php_frame& frame) const {
    const std::optional<VmRegisters> vm = vm_registers_at(context, loops_.front());
    if (!vm) return 0;
    // The VM is entering or leaving a function that this frame calls, so this one has saved its opline.
    if (vm->execute_data != frame.execute_data) return frame.line;
    const std::uint64_t offset = vm->opline - frame.ops;
    if (offset % sizeof(php_op) == 0 && offset / sizeof(php_op) < frame.op_count) {
      ByteReader ops(context.record->constant_object(frame.ops));
      ops.seek(offset + offsetof(php_op, lineno));
      return ops.u32();
    }
    // If the walker saw the same registers, the opline is no op of this frame: the VM has yet to load the saved one.
    const std::optional<VmRegisters> sampled = vm_registers_at(context, 0);
    return sampled == vm ? frame.line : 0;
  }

  std::optional<ScriptPlace> place_of(const FrameRecord& record, const php_frame& frame, const php_frame* caller) {
    const std::optional<std::string_view> function =
        frame.function_name != 0 ? name_of_function(record, frame) : name_of_file_code(caller);
    const std::optional<std::string_view> file =
        has_flag(frame, PHP_FRAME_INTERNAL) ? std::string_view() : string_at(record, frame.filename);
    if (!function || !file) return std::nullopt;
    return ScriptPlace{.runtime = "php", .function = *function, .file = *file, .line = frame.line};
  }

  std::optional<std::string_view> name_of_function(const FrameRecord& record, const php_frame& frame) {
    const std::optional<std::string_view> function = string_at(record, frame.function_name);
    if (!function || (frame.class_name == 0 && function->find('\0') == std::string_view::npos)) return function;
    std::string& name = built_names_[{frame.class_name, frame.function_name}];
    if (!name.empty()) return name;
    if (frame.class_name != 0) {
      std::uint64_t class_name = frame.class_name;
      if (has_flag(frame, PHP_FRAME_CLASS_UNREAD)) {
        class_name = ByteReader(record.constant_object(class_name + PHP_CLASS_NAME)).u64();
      }
      const std::optional<std::string_view> scope = string_at(record, class_name);
      if (!scope) return std::nullopt;
      name.append(*scope).append("::");
    }
    drop_hidden_parts(name.append(*function));
    return name;
  }

  std::vector<php_frame> walked_;
  std::size_t entries_ = 0;
  /// The indices of the native frames that run scripts, innermost first.
  std::vector<std::size_t> loops_;
  /// The size of such a frame in the interpreter with that file number.
  std::uint64_t loop_bytes_ = 0;
  std::uint32_t sized_file_ = 0;
  /// The names in this sample that are not one of PHP's strings, by the addresses of their parts.
  absl::node_hash_map<std::pair<std::uint64_t, std::uint64_t>, std::string> built_names_;
};

}  // namespace

std::unique_ptr<ScriptReader> make_frame_reader() { return std::make_unique<FrameReader>(); }

}  // namespace regprof::php
