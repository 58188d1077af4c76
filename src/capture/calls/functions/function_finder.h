#pragma once

#include <map>
#include <set>
#include <vector>

#include "capture/calls/functions/dynamic_links.h"
#include "capture/calls/functions/usdt_finder.h"
#include "elf/symbol_table.h"
#include "model/module.h"
#include "regprof/error.h"
#include "symbols/function_name.h"

namespace regprof {

/// One function in one file that a FunctionName can mean.
struct Definition {
  const Symbol* symbol = nullptr;
  /// Its entry in .dynsym. Null if only its own module can call it by name.
  const DynamicSymbol* exported = nullptr;
};

/// Looks for the wanted functions in files, each file once.
class FunctionFinder {
 public:
  explicit FunctionFinder(std::vector<FunctionName> functions) : functions_(std::move(functions)) {}

  [[nodiscard]] const std::vector<FunctionName>& functions() const { return functions_; }

  [[nodiscard]] const std::vector<Definition>& definitions(std::size_t function, const Module& module);
  /// _dl_debug_state, the empty function that a dynamic loader calls for debuggers when its list of libraries changes.
  [[nodiscard]] const Symbol* loader_hook(const Module& module) { return search(module).loader_hook; }
  [[nodiscard]] const DynamicLinks& links(const Module& module);

  /// For a name that is a USDT probe's, and so has no definitions.
  [[nodiscard]] UsdtFinder& usdt() { return usdt_; }

  /// Other functions whose code begins at `address`. Internal aliases of `wanted`, such as __libc_malloc, are left out.
  [[nodiscard]] std::vector<std::string> aliases(const Module& module, ElfAddress address, const Symbol& wanted);

  void mark_reachable(std::size_t function) { reachable_.insert(function); }
  /// None if a process so far had the function. Otherwise an Error that says it is missing, and suggests similar names.
  [[nodiscard]] std::optional<Error> error_if_missing(std::size_t function) const;

  /// For a module that is about to be evicted.
  void forget(const Module& module) {
    findings_.erase(&module);
    links_.erase(&module);
    usdt_.forget(module);
  }

 private:
  struct Findings {
    /// By function.
    std::vector<std::vector<Definition>> definitions;
    const Symbol* loader_hook = nullptr;
  };

  const Findings& search(const Module& module);
  std::vector<Definition> find_definitions(const FunctionName& function, const Module& module);

  std::vector<FunctionName> functions_;
  std::set<std::size_t> reachable_;
  std::map<const Module*, Findings> findings_;
  std::map<const Module*, DynamicLinks> links_;
  UsdtFinder usdt_;
};

}  // namespace regprof
