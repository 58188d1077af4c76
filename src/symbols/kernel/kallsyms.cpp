#include "symbols/kernel/kallsyms.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "base/bounds.h"
#include "base/text/text_lines.h"

namespace regprof {
namespace {

/// Labels that the linker script puts around sections of code.
bool ends_code(std::string_view name) {
  return name == "_etext" || name == "_einittext" || (name.starts_with("__") && name.ends_with("_text_end"));
}
bool starts_code(std::string_view name) {
  return name == "_text" || name == "_stext" || name == "_sinittext" || name.ends_with("_text_start");
}

/// On x86, a system call without arguments has one body, with both an __x64_ and an __ia32_ name.
bool is_compat_name(std::string_view name) { return name.starts_with("__ia32_"); }

/// Removes the address from the front of `line`. A kernel has a hundred thousand lines, so the usual form, sixteen hex
/// digits and a blank, has a fast path.
std::optional<std::uint64_t> take_address(std::string_view& line) {
  constexpr std::size_t kDigits = 16;
  static constexpr std::uint8_t kNoDigit = 0xff;
  static constexpr auto kValues = [] {
    std::array<std::uint8_t, 256> values{};
    values.fill(kNoDigit);
    for (std::uint8_t value = 0; value < 16; ++value)
      values.at(static_cast<std::size_t>("0123456789abcdef"[value])) = value;
    return values;
  }();
  if (line.size() <= kDigits + 1 || line[kDigits] != ' ' || line[kDigits + 1] <= ' ') return parse_hex(take_word(line));
  std::uint64_t address = 0;
  unsigned all_values = 0;
#pragma GCC unroll 16
  for (const char digit : line.substr(0, kDigits)) {
    const std::uint8_t value = kValues[static_cast<unsigned char>(digit)];
    address = address << 4 | value;
    all_values |= value;
  }
  if (all_values == kNoDigit) return parse_hex(take_word(line));
  line.remove_prefix(kDigits + 1);
  return address;
}

}  // namespace

struct Kallsyms::Line {
  char type;
  std::string_view name;
  std::string_view module;

  [[nodiscard]] bool is_function() const {
    return (type == 't' || type == 'T' || type == 'w' || type == 'W') && !name.empty() && !ends_code(name);
  }
  /// Ranks the aliases at one address; lower is better. Section labels and compat names go last. The rest follows the
  /// kernel's own order, so that the name is the one that the kernel would print.
  [[nodiscard]] auto rank() const {
    return std::tuple(!is_function(), starts_code(name), is_compat_name(name), type == 'w' || type == 'W',
                      name.find_first_not_of('_'));
  }
};

Kallsyms::Kallsyms(std::string text) : text_(std::move(text)) {
  if (text_.size() > limits::kSymbolFileBytes) return;
  entries_.reserve(text_.size() / 40);
  for_each_line(text_, [&](std::string_view line) {
    const std::optional<std::uint64_t> address = take_address(line);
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

bool Kallsyms::is_last_resort_name(std::string_view name) {
  return starts_code(name) || ends_code(name) || is_compat_name(name);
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
