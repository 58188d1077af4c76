#include "variables/compile/names.h"

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text/escape.h"
#include "base/text/suggestion.h"
#include "base/text/text.h"
#include "elf/elf_symbols.h"
#include "elf/tls_block.h"

namespace regprof {
namespace {

bool is_module_named(const PlacedModule& module, const std::string& owner) {
  return FunctionName(owner + ":_").matches_module(module.data->module().path());
}

PlacedModules in_search_order(const NameScope& scope) {
  PlacedModules modules = scope.modules;
  if (scope.function != nullptr && std::ranges::count(modules, scope.function->module) == 0)
    modules.push_back(scope.function->module);
  return modules;
}

bool is_c_library(const PlacedModule& module) {
  const std::string_view file = base_name(module.data->module().path());
  return std::ranges::any_of(std::array{"libc.so", "libc-2", "ld-linux", "ld-2", "ld-musl"},
                             [&](const char* start) { return file.starts_with(start); });
}

const Global& only_one_of(const std::vector<Global>& globals, const std::string& name) {
  if (globals.size() == 1) return globals.front();
  std::set<std::string> names;
  for (const Global& global : globals) names.insert(global.full_name);
  const std::vector<std::string> choices(names.begin(), names.end());
  throw UsageError(fmt::format("'{}' names {} variables", printable(name), globals.size()),
                   choices.size() > 1 ? fmt::format("Write one of: {}.", printable(join(choices, ", ")))
                                      : "With debug info, FILE:NAME or `in FUNCTION` would tell them apart.");
}

std::optional<PlacedGlobal> find_function(const std::string& name, const PlacedModules& modules) {
  for (const PlacedModule& module : modules) {
    for (const Symbol* symbol : module.data->module().symbols().named(name)) {
      if (symbol->is_ifunc) continue;
      const ElfAddress pointer = symbol->range.start + (symbol->is_thumb ? 1 : 0);
      return PlacedGlobal{{pointer, false, DataType::scalar(TypeKind::function, 0)}, module, module.data};
    }
  }
  return std::nullopt;
}

/// The program's own names are likelier to be meant than a library's.
template <class NamesOf>
MissingName missing_name(const std::string& cause, std::string_view typed, const PlacedModules& modules,
                         NamesOf names_of, std::string_view otherwise) {
  std::vector<std::string> names;
  for (const PlacedModule& module : modules) {
    for (std::string& name : names_of(*module.data)) {
      const std::size_t last = name.find_last_of(":.");
      if (last != std::string::npos) names.push_back(name.substr(last + 1));
      names.push_back(std::move(name));
    }
    const std::string nearest = &module == &modules.front() ? describe_nearest(typed, names) : "";
    if (!nearest.empty()) return {cause, nearest, true};
  }
  const std::string nearest = describe_nearest(typed, names);
  return {cause, nearest.empty() ? std::string(otherwise) : nearest, false};
}

/// The C library has many static variables with everyday names, such as `state`, which nobody means.
bool hides_name(const PlacedModule& module, const std::string& name) {
  if (!is_c_library(module)) return false;
  const ElfSymbols exported(module.data->elf(), SHT_DYNSYM);
  for (std::size_t index = 0; index < exported.size(); ++index) {
    if (exported[index].section != SHN_UNDEF && exported.name_of(exported[index]) == name) return false;
  }
  return true;
}

/// The first module that has the name, if that is the program. Libraries are not in the order that would decide.
std::optional<PlacedGlobal> find_in_modules(const std::string& name, const std::string& file,
                                            const PlacedModules& modules) {
  std::optional<PlacedGlobal> found;
  for (const PlacedModule& module : modules) {
    const bool is_programs = found && is_program(found->module.data->elf());
    if (is_programs && found->global.type) break;
    const std::vector<Global>& globals = module.data->globals_named(name, file);
    if (globals.empty()) continue;
    if (!found) {
      found = {only_one_of(globals, name), module, module.data};
    } else if (!is_programs) {
      const auto choice = [&](const PlacedModule& one) {
        return printable(fmt::format("{}:{}", base_name(one.data->module().path()), name));
      };
      throw UsageError(fmt::format("more than one library has a variable '{}'", printable(name)),
                       fmt::format("Write {} or {}. If both export it, the one that was loaded first is in use.",
                                   choice(found->module), choice(module)));
    } else if (globals.size() == 1 && globals.front().full_name == found->global.full_name) {
      // A program holds its own copy of a library's variable that it uses.
      found->global.type = globals.front().type;
      found->describer = module.data;
    }
  }
  return found;
}

/// What the name means in the function's source: a variable of its class or namespace, or a static one of its file.
std::optional<PlacedGlobal> find_around_function(const std::string& name, const FunctionScope& function,
                                                 const PlacedModules& modules) {
  ModuleData& data = *function.module.data;
  const Dwarf_Die die = function.copy.value().die;
  const std::string file = source_file_of(die);
  for (std::string around = data.info()->qualified_name(die); !around.empty();) {
    const std::size_t end = around.rfind("::");
    around.resize(end == std::string::npos ? 0 : end);
    const std::string scoped = around.empty() ? name : fmt::format("{}::{}", around, name);
    for (const Global& global : data.globals_named(scoped, file)) {
      if (global.full_name == fmt::format("{}:{}", file, scoped)) return PlacedGlobal{global, function.module, &data};
    }
    if (auto found = around.empty() ? std::nullopt : find_in_modules(scoped, {}, modules)) return found;
  }
  return std::nullopt;
}

}  // namespace

std::optional<PlacedGlobal> find_global(const std::string& name, const std::string& owner, const NameScope& scope) {
  PlacedModules modules = in_search_order(scope);
  const auto is_owner = [&](const PlacedModule& module) { return is_module_named(module, owner); };
  if (!owner.empty() && std::ranges::none_of(modules, is_owner)) return find_in_modules(name, owner, modules);
  if (!owner.empty()) std::erase_if(modules, std::not_fn(is_owner));

  const bool is_in_source = owner.empty() && scope.function != nullptr && scope.function->copy;
  std::optional<PlacedGlobal> found =
      is_in_source ? find_around_function(name, *scope.function, modules) : std::nullopt;
  if (owner.empty()) std::erase_if(modules, [&](const PlacedModule& module) { return hides_name(module, name); });
  if (!found) found = find_in_modules(name, {}, modules);
  return found ? found : find_function(name, modules);
}

std::optional<std::pair<DataType, ModuleData*>> find_type(std::string_view name, const NameScope& scope) {
  PlacedModules modules = scope.modules;
  if (scope.function != nullptr) modules.insert(modules.begin(), scope.function->module);
  for (const PlacedModule& module : modules) {
    DataInfo* info = module.data->info();
    if (const auto type = info != nullptr ? info->type_named(name) : std::nullopt) return std::pair(*type, module.data);
  }
  return std::nullopt;
}

MissingName missing_variable(const Syntax::Node& variable, const NameScope& scope) {
  const std::string cause = fmt::format("the target has no variable '{}'{}", printable(variable.word),
                                        variable.owner.empty() ? "" : " in " + printable(variable.owner));
  if (!scope.suggests) return {cause, "", false};
  std::set<std::string> locals;
  if (scope.function != nullptr) {
    for (const FunctionScope::Declared& each : scope.function->variables) locals.emplace(each.variable.name());
    locals.erase("");
  }
  const std::vector<std::string> names(locals.begin(), locals.end());
  if (const std::string nearest = describe_nearest(variable.word, names); !nearest.empty())
    return {cause, nearest, true};
  const std::string otherwise =
      scope.function == nullptr
          ? "For a parameter or a local variable, add `in FUNCTION`. A compiler can remove a global that is never read."
      : !scope.function->copy ? "The function has no debug info. Build with -g, or write arg1, str(arg2) and so on."
      : names.empty()         ? "The function's debug info lists no variables. Build with -g."
                              : fmt::format("The function has: {}.", printable(join(names, ", ")));
  PlacedModules modules = scope.modules;
  std::erase_if(modules, is_c_library);
  const MissingName global =
      missing_name(cause, variable.word, modules, std::mem_fn(&ModuleData::global_names), otherwise);
  return scope.function == nullptr || global.is_like_another() ? global : MissingName(cause, otherwise, true);
}

MissingName missing_function(const FunctionName& function, const PlacedModules& modules) {
  return missing_name(fmt::format("the target has no function '{}'", printable(function.typed())), function.name(),
                      modules, std::mem_fn(&ModuleData::function_names),
                      "A function whose symbol was stripped, or that is always inlined, needs debug info.");
}

std::string describe_nearest(std::string_view typed, std::span<const std::string> names) {
  const std::set<std::string_view> distinct(names.begin(), names.end());
  const std::vector<std::string_view> candidates(distinct.begin(), distinct.end());
  return suggest_names(typed, candidates).value_or("");
}

}  // namespace regprof
