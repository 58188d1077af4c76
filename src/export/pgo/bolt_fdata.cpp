// The format is described in LLVM's bolt/include/bolt/Profile/DataReader.h. A place is "1 FUNCTION OFFSET", or
// "0 [unknown] 0" outside the module.

#include "export/pgo/bolt_fdata.h"

#include <absl/strings/str_replace.h>

#include <cmath>

#include "base/text/escape.h"
#include "elf/elf_file.h"

namespace regprof {
namespace {

class FdataWriter {
 public:
  FdataWriter(CountedFunctions functions, const Module& module, Sink& out)
      : functions_(std::move(functions)), module_(module), out_(out) {
    // BOLT numbers the local functions of each name from 1, in address order.
    absl::flat_hash_map<std::string_view, unsigned> namesakes;
    for (const Symbol& symbol : module.symbols().all()) {
      if (symbol.is_local) numbers_[&symbol] = ++namesakes[symbol.name];
    }
  }

  void write_samples() {
    // For "cycles", BOLT divides a block's samples by its length, which suits a clock's samples too.
    out_.write("no_lbr cycles\n");
    for (const auto& [start, function] : functions_) {
      for (const CountedInstruction& instruction : function.instructions) {
        if (instruction.samples != 0)
          out_.print("{} {}\n", place(function, instruction.address), std::max(std::llround(instruction.samples), 1LL));
      }
    }
  }

  void write_branches(const ModuleBranches& branches) {
    for (const auto& [ends, taken] : branches.taken) {
      const auto [source, from] = function_at(ends.first);
      const auto [target, to] = function_at(ends.second);
      // BOLT's graph has no edges for returns.
      if (target == nullptr || (source != nullptr && source->instruction_at(from)->flow == fields::Flow::stop))
        continue;
      if (source == nullptr && to != target->symbol->range.start) continue;
      out_.print("{} {} {} {}\n", source != nullptr ? place(*source, from) : "0 [unknown] 0", place(*target, to),
                 taken.mispredicted, taken.count);
    }
    for (const auto& [start, function] : functions_) write_fall_throughs(function);
  }

 private:
  void write_fall_throughs(const CountedFunction& function) {
    for (std::size_t id = 1; id < function.instructions.size(); ++id) {
      const CountedInstruction& instruction = function.instructions[id];
      if (!instruction.starts_block || instruction.fall_throughs == 0) continue;
      out_.print("{} {} 0 {}\n", place(function, function.instructions[id - 1].address),
                 place(function, instruction.address), instruction.fall_throughs);
    }
  }

  /// Null outside the counted functions.
  std::pair<CountedFunction*, ElfAddress> function_at(std::optional<FileOffset> offset) {
    const std::optional<ElfAddress> address = offset ? module_.elf()->address_of(*offset) : std::nullopt;
    const Symbol* symbol = address ? module_.symbols().find(*address) : nullptr;
    const auto found = symbol != nullptr ? functions_.find(symbol->range.start) : functions_.end();
    if (!address || found == functions_.end()) return {};
    return {&found->second, *address};
  }

  [[nodiscard]] std::string place(const CountedFunction& function, ElfAddress address) const {
    const Symbol& symbol = *function.symbol;
    std::string name = absl::StrReplaceAll(printable(symbol.name), {{"\\", "\\\\"}, {" ", "\\ "}});
    if (const auto number = numbers_.find(&symbol); number != numbers_.end())
      name += fmt::format("/{}", number->second);
    return fmt::format("1 {} {:x}", name, address.value - symbol.range.start.value);
  }

  CountedFunctions functions_;
  const Module& module_;
  Sink& out_;
  absl::flat_hash_map<const Symbol*, unsigned> numbers_;
};

}  // namespace

void write_bolt_fdata(CountedFunctions functions, const ModuleBranches* branches, const Module& module, Sink& out) {
  FdataWriter writer(std::move(functions), module, out);
  if (branches != nullptr) return writer.write_branches(*branches);
  writer.write_samples();
}

}  // namespace regprof
