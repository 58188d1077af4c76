#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "regprof/export.h"
#include "regprof/terms.h"

namespace regprof::inline v1 {

struct RegisterDescription {
  /// Lower case, as in regprof's outputs.
  std::string_view name;
  /// Its bit in `sample_regs_user` and `sample_regs_intr`, on a kernel of the same ABI.
  unsigned perf_slot = 0;
  /// For the general registers and the program counter.
  std::optional<unsigned> dwarf_number;
};

struct AbiDescription {
  unsigned pointer_bytes = 0;
  std::vector<RegisterDescription> registers;
  std::string_view program_counter;
  std::string_view stack_pointer;
  /// Where the first integer arguments are at a function's entry. The rest are on the stack.
  std::vector<std::string_view> argument_registers;
};

[[nodiscard]] REGPROF_API AbiDescription describe_abi(Abi abi);

/// Values for some of one ABI's registers. Unknown is not zero: a register without a value is absent.
///
/// Names are taken in any letter case, and so are common aliases such as "rax". One that the ABI does not have is a
/// UsageError that lists those that it has.
class REGPROF_API Registers {
 public:
  explicit Registers(Abi abi) : abi_(abi) {}

  /// From a sample's register block. `kernel` dumps its own slots, of which `task` may have only some.
  [[nodiscard]] static Registers from_perf(Abi kernel, Abi task, std::uint64_t mask,
                                           std::span<const std::uint64_t> values);

  [[nodiscard]] Abi abi() const { return abi_; }
  [[nodiscard]] std::optional<std::uint64_t> get(std::string_view name) const;
  /// Cuts `value` to the ABI's width.
  void set(std::string_view name, std::uint64_t value);

 private:
  friend struct RegistersAccess;

  Abi abi_;
  std::uint64_t known_ = 0;
  std::array<std::uint64_t, 64> values_{};
};

}  // namespace regprof::inline v1
