#include "capture/variables/variable_planner.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "abi/register_view.h"
#include "base/text/escape.h"
#include "model/usdt.h"
#include "runtimes/runtime.h"
#include "variables/compile/compiler.h"
#include "variables/published/go_labels.h"
#include "variables/published/otel_context.h"

namespace regprof {
namespace {

static_assert(limits::kVariables <= ENTRY_FUNCTIONS);

struct PlacedCode {
  PlacedModule module;
  const FunctionCode* code;
};

std::vector<PlacedCode> code_of(const FunctionName& function, const PlacedModules& modules) {
  std::vector<PlacedCode> found;
  for (const PlacedModule& module : modules) {
    for (const FunctionCode& code : module.data->code_of(function)) found.push_back({module, &code});
  }
  return found;
}

/// None if it does not compile there.
std::optional<CompiledExpression> try_compile(const VariableSpec& variable, const NameScope& scope) {
  try {
    return compile(variable.syntax, variable.syntax.root(), scope);
  } catch (const UsageError&) {
    return std::nullopt;
  }
}

/// None unless it needs the function's parameters, and nothing that comes later.
std::optional<CompiledExpression> compile_at_entry(const VariableSpec& variable, const PlacedCode& placed,
                                                   const PlacedModules& modules) {
  if (!placed.code->entry) return std::nullopt;
  const FunctionScope scope = FunctionScope::at(placed.module, *placed.code, *placed.code->entry, Moment::entry);
  std::optional<CompiledExpression> compiled = try_compile(variable, {modules, &scope});
  return compiled && !compiled->is_never_known() && compiled->program.has(READ_REGISTER) ? compiled : std::nullopt;
}

/// A runtime that restarts a function has moved its stack, so the sp at an entry does not stand for the call.
bool keeps_its_stack(const PlacedCode& placed) {
  const Runtime* runtime = runtime_that_built(&placed.module.data->elf());
  return runtime == nullptr || !runtime->explain_restarts();
}

/// For an expression that was compiled for a search.
bool reads_frame(const VariableSpec& variable, const ReadProgram& program) {
  return program.has(READ_CANDIDATE) || variable.syntax.has(Syntax::Kind::argument) ||
         variable.syntax.has(Syntax::Kind::register_name);
}

std::uint64_t estimate_frame_bytes(const PlacedCode& placed) {
  constexpr std::uint64_t kSpilledBytes = 384;
  constexpr std::uint64_t kMostSearchedBytes = 4096;
  const Dwarf_Die host = placed.code->copy.value().host;
  std::uint64_t bytes = kSpilledBytes;
  for (const auto& declared : FunctionScope::anywhere(placed.module, {FunctionCopy{host, host}}).variables)
    bytes += std::min(declared.variable.type().size().value_or(0), kMostSearchedBytes);
  return std::min(bytes, kMostSearchedBytes);
}

}  // namespace

struct VariablePlanner::Draft {
  const PlacedModules& modules;
  std::span<const Address> call_sites;
  std::map<Address, PlanWriter> writers{{Address{}, {}}};
  std::set<Address> entries{};
};

VariablePlanner::VariablePlanner(std::vector<VariableSpec> variables, std::span<const std::string> calls,
                                 bool reads_program_labels, Diagnostics& diagnostics)
    : variables_(std::move(variables)),
      calls_(calls.begin(), calls.end()),
      reads_program_labels_(reads_program_labels),
      diagnostics_(diagnostics) {}

VariablePlanner::Needs VariablePlanner::needs_of(const VariableSpec& variable, const PlacedModules& modules,
                                                 bool suggests) const {
  std::vector<PlacedCode> copies = variable.function ? code_of(*variable.function, modules) : std::vector<PlacedCode>{};
  if (variable.function && copies.empty())
    throw suggests ? missing_function(*variable.function, modules) : MissingName("", "", false);
  for (const FunctionName& called : variable.function ? std::vector<FunctionName>{} : calls_)
    std::ranges::copy(code_of(called, modules), std::back_inserter(copies));

  // An IFUNC or a USDT probe has arguments, and no code by its name.
  const FunctionCode unnamed;
  if (copies.empty() && !calls_.empty() && !modules.empty() && variable.syntax.has(Syntax::Kind::argument))
    copies.push_back({modules.front(), &unnamed});

  std::optional<Needs> needs;
  for (const PlacedCode& placed : copies) {
    const FunctionScope scope = FunctionScope::anywhere(placed.module, *placed.code);
    const std::optional<CompiledExpression> compiled = try_compile(variable, {modules, &scope});
    if (!compiled) continue;
    if (!needs) needs = {reads_frame(variable, compiled->program), compiled->program.reads_memory()};
    for (const Syntax::Node& node : variable.syntax.nodes()) {
      const bool is_register =
          node.kind == Syntax::Kind::register_name && find_register_view(compiled->program.abi().abi, node.word);
      if (is_register && variable.syntax.text_of(node) == node.word && scope.find(node.word) != nullptr)
        needs->clashing_name = node.word;
    }
    needs->can_use_entry |= variable.function && keeps_its_stack(placed) && compile_at_entry(variable, placed, modules);
  }
  if (needs) return *needs;
  // With a function, this throws what is wrong in its first copy.
  const auto scope = copies.empty()
                         ? std::nullopt
                         : std::optional(FunctionScope::anywhere(copies.front().module, *copies.front().code));
  const CompiledExpression compiled =
      compile(variable.syntax, variable.syntax.root(), {modules, scope ? &*scope : nullptr, suggests});
  if (compiled.is_never_known()) {
    throw UsageError(fmt::format("'{}' can never be read", variable.syntax.text()),
                     "A thread-local needs a 64-bit program, and a register has no address.");
  }
  return {compiled.program.has(READ_REGISTER), compiled.program.reads_memory()};
}

std::uint64_t VariablePlanner::output_number(const PlannedOutput& output) {
  if (std::ranges::count(outputs_, output) == 0) outputs_.push_back(output);
  return static_cast<std::uint64_t>(std::ranges::find(outputs_, output) - outputs_.begin());
}

void VariablePlanner::add_output(const VariableSpec& variable, CompiledExpression compiled, PlanWriter& writer) {
  if (compiled.is_never_known()) return;
  compiled.program.number_output(output_number({PlannedOutput::Kind::variable, variable.key, compiled.format}));
  writer.add(compiled.program);
}

void VariablePlanner::plan_global(const VariableSpec& variable, Draft& draft) {
  if (const auto compiled = try_compile(variable, {draft.modules})) add_output(variable, *compiled, draft.writers[{}]);
  for (const Address site : draft.call_sites) {
    const auto module = std::ranges::find_if(
        draft.modules, [&](const PlacedModule& each) { return each.data->elf().is_code({site.value - each.bias}); });
    if (module == draft.modules.end()) continue;
    const ElfAddress address{site.value - module->bias};
    const bool has_probes =
        std::ranges::any_of(calls_, [](const FunctionName& name) { return UsdtName::parse(name.typed()).has_value(); });
    if (const auto probe = has_probes ? FunctionScope::at_probe(*module, address) : std::nullopt) {
      if (const auto compiled = try_compile(variable, {draft.modules, &*probe}))
        add_output(variable, *compiled, draft.writers[site]);
      continue;
    }
    const FunctionCode code = module->data->code_at_entry(address);
    if (const auto compiled = compile_at_entry(variable, {*module, &code}, draft.modules))
      add_output(variable, *compiled, draft.writers[site]);
  }
}

void VariablePlanner::plan_in_function(const VariableSpec& variable, Draft& draft) {
  const FunctionName& function = variable.function.value();
  const auto first_in_it = std::ranges::find_if(variables_, [&](const VariableSpec& other) {
    return other.function && other.function->typed() == function.typed();
  });
  const auto number = static_cast<std::uint16_t>(first_in_it - variables_.begin());
  // A value that is read at the sample serves every copy, so all must mean the same globals by it.
  std::optional<CompiledExpression> of_globals;
  bool copies_agree = true;
  for (const PlacedCode& placed : code_of(function, draft.modules)) {
    const FunctionScope anywhere = FunctionScope::anywhere(placed.module, *placed.code);
    const std::optional<CompiledExpression> searching = try_compile(variable, {draft.modules, &anywhere});
    const bool is_global = searching && !reads_frame(variable, searching->program);
    if (is_global && !of_globals) of_globals = searching;
    copies_agree = copies_agree && is_global && searching->program == of_globals.value().program;
    if (!searching || is_global) continue;

    const auto at_entry = keeps_its_stack(placed) ? compile_at_entry(variable, placed, draft.modules) : std::nullopt;
    if (at_entry) {
      const Address entry{placed.code->entry.value().value + placed.module.bias};
      add_output(variable, *at_entry, draft.writers[entry]);
      draft.writers[entry].set_function(number);
      draft.entries.insert(entry);
    }
    if (searching->is_never_known() || !searching->program.reads_memory() || placed.code->ranges.empty()) continue;
    PlanWriter::Search search{
        searching->program, {}, estimate_frame_bytes(placed), static_cast<std::uint16_t>(at_entry ? number + 1 : 0)};
    for (const Range<ElfAddress>& range : placed.code->ranges)
      search.code.push_back({{range.start.value + placed.module.bias}, {range.end.value + placed.module.bias}});
    draft.writers[{}].add(search);
  }
  if (of_globals && copies_agree) add_output(variable, *of_globals, draft.writers[{}]);
  if (of_globals && !copies_agree) {
    diagnostics_.warn(fmt::format(
        "'{}' means different things in the functions that '{}' names, so some get no label. Name one of them in full.",
        printable(variable.syntax.text()), printable(function.typed())));
  }
}

void VariablePlanner::plan_program_labels(Draft& draft) {
  using Kind = PlannedOutput::Kind;
  ReadProgram program(draft.modules.front().data->elf().abi().value());
  if (const auto record = otel_record_place(draft.modules, program))
    program.emit(*record, output_number({Kind::otel_record}));
  for (const PlacedModule& module : draft.modules) {
    try {
      for (const LabelPlace& label : go_label_places(*module.data, program)) {
        program.emit(label.key, output_number({Kind::go_key}));
        program.emit(label.value, output_number({Kind::go_value}));
      }
    } catch (const Error& error) {
      diagnostics_.warn(fmt::format("{}. {}", error.what(), error.remedy()));
    }
  }
  draft.writers[{}].add(program);
}

ProcessPlan VariablePlanner::plan(const PlacedModules& modules, std::span<const Address> call_sites) {
  if (modules.empty()) return {};
  Draft draft{modules, call_sites};
  if (reads_program_labels_) plan_program_labels(draft);
  for (const VariableSpec& variable : variables_)
    variable.function ? plan_in_function(variable, draft) : plan_global(variable, draft);

  ProcessPlan result{{}, {draft.entries.begin(), draft.entries.end()}};
  const AbiInfo& abi = abi_info(modules.front().data->elf().abi().value());
  for (const auto& [address, writer] : draft.writers) result.plans[address] = writer.finish(abi);
  return result;
}

}  // namespace regprof
