#include "runtimes/go/file_rules.h"

#include <algorithm>

#include "elf/symbol_table.h"
#include "runtimes/go/frame_sizes.h"
#include "runtimes/go/roles.h"
#include "runtimes/go/stack_switches.h"

namespace regprof::go {
namespace {

using unwind::NativeRules;
using unwind::Place;
using unwind::Site;
using unwind::Step;

/// runtime.goexit by its instructions, for a program without names. A goroutine returns to its second byte.
bool is_goexit(const Place& place, const unwind::Code& code) {
  return place.at_call && code.abi->abi == Abi::x86_64 && code.has(place.position - 1, "90 e8 ?? ?? ?? ?? 90 cc");
}

/// The table has the frame at sp, but sp is on the system stack, and another register holds the goroutine's.
Site describe_vdso_call(const Place& place, NativeRules& native) {
  const Register sp = native.code().abi->sp;
  Site site = native.describe_by_code(place);
  if (site.step == nullptr || site.step->cfa.source == sp) return site;
  // A rule for sp lets the walk go down: the goroutine's stack may lie below the system stack.
  Step step = *site.step;
  step.add(sp, {.kind = unwind::Rule::Kind::cfa_plus});
  site.step = native.intern(step);
  return site;
}

/// Its return address is the pc that a signal interrupted, and follows no call.
Site describe_injected_call(const Place& place, NativeRules& native) {
  const Site site = native.describe_frame(place);
  if (site.step == nullptr || !native.code().is_x86()) return site;
  Step step = *site.step;
  step.interrupts_caller = true;
  return {.step = native.intern(step), .method = Site::Method::step};
}

/// It is called by C, whose registers the table does not say that it saves.
Site describe_crosscall(const Place& place, NativeRules& native) {
  const Site by_code = native.describe_by_code(place);
  if (by_code.step == nullptr) return native.describe_frame(place);
  Step step = *by_code.step;
  step.via = Via::cfi;
  return {.step = native.intern(step), .method = Site::Method::step};
}

Site describe_stack_switch(const Place& place, NativeRules& native) {
  Site site = native.describe_frame(place);
  if (site.step == nullptr) return Site::stopping(StackEnd::no_unwind_info);
  site.method = Site::Method::runtime;
  return site;
}

}  // namespace

std::optional<unwind::CfiTable::Match> GoFileRules::find(ElfAddress address, unwind::StepPool& pool) {
  return table_ ? find_frame(*table_, abi_, address, pool) : std::nullopt;
}

std::optional<Range<ElfAddress>> GoFileRules::function_range(ElfAddress address) {
  const std::optional<Pclntab::Function> function = table_ ? table_->function_at(address) : std::nullopt;
  return function ? std::optional(function->range) : std::nullopt;
}

Site GoFileRules::describe(const Place& place, NativeRules& native) {
  // The bytes before it can happen to look like a call.
  if (is_goexit(place, native.code())) return Site::stopping(StackEnd::root);
  const Symbol* symbol = module_.symbols().find(place.address);
  switch (symbol != nullptr ? role_of(symbol->name) : Role::ordinary) {
    case Role::goexit:
    case Role::thread_start: return Site::stopping(StackEnd::root);
    case Role::leaves_for_good:
      return place.at_call ? Site::stopping(StackEnd::root) : describe_stack_switch(place, native);
    case Role::systemstack:
    case Role::asmcgocall:
    case Role::morestack:
    case Role::cgocallback: return describe_stack_switch(place, native);
    case Role::crosscall: return describe_crosscall(place, native);
    case Role::calls_vdso: return describe_vdso_call(place, native);
    case Role::injected: return describe_injected_call(place, native);
    case Role::scheduler:
    case Role::ordinary: break;
  }
  return native.describe_frame(place);
}

std::optional<Site> GoFileRules::describe_planted(const Place& place, NativeRules& native) {
  if (is_goexit(place, native.code())) return Site::stopping(StackEnd::root, Site::Origin::planted);
  return describe(place, native).end == StackEnd::root ? std::optional(Site::stopping(StackEnd::root)) : std::nullopt;
}

std::optional<StackEnd> GoFileRules::leave(const unwind::WalkSoFar& walk, const Step* step) {
  return leave_stack_switch(walk, *step);
}

// Go keeps frame pointers on x86-64 and arm64, and leaves the chain intact when it moves to the system stack.
bool GoFileRules::completes(const Frame& last, std::span<const Frame> callers) {
  // After morestack the goroutine may run elsewhere, and from a callback the chain would pass over the C frames.
  const auto breaks_chain = [](const Frame& frame) {
    return role_of(frame) == Role::morestack || role_of(frame) == Role::cgocallback;
  };
  const auto is_go = [this](const Frame& frame) { return frame.module == &module_; };
  return !breaks_chain(last) && std::ranges::none_of(callers, breaks_chain) && std::ranges::all_of(callers, is_go) &&
         role_of(callers.back()) == Role::goexit;
}

}  // namespace regprof::go
