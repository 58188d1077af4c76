#include "query/operand.h"

#include <fmt/format.h>

#include "base/byte_reader.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "model/sample.h"
#include "query/probe_operand.h"
#include "runtimes/runtime.h"
#include "variables/syntax.h"

namespace regprof {
namespace {

constexpr std::string_view kIntrPrefix = "intr.";

bool is_guest_sample(const Sample& sample) { return is_guest(sample.mode) || sample.notes.has(Note::guest); }

std::optional<std::uint64_t> stack_argument(const Sample& sample, const AbiInfo& abi, std::size_t index) {
  if (index < sample.stack_arguments.size()) return sample.stack_arguments[index];
  if (sample.raw == nullptr || sample.mode != Mode::user) return std::nullopt;
  ByteReader stack(sample.raw->user_stack, sample.raw->user_regs.values.order());
  stack.seek(abi.stack_arguments_offset + index * abi.pointer_bytes);
  const std::uint64_t value = abi.pointer_bytes == 8 ? stack.u64() : stack.u32();
  return stack.ok() ? std::optional(value) : std::nullopt;
}

std::string register_names(const AbiInfo& abi, std::uint64_t which) {
  std::vector<std::string_view> names;
  for (std::size_t reg = 0; reg < abi.registers.size(); ++reg) {
    if ((which >> reg & 1) != 0) names.push_back(abi.registers[reg].name);
  }
  return join(names, " ");
}

std::string leaf_function_name(const Sample& sample) {
  const bool has_name = !sample.locations.empty() && !sample.locations.front()->chain.back().function.empty();
  if (!has_name) return "FUNCTION";
  const std::string name = printable(sample.locations.front()->chain.back().function);
  return name.find_first_of(" (<") == std::string::npos ? name : "'" + name + "'";
}

}  // namespace

std::optional<Operand> Operand::named(std::string_view name) {
  Operand operand;
  operand.name_ = lower_case(name);
  if (operand.name_.starts_with("arg")) {
    const std::uint64_t number = parse_unsigned(std::string_view(operand.name_).substr(3)).value_or(0);
    if (number == 0 || number > Syntax::kMaxArgument) return std::nullopt;
    operand.argument_ = static_cast<unsigned>(number);
    return operand;
  }
  operand.is_intr_ = operand.name_.starts_with(kIntrPrefix);
  bool exists = false;
  for (std::size_t abi = 0; abi < operand.views_.size(); ++abi) {
    operand.views_[abi] = find_register_view(static_cast<Abi>(abi), operand.register_name());
    exists |= operand.views_[abi].has_value();
  }
  return exists ? std::optional(operand) : std::nullopt;
}

std::string_view Operand::register_name() const {
  return std::string_view(name_).substr(is_intr_ ? kIntrPrefix.size() : 0);
}

std::optional<Abi> Operand::abi_in(const Sample& sample) const {
  const auto& registers = is_argument() ? sample.registers_at_leaf() : is_intr_ ? sample.intr_regs : sample.user_regs;
  if (registers) return registers->abi();
  return is_intr_ ? std::nullopt : sample.abi;
}

Evaluation Operand::read(const Sample& sample) const {
  if (is_guest_sample(sample)) return unknown(Unknown::guest);
  return is_argument() ? read_argument(sample) : read_register(sample);
}

Evaluation Operand::read_register(const Sample& sample) const {
  const auto abi = abi_in(sample);
  if (!abi) return unknown(Unknown::no_registers);
  const auto& view = views_[static_cast<std::size_t>(*abi)];
  if (!view) return unknown(Unknown::outside_abi);
  const auto& registers = is_intr_ ? sample.intr_regs : sample.user_regs;
  if (!registers || registers->known() == 0) return unknown(Unknown::no_registers);
  const auto whole = registers->get(view->reg);
  return whole ? Evaluation{view->of(*whole)} : unknown(Unknown::not_sampled);
}

Evaluation Operand::read_argument(const Sample& sample) const {
  if (is_at_probe(sample)) {
    const std::optional<std::uint64_t> value = probe_argument(sample, argument_);
    return value ? Evaluation{value} : unknown(Unknown::probe_argument);
  }
  if (!is_at_function_entry(sample)) return unknown(Unknown::not_at_entry);
  const auto& registers = sample.registers_at_leaf();
  if (!registers) return unknown(Unknown::no_registers);
  const AbiInfo& abi = registers->info();
  if (conventions_.at_entry(sample, abi.abi) != Convention::of_the_abi) return unknown(Unknown::other_convention);
  const std::size_t index = argument_ - 1;
  const bool is_in_register = index < abi.argument_registers.size();
  const auto value = is_in_register ? registers->get(abi.argument_registers[index])
                                    : stack_argument(sample, abi, index - abi.argument_registers.size());
  return value ? Evaluation{value} : unknown(is_in_register ? Unknown::not_sampled : Unknown::stack_not_kept);
}

unsigned Operand::bits(const Sample& sample) const {
  if (is_argument() && is_at_probe(sample)) return 64;
  const Abi abi = abi_in(sample).value();
  return is_argument() ? 8U * abi_info(abi).pointer_bytes : views_[static_cast<std::size_t>(abi)].value().bits;
}

Error Operand::explain_missing_set(const Sample& sample) const {
  const bool wants_intr = is_intr_ || (is_argument() && sample.mode == Mode::kernel);
  const std::string cause =
      fmt::format("{} is not known: the samples have no {} registers", name_, wants_intr ? "interrupt" : "user");
  if (wants_intr) return Error(cause, "Record with --intr-regs.");
  if (sample.stack_end == StackEnd::no_user_state) return Error(cause, "Kernel threads and exiting tasks have none.");
  if (!sample.intr_regs || is_argument()) return Error(cause, "Record with --user-regs.");
  return Error(cause, fmt::format("Record with --user-regs, or ask for intr.{}.", name_));
}

Error Operand::explain_convention(const Sample& sample) const {
  const Convention convention = conventions_.at_entry(sample, abi_in(sample).value());
  if (convention == Convention::of_a_runtime) {
    const Runtime* runtime = runtime_that_built(sample.frames.front().module->elf());
    const RuntimeAdvice advice = runtime->explain_arguments(abi_in(sample).value()).value();
    return Error(fmt::format("{} is not known in {}", name_, advice.summary), std::string(advice.remedy));
  }
  const std::string cause = fmt::format("{} is not known in {}", name_, leaf_function_name(sample));
  if (convention == Convention::local_registers) {
    return Error(cause + ", which is local to its file and takes arguments in registers",
                 "Name a register. GCC passes the first in ax, dx and cx, and Clang in cx and dx.");
  }
  return Error(cause + ", or in a copy of it, since the compiler may have dropped parameters",
               "Name a register; `regprof annotate` shows which ones the code reads.");
}

Error Operand::explain(Unknown why, const Sample& sample) const {
  if (why == Unknown::guest) {
    return Error(fmt::format("{} is not known in a guest: the kernel gives the host's registers", name_),
                 "Record inside the guest instead.");
  }
  if (why == Unknown::not_at_entry) {
    return Error(fmt::format("{} is known only at a function's entry, and the samples were taken elsewhere", name_),
                 fmt::format("Record the calls with `regprof record --call {}`, or ask for a register.",
                             leaf_function_name(sample)));
  }
  if (why == Unknown::probe_argument) return explain_probe_argument(sample, argument_);
  if (why == Unknown::other_convention) return explain_convention(sample);
  if (why == Unknown::no_registers) return explain_missing_set(sample);
  const AbiInfo& abi = abi_info(abi_in(sample).value());
  if (why == Unknown::outside_abi) {
    return Error(fmt::format("{} has no register '{}'", name(abi.abi), register_name()),
                 fmt::format("Its registers are: {}.", register_names(abi, UINT64_MAX)));
  }
  if (why == Unknown::stack_not_kept) {
    return Error(
        fmt::format("{} is on the stack on {}, and the recording does not have that word", name_, name(abi.abi)),
        "Record with --call and --keep-stacks.");
  }
  const auto& registers = is_argument() ? sample.registers_at_leaf() : is_intr_ ? sample.intr_regs : sample.user_regs;
  const Register reg =
      is_argument() ? abi.argument_registers[argument_ - 1] : views_[static_cast<std::size_t>(abi.abi)].value().reg;
  return Error(fmt::format("{} was not sampled: the samples have only {}", name_,
                           register_names(abi, registers.value().known())),
               fmt::format("Record with {}={}.", &registers == &sample.intr_regs ? "--intr-regs" : "--user-regs",
                           abi.registers[reg].name));
}

}  // namespace regprof
