#include "unwind/doubts.h"

#include <algorithm>

#include "unwind/code/landmarks.h"
#include "unwind/code/symbol_at.h"
#include "unwind/exception_landing.h"

namespace regprof::unwind {
namespace {

/// Without the version, and without the suffix that a part of a function has.
std::string_view stem_of(const Symbol& symbol) { return symbol.name.substr(0, symbol.name.find_first_of(".@")); }

/// The linker's stub for a call that is too far for one instruction.
bool is_veneer(const Symbol& symbol) {
  return symbol.name.ends_with("_veneer") || symbol.name.find("Thunk_") != std::string_view::npos;
}

/// Whether the call before `caller` leads to the function of `callee`. None where that cannot be told.
std::optional<bool> is_called_by(const AbiInfo& abi, const Frame& callee, const Frame& caller) {
  const std::optional<std::uint64_t> offset =
      direct_call_target({&abi, caller.module->elf()->bytes()}, caller.offset.value);
  if (!offset) return std::nullopt;
  const Symbol* target = symbol_at(caller.module, {*offset});
  if (target != nullptr && is_veneer(*target)) return std::nullopt;
  const bool is_through_stub = target != nullptr && target->is_plt_stub;
  const bool is_in_one_module = callee.module == caller.module;
  if (!is_through_stub && !is_in_one_module) return false;
  const Symbol* function = symbol_at(callee.module, callee.lookup_offset());
  // What a stub leads to is exported, so it has a name even in a stripped file. Only its cold part may lack one.
  if (function == nullptr) return is_through_stub && is_in_one_module ? std::optional(false) : std::nullopt;
  if (target == nullptr) return std::nullopt;
  return std::ranges::any_of(callee.module->symbols().aliases_of(*function),
                             [&](const Symbol& alias) { return stem_of(alias) == stem_of(*target); });
}

/// Beyond a planted address lies no stack, so the walk fails at once. A true caller leads further, or is seen to call.
std::optional<StackEnd> settle_planted(const AbiInfo& abi, std::size_t index, StackEnd end,
                                       std::vector<Frame>& frames) {
  if (end == StackEnd::root || end == StackEnd::frame_limit || frames.size() > index + 2) return std::nullopt;
  const std::optional<bool> is_called = is_called_by(abi, frames[index - 1], frames[index]);
  if (is_called == true) return std::nullopt;
  // From a sampled pc, a wrong table can as well have led to a stray pointer to a function.
  if (!is_called || !frames[index - 1].is_return_address || frames[index].via != Via::cfi) {
    frames.resize(index);
    return !is_called && end == StackEnd::truncated ? end : StackEnd::bad_frame;
  }
  frames.resize(index + 1);
  frames.back().is_return_address = false;
  return StackEnd::root;
}

}  // namespace

StackEnd Doubts::settle(const AbiInfo& abi, StackEnd end, std::vector<Frame>& frames) const {
  const auto comes_before_thrower = [&](std::size_t index) { return !thrower || *thrower >= index; };
  if (unproven && (end == StackEnd::bad_frame || end == StackEnd::no_unwind_info) && comes_before_thrower(*unproven)) {
    frames.resize(*unproven);
    return StackEnd::no_unwind_info;
  }
  if (stray_call && end == StackEnd::bad_frame && comes_before_thrower(*stray_call)) {
    frames.resize(*stray_call);
    return end;
  }
  const bool has_left_thrower = thrower && *thrower + 1 < frames.size();
  if (has_left_thrower &&
      (end == StackEnd::bad_frame || has_lost_its_caller(abi, frames[*thrower], frames[*thrower + 1]))) {
    frames.resize(*thrower + 1);
    return StackEnd::bad_frame;
  }
  return maybe_planted && *maybe_planted < frames.size()
             ? settle_planted(abi, *maybe_planted, end, frames).value_or(end)
             : end;
}

}  // namespace regprof::unwind
