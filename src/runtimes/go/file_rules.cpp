#include "runtimes/go/file_rules.h"

#include "elf/symbol_table.h"
#include "runtimes/go/frame_sizes.h"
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
    case Role::stack_bottom: return Site::stopping(StackEnd::root);
    case Role::switches_stack: return Site::stopping(place.at_call ? StackEnd::root : StackEnd::no_unwind_info);
    case Role::calls_vdso: return describe_vdso_call(place, native);
    case Role::injected: return describe_injected_call(place, native);
    case Role::ordinary: break;
  }
  return native.describe_frame(place);
}

std::optional<Site> GoFileRules::describe_planted(const Place& place, NativeRules& native) {
  if (is_goexit(place, native.code())) return Site::stopping(StackEnd::root, Site::Origin::planted);
  return describe(place, native).end == StackEnd::root ? std::optional(Site::stopping(StackEnd::root)) : std::nullopt;
}

}  // namespace regprof::go
