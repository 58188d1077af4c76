#pragma once

#include <memory>

#include "base/range_cache.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/name_pool.h"

struct bpf_object;

namespace regprof {

/// The symbols of the running kernel and its modules.
///
/// Where BPF is permitted, a small program has the kernel name each address, and /proc/kallsyms is not read. Printing
/// that list's hundred thousand lines takes the kernel about as long as all else in a short recording, and one kernel
/// frame is enough to need it. docs/performance.md has the measurement.
class RunningSymbols {
 public:
  explicit RunningSymbols(NamePool& pool);

  /// False if the kernel hides its addresses.
  [[nodiscard]] bool is_readable() const { return text_.second != 0; }
  [[nodiscard]] bool uses_bpf() const { return object_ != nullptr; }

  [[nodiscard]] std::optional<Kallsyms::Function> find(Address address);
  [[nodiscard]] std::optional<Address> address_of(std::string_view name);

 private:
  void load_program();
  /// The address as the kernel's "%pS" prints it: "function+0xoffset/0xsize [module]". None if the program fails.
  [[nodiscard]] std::optional<std::string> format_by_kernel(Address address) const;
  /// None if the answer names nothing.
  [[nodiscard]] std::optional<Kallsyms::Function> parse_answer(std::string_view answer, Address address);
  [[nodiscard]] const Kallsyms& proc_kallsyms();

  NamePool& pool_;
  std::pair<std::string, std::uint64_t> text_;
  std::unique_ptr<bpf_object, void (*)(bpf_object*)> object_;
  int program_ = -1;
  int answer_map_ = -1;
  std::size_t answer_bytes_ = 0;
  RangeCache<Address, Kallsyms::Function> image_functions_;
  std::optional<Kallsyms> proc_kallsyms_;
};

}  // namespace regprof
