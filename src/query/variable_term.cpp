#include "query/variable_term.h"

#include <absl/container/flat_hash_map.h>
#include <dwarf.h>
#include <fmt/format.h>

#include <ranges>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "model/sample.h"
#include "variables/compile/compiler.h"

namespace regprof {
namespace {

constexpr std::size_t kMostCachedPlaces = 1 << 16;

/// The frame that the user registers belong to, or null.
const Frame* user_leaf(const Sample& sample) {
  const auto leaf = std::ranges::find_if(
      sample.frames, [](const Frame& frame) { return frame.mode == Mode::user && frame.script == nullptr; });
  const bool is_sound = leaf != sample.frames.end() && !leaf->is_return_address && !sample.notes.has(Note::mixed_state);
  return is_sound ? &*leaf : nullptr;
}

/// The function at `address` and the calls that are inlined there, the innermost first.
std::vector<FunctionScope> scopes_at(const PlacedModule& module, ElfAddress address, const Sample& sample) {
  if (const auto probe = sample.probe_arguments ? FunctionScope::at_probe(module, address) : std::nullopt)
    return {*probe};
  if (is_at_function_entry(sample))
    return {FunctionScope::at(module, module.data->code_at_entry(address), address, Moment::entry)};
  DataInfo* info = module.data->info();
  std::vector<FunctionScope> scopes;
  const std::vector<Dwarf_Die> around = info != nullptr ? info->scopes_at(address) : std::vector<Dwarf_Die>{};
  for (Dwarf_Die die : std::views::reverse(around)) {
    if (dwarf_tag(&die) == DW_TAG_subprogram || dwarf_tag(&die) == DW_TAG_inlined_subroutine)
      scopes.push_back(FunctionScope::at(module, {FunctionCopy{die, around.front()}}, address, Moment::running));
  }
  return scopes;
}

bool is_named_by(const RecordedVariable& variable, std::string_view text) {
  return variable.key == text || is_same_expression(variable.expression, text);
}

}  // namespace

std::optional<std::string_view> recorded_value(std::string_view expression, const Sample& sample) {
  if (const auto value = find_label(sample.labels, expression)) return value;
  for (const RecordedVariable& variable : sample.variables) {
    if (const auto value = is_named_by(variable, expression) ? find_label(sample.labels, variable.key) : std::nullopt)
      return value;
  }
  return std::nullopt;
}

struct VariableTerm::Cache {
  /// Throws UsageError.
  CompiledExpression compile_at(const VariableTerm& term, const Sample& sample, bool suggests) {
    const Frame* leaf = user_leaf(sample);
    ModuleData* data = leaf != nullptr && leaf->module != nullptr ? files.find(*leaf->module) : nullptr;
    const std::optional<ElfAddress> address = data != nullptr ? data->elf().address_of(leaf->offset) : std::nullopt;
    const std::vector<FunctionScope> scopes =
        address ? scopes_at({data, leaf->address.value - address->value}, *address, sample)
                : std::vector<FunctionScope>{};
    const auto declares_a_name = [&](const FunctionScope& scope) {
      return std::ranges::any_of(term.syntax_->nodes(), [&](const Syntax::Node& node) {
        return node.kind == Syntax::Kind::variable && scope.find(node.word) != nullptr;
      });
    };
    const auto named = std::ranges::find_if(scopes, declares_a_name);
    const FunctionScope* scope = named != scopes.end() ? &*named : scopes.empty() ? nullptr : &scopes.front();
    return compile(*term.syntax_, *term.node_, {modules, scope, suggests});
  }

  Diagnostics ignored;
  ModuleDataCache files{ignored};
  /// Those of the address space with that version.
  PlacedModules modules;
  std::optional<std::uint64_t> version;
  /// By the leaf's address and its space. None where it does not compile.
  absl::flat_hash_map<std::pair<Address, std::uint64_t>, std::optional<CompiledExpression>> compiled;
  std::string text;
};

VariableTerm::VariableTerm(std::shared_ptr<const Syntax> syntax, const Syntax::Node& node)
    : syntax_(std::move(syntax)), node_(&node), call_field_(call_field_named(text())) {}

Evaluation VariableTerm::read_label(std::string_view value) const {
  Evaluation evaluation = unknown(Unknown::not_a_number);
  evaluation.text = value;
  if (node_->kind == Syntax::Kind::to_text) return evaluation;
  const bool is_negative = value.starts_with('-');
  evaluation.value = value == "true" ? 1 : value == "false" ? 0 : parse_unsigned(value.substr(is_negative ? 1 : 0));
  // A label has no type, so it is read as a C constant would be.
  evaluation.is_signed =
      evaluation.value && (is_negative || (*evaluation.value <= INT64_MAX && !value.starts_with("0x")));
  if (evaluation.value && is_negative) evaluation.value = -*evaluation.value;
  return evaluation;
}

Evaluation VariableTerm::read(const Sample& sample) const {
  if (call_field_ && sample.recording_times_calls) {
    Evaluation evaluation = read_call_field(*call_field_, sample);
    evaluation.term = this;
    return evaluation;
  }
  if (const auto value = recorded_value(text(), sample)) return read_label(*value);
  const auto is_this = [&](const RecordedVariable& variable) { return is_named_by(variable, text()); };
  return std::ranges::any_of(sample.variables, is_this) ? unknown(Unknown::unlabelled) : read_registers(sample);
}

Evaluation VariableTerm::read_registers(const Sample& sample) const {
  if (!cache_) cache_ = std::make_shared<Cache>();
  Cache& cache = *cache_;
  const std::uint64_t version = sample.user_space->version();
  if (std::exchange(cache.version, version) != version) cache.modules = cache.files.modules_in(*sample.user_space);
  if (cache.compiled.size() > kMostCachedPlaces) cache.compiled.clear();
  const Frame* leaf = user_leaf(sample);
  const auto [entry, is_new] = cache.compiled.try_emplace({leaf != nullptr ? leaf->address : Address{}, version});
  try {
    if (is_new) entry->second = cache.compile_at(*this, sample, false);
  } catch (const UsageError&) {
    return unknown(Unknown::no_such_name);
  }
  if (!entry->second) return unknown(Unknown::no_such_name);
  const CompiledExpression& compiled = *entry->second;
  if (compiled.is_never_known()) return unknown(Unknown::optimised_out);

  const RegisterSet* registers = sample.user_regs && !is_guest(sample.mode) ? &*sample.user_regs : nullptr;
  const MemoryRegion stack{{registers != nullptr ? registers->sp().value_or(0) : 0}, sample.raw->user_stack};
  const auto memory = [&](Address address) {
    return stack.from(address).empty() ? constants_at(cache.modules, address) : stack.from(address);
  };
  std::optional<VariableValue> value = evaluate(compiled, {registers, std::nullopt, memory});
  if (!value)
    return unknown(compiled.program.reads_memory() || compiled.program.has(READ_FRAME_ADDRESS)
                       ? Unknown::memory_not_kept
                       : Unknown::not_sampled);
  if (cache.text != value->text) cache.text = std::move(value->text);
  Evaluation evaluation = unknown(Unknown::not_a_number);
  const ValueFormat::Kind kind = compiled.format.kind;
  if (kind != ValueFormat::Kind::float32 && kind != ValueFormat::Kind::float64) evaluation.value = value->bits;
  evaluation.is_signed = kind == ValueFormat::Kind::signed_number;
  evaluation.text = cache.text;
  return evaluation;
}

Error VariableTerm::explain(Unknown why, const Sample& sample) const {
  if (call_field_ && (sample.recording_times_calls || why == Unknown::no_such_name))
    return explain_call_field(*call_field_, why, sample);
  const std::string name = printable(text());
  if (why == Unknown::no_such_name) {
    try {
      std::ignore = cache_->compile_at(*this, sample, true);
    } catch (const MissingName& missing) {
      return Error(missing.what(), fmt::format("{} A text or an enumerator goes in double quotes.\n{}",
                                               missing.remedy(), describe_registers()));
    } catch (const UsageError& error) {
      return error;
    }
  }
  if (why == Unknown::not_a_number)
    return Error(fmt::format("'{}' is no integer", name),
                 fmt::format("Compare it with a text, as in '{} == \"abc\"'.", name));
  if (why == Unknown::unlabelled) {
    return Error(fmt::format("'{}' was not known when the sample was taken", name),
                 "Its function was not on the stack, or it was optimised out or could not be read.");
  }
  if (why == Unknown::not_sampled)
    return Error(fmt::format("'{}' is in a register that was not sampled", name), "Record with --user-regs.");
  const bool is_call = sample.event != nullptr && sample.event->traits().is_at_entry;
  const std::string remedy = fmt::format("Record with --var '{}'{}.", name,
                                         is_call ? " beside --call" : ", with `in FUNCTION` unless it is a global");
  return Error(why == Unknown::optimised_out ? fmt::format("'{}' is optimised out where the sample was taken", name)
                                             : fmt::format("'{}' is in memory that the recording does not have", name),
               remedy);
}

}  // namespace regprof
