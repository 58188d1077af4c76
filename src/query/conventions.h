#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>

#include "base/address.h"
#include "base/build_id.h"
#include "regprof/terms.h"
#include "symbols/dwarf/parameters.h"

namespace regprof {

struct Sample;

/// How a function takes its arguments.
enum class Convention : std::uint8_t {
  of_the_abi,
  /// The compiler of a language runtime has its own: see Runtime::explain_arguments.
  of_a_runtime,
  /// An i386 function that only its own file calls, with the first arguments in registers.
  local_registers,
  /// The compiler has dropped constant or unused parameters, and the others have moved up.
  changed_parameters,
};

/// Tells by the binary whether a function departs from its ABI's convention.
class Conventions {
 public:
  /// Of the function at whose entry `sample` was taken.
  [[nodiscard]] Convention at_entry(const Sample& sample, Abi abi);

 private:
  /// Modules last only as long as their recording is read, so they are known by path and build id.
  absl::flat_hash_map<std::tuple<std::string, BuildId, FileOffset>, Convention> of_local_functions_;
  ParameterReader parameters_;
};

/// Whether the sample was taken before the first instruction of a function, where a calling convention holds.
[[nodiscard]] bool is_at_function_entry(const Sample& sample);

}  // namespace regprof
