#include "symbols/kallsyms.h"

#include <algorithm>
#include <tuple>

#include "symbols/text_lines.h"

namespace regprof {
namespace {

/// Labels that the linker script puts around sections of code.
bool ends_code(std::string_view name) {
  return name == "_etext" || name == "_einittext" || (name.starts_with("__") && name.ends_with("_text_end"));
}
bool starts_code(std::string_view name) {
  return name == "_text" || name == "_stext" || name == "_sinittext" || name.ends_with("_text_start");
}

}  // namespace

struct Kallsyms::Line {
  char type;
  std::string_view name;
  std::string_view module;

  [[nodiscard]] bool is_function() const {
    return (type == 't' || type == 'T' || type == 'w' || type == 'W') && !name.empty() && !ends_code(name);
  }
  /// Lower is better. A system call without arguments has one body for both its 64-bit and its 32-bit name.
  [[nodiscard]] auto rank() const {
    return std::tuple(!is_function(), starts_code(name), type != 'T', name.starts_with("__ia32_"),
                      name.find_first_not_of('_'));
  }
};

Kallsyms::Kallsyms(std::string text) : text_(std::move(text)) {
  if (text_.size() > limits::kSymbolFileBytes) return;
  entries_.reserve(text_.size() / 40);
  for_each_line(text_, [&](std::string_view line) {
    const std::optional<std::uint64_t> address = parse_hex(take_word(line));
    // After the type comes a name, unless it is one of ARM's mapping symbols.
    if (!address || line.size() < 3 || (line[1] != ' ' && line[1] != '\t') || line[2] == '$') return;
    if (*address == 0) ++zero_count_;
    entries_.push_back(
        {*address, static_cast<std::uint32_t>(line.data() - text_.data()), static_cast<std::uint32_t>(line.size())});
  });
  if (zero_count_ == entries_.size()) entries_.clear();
  const auto in_order = [](const Entry& a, const Entry& b) {
    return a.address != b.address ? a.address < b.address : a.rest_offset < b.rest_offset;
  };
  // The kernel's own symbols come sorted, and only its modules' need to be.
  const auto unsorted = std::is_sorted_until(entries_.begin(), entries_.end(), in_order);
  if (unsorted == entries_.end()) return;
  const Entry lowest = *std::min_element(unsorted, entries_.end(), in_order);
  std::sort(std::lower_bound(entries_.begin(), unsorted, lowest, in_order), entries_.end(), in_order);
}

Kallsyms::Line Kallsyms::parse(const Entry& entry) const {
  std::string_view rest = std::string_view(text_).substr(entry.rest_offset, entry.rest_size);
  const char type = take_word(rest).front();
  const std::string_view name = take_word(rest);
  const std::string_view module = take_word(rest);
  return {type, name, module.size() > 2 && module.front() == '[' ? module.substr(1, module.size() - 2) : ""};
}

std::optional<Kallsyms::Function> Kallsyms::find(Address address) const {
  const auto next = std::ranges::upper_bound(entries_, address.value, {}, &Entry::address);
  if (next == entries_.begin()) return std::nullopt;
  const std::uint64_t start = next[-1].address;
  Line best = parse(next[-1]);
  constexpr std::ptrdiff_t kMostAliases = 64;
  for (auto alias = next - 1; alias != entries_.begin() && alias[-1].address == start && next - alias < kMostAliases;) {
    if (const Line line = parse(*--alias); line.rank() <= best.rank()) best = line;
  }

  // A function runs to the next symbol. Nothing marks where the last one of a module ends, so it is given a page.
  constexpr std::uint64_t kPage = 4096;
  constexpr std::uint64_t kLargestFunction = std::uint64_t{1} << 20;
  const bool is_last = next == entries_.end() || parse(*next).module != best.module;
  if (!best.is_function() || address.value - start >= (is_last ? kPage : kLargestFunction)) return std::nullopt;
  return Function{{start}, best.name, best.module};
}

std::optional<Address> Kallsyms::address_of(std::string_view name) const {
  for (const Entry& entry : entries_) {
    if (const Line line = parse(entry); line.name == name && line.module.empty()) return Address{entry.address};
  }
  return std::nullopt;
}

}  // namespace regprof
