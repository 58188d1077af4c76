// Each instruction's count goes to its line, in the inlined copy that it belongs to. A line has many instructions, some
// of them moved to rarer blocks, so it takes the largest count. Clones of one function then add up.

#include "export/pgo/source_profile.h"

#include <algorithm>

#include "base/text/text.h"
#include "symbols/dwarf/compiler_places.h"

namespace regprof {
namespace {

/// LLVM packs numbers into a discriminator, lowest bits first. A zero is one set bit. Any other number takes 7 bits, or
/// 14 if it is above 31.
std::uint32_t take_packed_number(std::uint32_t& bits) {
  if ((bits & 1) != 0) {
    bits >>= 1;
    return 0;
  }
  const bool is_long = (bits & 0x40) != 0;
  const std::uint32_t number = (bits >> 1 & 0x1f) | (is_long ? bits >> 2 & 0xfe0 : 0);
  bits >>= is_long ? 14 : 7;
  return number;
}

bool is_produced_by(Compiler compiler, std::string_view producer) {
  return compiler == Compiler::gcc ? producer.starts_with("GNU ") : producer.find("clang") != std::string_view::npos;
}

/// The 12 of "GNU C++17 12.2.0 -O2". Zero for another compiler.
std::uint64_t gcc_release_of(std::string_view producer) {
  if (take_word(producer) != "GNU") return 0;
  take_word(producer);
  const std::string_view version = take_word(producer);
  return parse_unsigned(version.substr(0, version.find('.'))).value_or(0);
}

void add_function_counts(const FunctionCounts& more, FunctionCounts& sum) {
  sum.entries += more.entries;
  for (const auto& [offset, line] : more.lines) {
    sum.lines[offset].count += line.count;
    for (const auto& [callee, count] : line.callees) sum.lines[offset].callees[callee] += count;
  }
  for (const auto& [call, counts] : more.inlined) add_function_counts(counts, sum.inlined[call]);
}

class SourceCounter {
 public:
  SourceCounter(const Module& module, Compiler compiler, Diagnostics& diagnostics)
      : places_(module, diagnostics), compiler_(compiler) {}

  void add(const CountedFunction& function, SourceProfile& profile) {
    const std::string_view producer = places_.producer_at(function.symbol->range.start);
    const bool is_own = is_produced_by(compiler_, producer);
    const std::uint64_t gcc_release = gcc_release_of(producer);
    coverage.gcc_release = std::max(coverage.gcc_release, gcc_release);
    // Up to release 12 GCC ignores discriminators, and one compiler's mean nothing to another.
    reads_discriminators_ = is_own && (compiler_ == Compiler::llvm || gcc_release > 12);
    FunctionCounts counts;
    // A part that the compiler split off is entered by jumps, not by calls.
    if (function.symbol->name.find(".cold") == std::string_view::npos) counts.entries = function.entries;
    std::uint64_t executed = 0;
    for (const CountedInstruction& instruction : function.instructions) {
      add_instruction(instruction, counts);
      executed += instruction.count;
    }
    coverage.all_counts += executed;
    if (counts.total() == 0) {
      coverage.undescribed_counts += executed;
      if (executed > coverage.busiest_undescribed.first) coverage.busiest_undescribed = {executed, function.symbol};
      return;
    }
    add_function_counts(counts, profile[linkage_name(*function.symbol)]);
    if (is_own) coverage.other_producer.clear();
    if (!is_own && coverage.described_functions == 0) coverage.other_producer = producer;
    ++coverage.described_functions;
  }

  SourceCoverage coverage;

 private:
  /// A symbol can have a clone's suffix, which the compiler does not look for. GCC gives a static C++ function no
  /// linkage name.
  std::string linkage_name(const Symbol& symbol) {
    const std::vector<CompilerPlace> places = places_.at(symbol.range.start);
    const std::string_view name = places.empty() ? "" : places.front().linkage_name;
    const bool lacks_mangling = name.empty() || (symbol.name.starts_with("_Z") && !name.starts_with("_Z"));
    return std::string(lacks_mangling ? symbol.name.substr(0, symbol.name.find('.')) : name);
  }

  LineOffset offset_of(const CompilerPlace& place) {
    std::uint32_t bits = reads_discriminators_ ? place.discriminator : 0;
    coverage.has_discriminators |= bits != 0;
    return {static_cast<std::uint16_t>(place.line - place.first_line),
            compiler_ == Compiler::llvm ? take_packed_number(bits) : bits};
  }

  /// How many rounds of the source's loop one run of an unrolled or vectorized instruction stands for.
  [[nodiscard]] std::uint32_t duplication_factor(const CompilerPlace& place) const {
    std::uint32_t bits = reads_discriminators_ && compiler_ == Compiler::llvm ? place.discriminator : 0;
    std::ignore = take_packed_number(bits);
    return std::max(take_packed_number(bits), 1U);
  }

  void add_instruction(const CountedInstruction& instruction, FunctionCounts& function) {
    const std::vector<CompilerPlace> places = places_.at(instruction.address);
    const auto is_unknown = [](const CompilerPlace& place) {
      return place.line == 0 || place.first_line == 0 || place.linkage_name.empty();
    };
    if (places.empty() || std::ranges::any_of(places, is_unknown)) return;
    FunctionCounts* counts = &function;
    for (std::size_t depth = 1; depth < places.size(); ++depth)
      counts = &counts->inlined[{offset_of(places[depth - 1]), std::string(places[depth].linkage_name)}];
    LineCount& line = counts->lines[offset_of(places.back())];
    line.count = std::max(line.count, instruction.count * duplication_factor(places.back()));
    for (const auto& [callee, count] : instruction.callees) line.callees[linkage_name(*callee)] += count;
    // A line ran at least as often as it called. The oldest of a sample's branch records shows only the call.
    std::uint64_t calls = 0;
    for (const auto& [callee, count] : line.callees) calls += count;
    line.count = std::max(line.count, calls);
  }

  CompilerPlaces places_;
  Compiler compiler_;
  bool reads_discriminators_ = false;
};

}  // namespace

std::uint64_t FunctionCounts::total() const {
  std::uint64_t sum = 0;
  for (const auto& [offset, line] : lines) sum += line.count;
  for (const auto& [call, counts] : inlined) sum += counts.total();
  return sum;
}

SourceCoverage add_source_counts(const CountedFunctions& functions, const Module& module, Compiler compiler,
                                 SourceProfile& profile, Diagnostics& diagnostics) {
  SourceCounter counter(module, compiler, diagnostics);
  for (const auto& [start, function] : functions) counter.add(function, profile);
  return counter.coverage;
}

}  // namespace regprof
