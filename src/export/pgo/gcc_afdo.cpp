// The file is made of 32-bit words, and a count takes two, the low one first. After a header come three sections, each
// with a tag and a length that GCC ignores: the names, the functions, and a list of modules that must be empty.
//
// That is version 2, for GCC 12 to 15. Version 3, for GCC 16, puts a summary first, from which GCC takes the count that
// makes a line hot. It also has room for each name's source file and each function's first use, which stay unknown.

#include "export/pgo/gcc_afdo.h"

#include <absl/numeric/int128.h>

#include <algorithm>
#include <array>
#include <numeric>

#include "profile/numbering.h"

namespace regprof {
namespace {

void collect_line_counts(const FunctionCounts& function, std::vector<std::uint64_t>& counts) {
  for (const auto& [offset, line] : function.lines) counts.push_back(line.count);
  for (const auto& [call, inlined] : function.inlined) collect_line_counts(inlined, counts);
}

class AfdoEncoder {
 public:
  explicit AfdoEncoder(std::uint32_t version) : version_(version) {}

  void write(const SourceProfile& profile, Sink& out) {
    constexpr std::uint32_t kMagic = 0x67636461;
    constexpr std::uint32_t kNamesTag = 0xaa000000;
    constexpr std::uint32_t kFunctionsTag = 0xac000000;
    constexpr std::uint32_t kModulesTag = 0xae000000;
    constexpr std::uint32_t kUnknownFile = 0xffffffff;
    // GCC takes the name with the number zero for none.
    names_("");
    add_words({kFunctionsTag, 0, profile.size()});
    for (const auto& [name, function] : profile) {
      add_count(function.entries);
      if (version_ >= 3) add_count(0);
      add_function(name, function);
    }
    add_words({kModulesTag, 0, 0});

    // The names come first in the file, but are known only now.
    const std::string functions = std::exchange(bytes_, {});
    add_words({kMagic, version_, 0});
    if (version_ >= 3) add_summary(profile);
    add_words({kNamesTag, 0});
    if (version_ >= 3) add_words({0});
    add_words({names_.keys().size()});
    for (const std::string& name : names_.keys()) {
      add_words({name.size() + 1});
      bytes_.append(name).push_back('\0');
      if (version_ >= 3) add_words({kUnknownFile});
    }
    out.write(bytes_);
    out.write(functions);
  }

 private:
  void add_words(std::initializer_list<std::uint64_t> words) {
    for (const std::uint64_t word : words) {
      for (const int shift : {0, 8, 16, 24}) bytes_ += static_cast<char>(word >> shift);
    }
  }

  void add_count(std::uint64_t count) { add_words({count, count >> 32}); }

  void add_place(LineOffset offset) {
    add_words({std::uint64_t{offset.lines} << 16 | (offset.discriminator & 0xffff)});
  }

  /// For each share of all counts: how many of the hottest lines make it up, and the least count among them.
  void add_summary(const SourceProfile& profile) {
    constexpr std::uint32_t kSummaryTag = 0xa8000000;
    constexpr auto kMillionths =
        std::to_array<std::uint64_t>({10'000, 100'000, 200'000, 300'000, 400'000, 500'000, 600'000, 700'000, 800'000,
                                      900'000, 950'000, 990'000, 999'000, 999'900, 999'990, 999'999});
    std::vector<std::uint64_t> counts;
    std::uint64_t most_entries = 0;
    for (const auto& [name, function] : profile) {
      collect_line_counts(function, counts);
      most_entries = std::max(most_entries, function.entries);
    }
    std::ranges::sort(counts, std::greater{});
    const std::uint64_t total = std::reduce(counts.begin(), counts.end());
    add_words({kSummaryTag});
    for (const std::uint64_t count : std::initializer_list<std::uint64_t>{
             total, counts.front(), most_entries, counts.size(), profile.size(), kMillionths.size()}) {
      add_count(count);
    }
    std::size_t lines = 1;
    std::uint64_t sum = counts.front();
    for (const std::uint64_t share : kMillionths) {
      while (absl::uint128(sum) * 1'000'000 < absl::uint128(total) * share) sum += counts[lines++];
      add_words({share});
      add_count(counts[lines - 1]);
      add_count(lines);
    }
  }

  void add_function(const std::string& name, const FunctionCounts& function) {
    // The kind of histogram for the targets of a call.
    constexpr std::uint32_t kIndirectCall = 3;
    add_words({names_(name), function.lines.size(), function.inlined.size()});
    for (const auto& [offset, line] : function.lines) {
      add_place(offset);
      add_words({line.callees.size()});
      add_count(line.count);
      for (const auto& [callee, count] : line.callees) {
        add_words({kIndirectCall});
        add_count(names_(callee));
        add_count(count);
      }
    }
    for (const auto& [call, counts] : function.inlined) {
      add_place(call.first);
      add_function(call.second, counts);
    }
  }

  std::uint32_t version_;
  std::string bytes_;
  Numbering<std::string> names_;
};

}  // namespace

void write_gcc_afdo(const SourceProfile& profile, std::uint64_t gcc_release, Sink& out) {
  AfdoEncoder(gcc_release >= 16 ? 3 : 2).write(profile, out);
}

}  // namespace regprof
