#pragma once

#include "variables/compile/function_scope.h"
#include "variables/syntax.h"

namespace regprof {

/// No module has that name, though one that is loaded later may.
class MissingName : public UsageError {
 public:
  MissingName(const std::string& cause, const std::string& remedy, bool is_like_another)
      : UsageError(cause, remedy), is_like_another_(is_like_another) {}

  /// Whether the program itself has a name so near that this one is probably mistyped.
  [[nodiscard]] bool is_like_another() const { return is_like_another_; }

 private:
  bool is_like_another_;
};

/// What the names in an expression can mean.
struct NameScope {
  const PlacedModules& modules;
  /// Null outside every function.
  const FunctionScope* function = nullptr;
  /// Whether a missing name's error lists the nearest ones, which takes reading every symbol.
  bool suggests = false;
};

struct PlacedGlobal {
  Global global;
  PlacedModule module;
  /// The module that describes its type.
  ModuleData* describer = nullptr;
};

/// A variable, or else a function. Throws UsageError if the name means several.
[[nodiscard]] std::optional<PlacedGlobal> find_global(const std::string& name, const std::string& owner,
                                                      const NameScope& scope);

/// A structure, union, enumeration or typedef, and the module that describes it.
[[nodiscard]] std::optional<std::pair<DataType, ModuleData*>> find_type(std::string_view name, const NameScope& scope);

[[nodiscard]] MissingName missing_variable(const Syntax::Node& variable, const NameScope& scope);
[[nodiscard]] MissingName missing_function(const FunctionName& function, const PlacedModules& modules);

/// "The nearest names are: a, b." Empty if none is near.
[[nodiscard]] std::string describe_nearest(std::string_view typed, std::span<const std::string> names);

}  // namespace regprof
