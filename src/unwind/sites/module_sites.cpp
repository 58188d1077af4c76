#include "unwind/sites/module_sites.h"

#include <elf.h>

#include <algorithm>

#include "elf/symbol_table.h"
#include "unwind/arch/arm32/thumb_guess.h"
#include "unwind/code/exit_search.h"
#include "unwind/code/landmarks.h"
#include "unwind/code/prologue_search.h"
#include "unwind/signal_frames.h"

namespace regprof::unwind {
namespace {

Site stepping(const Step* step) { return {.step = step, .method = Site::Method::step}; }

Site planted(const Step* step) { return {.step = step, .method = Site::Method::step, .origin = Site::Origin::planted}; }

/// Whether `read`, which comes from a short way to a return, shows that an epilogue has undone some of `table`.
bool is_in_undescribed_epilogue(const AbiInfo& abi, const Step& table, const Step& read) {
  if (table.cfa.kind != Rule::Kind::register_plus) return false;
  if (table.cfa.source == read.cfa.source) return table.cfa.operand != read.cfa.operand;
  return read.cfa.source == abi.sp && read.rule_for(table.cfa.source) == nullptr;
}

/// Whether a row puts the return address outside its own frame, as glibc's do in i386's memcmp and in arm64's resolver.
bool is_impossible(const AbiInfo& abi, const Step& step) {
  const Rule& slot = step.return_address;
  const bool is_saved = slot.kind == Rule::Kind::saved || slot.kind == Rule::Kind::saved_in_red_zone;
  if (!is_saved || step.cfa != Rule::register_plus(abi.sp, step.cfa.operand) || step.rule_for(abi.sp) != nullptr)
    return false;
  return slot.operand >= 0 || (!abi.link_register && step.cfa.operand + slot.operand < 0);
}

/// Code that moves to another stack calls itself a signal frame, as OCaml's does, so that debuggers follow it there.
/// A true signal frame restores every register, the first among them.
bool switches_stack_at_a_call(const AbiInfo& abi, const Step& step) {
  return step.interrupts_caller && step.rule_for(0) == nullptr && step.rule_for(abi.sp) == nullptr;
}

bool saves_part_of(const Step& table, const Step& read) {
  if (read.return_address.kind != Rule::Kind::saved) return true;
  return read.return_address == table.return_address && std::ranges::all_of(read.rules(), [&](const Rule& rule) {
           const Rule* same = table.rule_for(rule.target);
           return same != nullptr && *same == rule;
         });
}

}  // namespace

ModuleSites::ModuleSites(const Module& module, UnwindTables& tables)
    : module_(module), elf_(*module.elf()), code_{&tables.abi(), elf_.bytes()}, tables_(tables) {}

Site ModuleSites::describe(CodePosition position, bool at_call) {
  const FileOffset offset{code_.offset_of(position)};
  if (const Step* step = trampoline_step(offset, at_call)) return planted(step);
  const Site::Origin origin = !at_call || follows_call(code_, position) ? Site::Origin::call : Site::Origin::planted;
  if (at_call && is_stack_bottom(code_, offset.value)) return Site::stopping(StackEnd::root, origin);
  const std::optional<ElfAddress> address = elf_.address_of(offset - (at_call ? 1 : 0));
  if (!address) return Site::stopping(StackEnd::no_unwind_info, at_call ? Site::Origin::none : origin);

  const Place place{position, at_call, *address};
  if (origin != Site::Origin::call) return describe_without_call(place);
  Site site = tables_.runtime() != nullptr ? tables_.runtime()->describe(place, *this) : describe_frame(place);
  site.follows_clone = !at_call && follows_clone(code_, offset.value);
  return site;
}

const Step* ModuleSites::step_by_code(CodePosition position, bool at_call) {
  const std::optional<ElfAddress> address = elf_.address_of(FileOffset{code_.offset_of(position)});
  if (!address) return nullptr;
  const std::optional<Exit> exit = find_exit(listing(), with_instruction_set({position, at_call, *address}), at_call);
  return exit && exit->evidence == Exit::Evidence::returns ? pool_.intern(exit->step) : nullptr;
}

const Step* ModuleSites::trampoline_step(FileOffset offset, bool at_call) {
  if (const Step* step = signal_trampoline_step(code_, offset.value)) return step;
  const Step* step = at_call ? nullptr : sigreturn_step(code_, offset.value);
  // x86 packs the next function right behind.
  return step != nullptr && !(code_.is_x86() && starts_function(offset)) ? step : nullptr;
}

bool ModuleSites::starts_function(FileOffset offset) {
  const std::optional<Range<FileOffset>> function = tables_.function_range(offset);
  return function && function->start == offset;
}

Site ModuleSites::describe_without_call(const Place& place) {
  if (FileRules* runtime = tables_.runtime()) {
    if (const std::optional<Site> site = runtime->describe_planted(place, *this)) return *site;
  }
  if (starts_function({code_.offset_of(place.position)})) {
    return Site::stopping(StackEnd::root, Site::Origin::function_start);
  }
  // A table can vouch for a trampoline that has no landmark.
  const std::optional<CfiTable::Match> match = tables_.find(place.address, pool_);
  const bool is_root = match && match->step->return_address.kind == Rule::Kind::undefined;
  if (is_root) return Site::stopping(StackEnd::root, Site::Origin::planted);
  if (match && match->step->interrupts_caller) return planted(match->step);
  return Site::stopping(StackEnd::bad_frame, Site::Origin::none);
}

Site ModuleSites::describe_frame(const Place& place) {
  if (const auto match = tables_.find(place.address, pool_)) return describe_by_table(place, *match);
  if (is_in_entry_code(place)) return Site::stopping(StackEnd::root);
  if (!is_in_linker_code(place.address)) {
    if (const auto match = tables_.find_in_debug_file(place.address, pool_)) return describe_by_table(place, *match);
  }
  return describe_by_code(place);
}

Site ModuleSites::describe_by_table(const Place& place, const CfiTable::Match& match) {
  const Step& step = *match.step;
  const bool starts_at_entry = elf_.entry() - match.function.start <= (abi().abi == Abi::arm32 ? 1U : 0U);
  if (step.return_address.kind == Rule::Kind::undefined || (starts_at_entry && is_program())) {
    return !place.at_call && is_in_pc_thunk(code_, place.position) ? describe_by_code(place)
                                                                   : Site::stopping(StackEnd::root);
  }
  if (step.cfa.kind == Rule::Kind::undefined) return Site::stopping(StackEnd::no_unwind_info);
  // The arm64 resolver's first row is wrong too, which shows only in its second.
  const bool is_arm64_start = abi().abi == Abi::arm64 && place.address == match.function.start;
  const auto second_row = is_arm64_start ? tables_.find(place.address + 4, pool_) : std::nullopt;
  // The loader's entry says that it has no caller only after its landing pad, where every exec takes a page fault.
  if (second_row && starts_at_entry && second_row->step->return_address.kind == Rule::Kind::undefined) {
    return Site::stopping(StackEnd::root);
  }
  if (is_impossible(abi(), step) || (second_row && is_impossible(abi(), *second_row->step)))
    return describe_by_code(place);
  if (switches_stack_at_a_call(abi(), step)) {
    Step call = step;
    call.via = Via::cfi;
    call.interrupts_caller = false;
    // A rule for sp lets the walk go down the addresses.
    call.add(abi().sp, {.kind = Rule::Kind::cfa_plus});
    return stepping(pool_.intern(call));
  }
  if (place.at_call && match.function.end - place.address <= 2 && starts_function({code_.offset_of(place.position)})) {
    return {.step = &step, .method = Site::Method::step, .origin = Site::Origin::call_or_function_start};
  }
  const Step* correction = place.at_call || code_.is_x86() ? nullptr : correct_table(place, match);
  return stepping(correction != nullptr ? correction : &step);
}

const Step* ModuleSites::correct_table(const Place& place, const CfiTable::Match& match) {
  // exidx describes only a function's body. So does clang's CFI on arm32, and before version 15 on arm64, except that
  // it has an empty frame until the prologue is over.
  const Step& table = *match.step;
  const bool may_be_prologue = table.via == Via::exidx || table.cfa == Rule::register_plus(abi().sp);
  const CodePosition position = with_instruction_set(place);
  constexpr std::size_t kEpilogueBudget = 48;
  const std::optional<Exit> exit =
      find_exit(listing(), position, false, may_be_prologue ? kSearchedInstructions : kEpilogueBudget);
  if (!may_be_prologue && (!exit || !exit->distance)) return nullptr;

  // Past a call that never returns, the search may have strayed into another function's epilogue.
  const bool is_sure = exit && exit->evidence != Exit::Evidence::doubtful &&
                       (exit->distance || table.via != Via::exidx || saves_part_of(table, exit->step));
  const std::optional<Step> read =
      is_sure ? exit->step : find_prologue(listing(), position, false, place.address - match.function.start);
  if (!read) return nullptr;
  const bool differs = may_be_prologue ? read->cfa != table.cfa ||
                                             (table.via == Via::exidx && read->return_address != table.return_address)
                                       : is_in_undescribed_epilogue(abi(), table, *read);
  return differs ? pool_.intern(*read) : nullptr;
}

Site ModuleSites::describe_by_code(const Place& place) {
  const CodePosition position = with_instruction_set(place);
  const std::optional<Exit> exit = find_exit(listing(), position, place.at_call);
  std::optional<Step> step;
  if (!exit || exit->evidence == Exit::Evidence::doubtful) step = find_prologue(listing(), position, place.at_call);
  if (!step && exit) step = exit->step;

  const bool has_frame_pointer = keeps_frame_pointers(code_, position);
  if (!step) return {.method = has_frame_pointer ? Site::Method::frame_pointer : Site::Method::stop};
  return {.step = pool_.intern(*step),
          .method = has_frame_pointer ? Site::Method::step_or_frame_pointer : Site::Method::step};
}

CodePosition ModuleSites::with_instruction_set(const Place& place) {
  if (abi().abi != Abi::arm32 || place.at_call) return place.position;
  const std::optional<ArmContent> content = module_.symbols().arm_content(place.address);
  if (content && content != ArmContent::data && !is_in_linker_code(place.address))
    return place.position | (content == ArmContent::thumb ? 1 : 0);
  const ThumbGuess guess = guess_thumb(code_, place.position);
  const CodePosition likely = place.position | (guess.is_thumb ? 1 : 0);
  const auto returns = [&](CodePosition position) {
    const std::optional<Exit> exit = find_exit(listing(), position, false);
    return exit && exit->evidence == Exit::Evidence::returns;
  };
  return guess.is_clear || returns(likely) || !returns(likely ^ 1) ? likely : likely ^ 1;
}

bool ModuleSites::is_program() const { return elf_.segment(PT_INTERP) || !elf_.segment(PT_DYNAMIC); }

bool ModuleSites::is_in_entry_code(const Place& place) {
  if (!entry_code_) {
    entry_code_.emplace();
    const std::optional<FileOffset> entry = elf_.entry().value != 0 ? elf_.offset_of(elf_.entry()) : std::nullopt;
    if (!entry || module_.kind() != ModuleKind::file || tables_.find(elf_.entry(), pool_)) return false;
    // Some linkers give a library the start of its code as an entry. Unlike a loader's, that code returns.
    const std::optional<Exit> exit = is_program() ? std::nullopt : find_exit(listing(), entry->value, false);
    if (exit && exit->evidence == Exit::Evidence::returns) return false;
    entry_code_ = {{code_.offset_of(entry->value)}, {code_.offset_of(end_of_entry_code(listing(), entry->value))}};
  }
  return entry_code_->contains(FileOffset{code_.offset_of(place.position) - (place.at_call ? 1 : 0)});
}

bool ModuleSites::is_in_linker_code(ElfAddress address) const {
  for (const std::string_view name : {".plt", ".plt.got", ".plt.sec", ".iplt", ".init", ".fini"}) {
    const std::optional<ElfRegion> section = elf_.section(name);
    if (section && address - section->address < section->bytes.size()) return true;
  }
  return false;
}

Listing& ModuleSites::listing() { return listing_ ? *listing_ : listing_.emplace(code_); }

}  // namespace regprof::unwind
