#include "unwind/code/exit_search.h"

namespace regprof::unwind {
namespace {

/// The step that leaves the registers as `machine` has them, with the frame ending at `cfa`.
std::optional<Step> step_to(const AbiInfo& abi, const Machine& machine, Symbolic cfa, Symbolic return_address) {
  const bool base_is_kept = cfa.base < abi.pc && ((abi.callee_saved | bit_of(abi.sp)) & bit_of(cfa.base)) != 0;
  if (cfa.kind != Symbolic::Kind::sum || !base_is_kept || (cfa.base == abi.sp && cfa.offset < 0)) return std::nullopt;
  const auto rule_of = [&](Symbolic value) {
    if (value.kind == Symbolic::Kind::loaded && value.base == cfa.base && value.offset < cfa.offset) {
      return Rule::saved(value.offset - cfa.offset);
    }
    const bool is_register = value.kind == Symbolic::Kind::sum && value.offset == 0 && value.base < abi.pc;
    return is_register ? Rule::register_plus(value.base) : Rule{};
  };

  Step step;
  step.via = Via::prologue;
  step.cfa = Rule::register_plus(cfa.base, cfa.offset);
  step.return_address = rule_of(return_address);
  if (step.return_address.kind == Rule::Kind::undefined) return std::nullopt;
  if (step.return_address.kind == Rule::Kind::register_plus) step.via = Via::link_register;
  for (Register reg = 0; reg < abi.pc; ++reg) {
    const Symbolic value = machine.value(reg);
    if ((abi.callee_saved & bit_of(reg)) != 0 && value != Symbolic::initial(reg)) step.add(reg, rule_of(value));
  }
  return step;
}

/// Whether `value` comes from a slot that sp has since moved past.
bool was_popped(const Machine& machine, Symbolic value) {
  return value.kind == Symbolic::Kind::loaded && machine.sp().is_sum_of(value.base) &&
         value.offset < machine.sp().offset;
}

bool has_run_epilogue(const AbiInfo& abi, const Machine& machine) {
  for (Register reg = 0; reg < abi.pc; ++reg) {
    const bool is_kept = (abi.callee_saved & bit_of(reg)) != 0 || reg == abi.link_register;
    if (is_kept && was_popped(machine, machine.value(reg))) return true;
  }
  return false;
}

class ExitSearch {
 public:
  ExitSearch(Listing& listing, std::size_t budget) : listing_(listing), abi_(listing.abi()), budget_(budget) {}

  std::optional<Exit> find(CodePosition position, bool at_call) {
    Path start{.position = position, .machine = Machine(abi_)};
    if (at_call) start.cross_call();
    std::optional<Exit> best;
    for (PathSearch search(listing_, std::move(start), budget_); search.next();) {
      const std::optional<Exit> exit = examine(search.path(), search.instruction());
      if (exit && (!best || exit->evidence > best->evidence)) best = exit;
      if (best && best->evidence == Exit::Evidence::returns) break;
    }
    return best;
  }

 private:
  std::optional<Exit> examine(const Path& path, const Instruction& instruction) {
    const bool leaves =
        instruction.flow == Flow::returns || instruction.flow == Flow::tail_call || instruction.flow == Flow::computed;
    if (!leaves) return examine_prologue(path, instruction);

    Machine machine = path.machine;
    machine.execute(instruction);
    Symbolic cfa = machine.sp();
    Symbolic return_address = machine.value(instruction.through);
    bool is_sure = instruction.flow != Flow::computed || has_run_epilogue(abi_, machine);
    if (instruction.flow == Flow::computed && returns_through(machine, return_address)) {
      is_sure = true;
    } else if (instruction.flow != Flow::returns) {
      return_address = abi_.link_register ? machine.value(*abi_.link_register) : machine.load(cfa);
      if (!abi_.link_register) cfa = cfa.plus(abi_.pointer_bytes);
    }
    // On x86 the frame ends with its return address, whatever arguments the return drops besides.
    if (!abi_.link_register && return_address.kind == Symbolic::Kind::loaded) {
      cfa = Symbolic::initial(return_address.base).plus(return_address.offset).plus(abi_.pointer_bytes);
    }
    if (has_run_into_next_function(path, cfa)) return std::nullopt;
    // V8 reloads the frame pointer from its record, but pops by a count that is wrong while arguments are pushed.
    const Register fp = abi_.frame_pointer;
    if (!abi_.link_register && cfa.is_sum_of(abi_.sp) && machine.value(fp) == Symbolic{Symbolic::Kind::loaded, fp, 0}) {
      return_address = {Symbolic::Kind::loaded, fp, abi_.pointer_bytes};
      cfa = Symbolic::initial(fp).plus(2 * abi_.pointer_bytes);
    }

    const std::optional<Step> step = step_to(abi_, machine, cfa, return_address);
    if (!step) return std::nullopt;
    return Exit{*step, is_sure && !path.may_have_strayed ? Exit::Evidence::returns : Exit::Evidence::doubtful,
                path.last_call ? std::nullopt : std::optional(path.length)};
  }

  /// Some code returns by popping its return address into a register and jumping there.
  [[nodiscard]] bool returns_through(const Machine& machine, Symbolic target) const {
    if (!was_popped(machine, target)) return false;
    if (abi_.link_register) return machine.value(*abi_.link_register).kind != Symbolic::Kind::loaded;
    return target.offset + abi_.pointer_bytes == machine.sp().offset;
  }

  [[nodiscard]] std::optional<Exit> examine_prologue(const Path& path, const Instruction& instruction) const {
    const Instruction::Transfer& transfer = instruction.transfer;
    const Machine& machine = path.machine;
    if (!abi_.link_register || !transfer.is_store || transfer.count == 0 || instruction.move.target != abi_.sp ||
        machine.value(transfer.registers[transfer.count - 1U]) != Symbolic::initial(*abi_.link_register)) {
      return std::nullopt;
    }
    const Symbolic link = Symbolic::initial(*abi_.link_register);
    const std::optional<Step> step = step_to(abi_, Machine(abi_), Symbolic::initial(abi_.sp), link);
    return Exit{*step, Exit::Evidence::prologue_ahead, path.length};
  }

  /// After a call that never returns comes another function, which returns from the sp of that call. With a link
  /// register this shows by itself, as the call has destroyed it. On x86, only the caller of a leaf function does so.
  bool has_run_into_next_function(const Path& path, Symbolic cfa) {
    const std::optional<Path::Call>& call = path.highest_call;
    if (abi_.link_register || !call || call->sp != cfa.plus(-abi_.pointer_bytes)) return false;
    const Code& code = listing_.code();
    if (code.u8(call->end - 5) != 0xe8) return true;
    const CodePosition callee = call->end + sign_extend(code.u32(call->end - 4), 32);
    for (PathSearch search(listing_, {.position = callee, .machine = Machine(abi_)}, budget_); search.next();) {
      if (search.path().last_call) break;
      if (search.instruction().flow == Flow::returns) return false;
    }
    return true;
  }

  Listing& listing_;
  const AbiInfo& abi_;
  std::size_t budget_;
};

}  // namespace

std::optional<Exit> find_exit(Listing& listing, CodePosition position, bool at_call, std::size_t budget) {
  return ExitSearch(listing, budget).find(position, at_call);
}

}  // namespace regprof::unwind
