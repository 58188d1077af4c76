#include "elf/usdt_probes.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "base/text/text.h"
#include "elf/elf_file.h"

namespace regprof {
namespace {

constexpr std::uint32_t kStapsdtNoteType = 3;
/// <sys/sdt.h> has macros for up to 12.
constexpr std::size_t kMostUsdtArguments = 64;

std::optional<UsdtProbe> read_usdt_note(Bytes contents, const ElfFile& elf) {
  ByteReader in(contents, elf.byte_order());
  const auto address = [&] { return elf.is_64_bit() ? in.u64() : in.u32(); };
  const std::uint64_t site = address();
  const std::uint64_t noted_base = address();
  const std::uint64_t semaphore = address();
  // A tool such as prelink moves the sections and leaves the notes, so each has the address that .stapsdt.base had.
  const ElfSection* base = elf.find_section(".stapsdt.base");
  const std::uint64_t shift = base != nullptr && noted_base != 0 ? base->range.start.value - noted_base : 0;
  UsdtProbe probe{
      std::string(in.c_string()), std::string(in.c_string()), {site + shift}, {}, std::string(in.c_string())};
  if (semaphore != 0) probe.semaphore = {semaphore + shift};
  return in.ok() && site != 0 && elf.is_code(probe.address) ? std::optional(probe) : std::nullopt;
}

bool take_prefix(std::string_view& text, char prefix) {
  const bool has_it = text.starts_with(prefix);
  if (has_it) text.remove_prefix(1);
  return has_it;
}

/// Removes the text up to the next comma, and returns it trimmed. It can be empty, as in "(,%rax,8)".
std::string_view take_operand_part(std::string_view& text) {
  const std::string_view part = text.substr(0, text.find(','));
  text.remove_prefix(std::min(part.size() + 1, text.size()));
  return trim(part);
}

bool is_assembler_symbol(std::string_view word) {
  constexpr std::string_view kCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_.0123456789";
  return !word.empty() && (word[0] < '0' || word[0] > '9') &&
         word.find_first_not_of(kCharacters) == std::string_view::npos;
}

/// Numbers and at most one symbol, joined by signs: "-8", "12+table", "table-4".
bool add_displacement(std::string_view text, UsdtArgument& argument) {
  while (!text.empty()) {
    const bool is_negative = take_prefix(text, '-');
    if (!is_negative) take_prefix(text, '+');
    const std::string_view term = text.substr(0, text.find_first_of("+-"));
    text.remove_prefix(term.size());
    if (const std::optional<std::uint64_t> number = parse_unsigned(term)) {
      argument.displacement += is_negative ? -*number : *number;
    } else if (is_assembler_symbol(term) && !is_negative && argument.symbol.empty()) {
      argument.symbol = term;
    } else {
      return false;
    }
  }
  return true;
}

std::optional<RegisterView> att_register(std::string_view text, Abi abi) {
  return take_prefix(text, '%') ? find_register_view(abi, text) : std::nullopt;
}

/// "$5", "%eax", or "DISPLACEMENT(BASE,INDEX,SCALE)" with any of these left out.
UsdtArgument::Kind parse_att_operand(std::string_view text, Abi abi, UsdtArgument& argument) {
  using enum UsdtArgument::Kind;
  if (take_prefix(text, '$')) return !text.empty() && add_displacement(text, argument) ? value : unsupported;
  if (text.starts_with('%')) return (argument.base = att_register(text, abi)) ? value : unsupported;

  const std::size_t open = text.find('(');
  if (!add_displacement(text.substr(0, open), argument)) return unsupported;
  if (open == std::string_view::npos) return memory;
  if (!text.ends_with(')')) return unsupported;
  std::string_view inside = text.substr(open + 1, text.size() - open - 2);
  const std::string_view base = take_operand_part(inside);
  const std::string_view index = take_operand_part(inside);
  if (base == "%rip") return !argument.symbol.empty() && index.empty() ? memory : unsupported;
  argument.base = att_register(base, abi);
  argument.index = att_register(index, abi);
  argument.scale = inside.empty() ? 1 : parse_unsigned(trim(inside)).value_or(0);
  const bool is_understood = (base.empty() || argument.base) && (index.empty() || argument.index);
  return is_understood && argument.scale != 0 ? memory : unsupported;
}

bool add_arm_number(std::string_view text, UsdtArgument& argument) {
  take_prefix(text, '#');
  return !text.empty() && add_displacement(text, argument) && argument.symbol.empty();
}

/// "5", "#5", "x0", "[sp]", "[sp, 12]" or "[x0, x1, lsl 3]".
UsdtArgument::Kind parse_arm_operand(std::string_view text, Abi abi, UsdtArgument& argument) {
  using enum UsdtArgument::Kind;
  if (text == "xzr" || text == "wzr") return value;
  if (!take_prefix(text, '[')) {
    argument.base = find_register_view(abi, text);
    return argument.base || add_arm_number(text, argument) ? value : unsupported;
  }
  if (!text.ends_with(']')) return unsupported;
  text.remove_suffix(1);
  argument.base = find_register_view(abi, take_operand_part(text));
  // What is read as the pc is ahead of the instruction.
  if (!argument.base || argument.base->reg == abi_info(abi).pc) return unsupported;
  if (text.empty()) return memory;
  const std::string_view offset = take_operand_part(text);
  argument.index = find_register_view(abi, offset);
  if (!argument.index) return text.empty() && add_arm_number(offset, argument) ? memory : unsupported;
  if (text.empty()) return memory;
  if (take_word(text) != "lsl") return unsupported;
  take_prefix(text, '#');
  const std::uint64_t shift = parse_unsigned(text).value_or(UINT64_MAX);
  if (shift >= 32) return unsupported;
  argument.scale = std::uint64_t{1} << shift;
  return memory;
}

/// "-4@OPERAND" is signed, and "8f@OPERAND" a float. The oldest notes have no size.
UsdtArgument parse_usdt_argument(std::string_view text, Abi abi) {
  UsdtArgument argument{.size = abi_info(abi).pointer_bytes, .text = std::string(text)};
  if (const std::size_t at = text.find('@'); at != std::string_view::npos) {
    std::string_view type = text.substr(0, at);
    text.remove_prefix(at + 1);
    argument.is_signed = take_prefix(type, '-');
    argument.is_float = type.ends_with('f');
    const std::uint64_t size = parse_unsigned(type.substr(0, type.size() - (argument.is_float ? 1 : 0))).value_or(0);
    if (size > 8 || !std::has_single_bit(size)) return argument;
    argument.size = static_cast<std::uint8_t>(size);
  }
  if (text.empty()) return argument;
  const bool is_x86 = abi == Abi::x86_64 || abi == Abi::x86_32;
  argument.kind = is_x86 ? parse_att_operand(text, abi, argument) : parse_arm_operand(text, abi, argument);
  // Of a value in a pair of registers, the note names only the first.
  const bool is_in_pair =
      argument.kind == UsdtArgument::Kind::value && argument.base && argument.size > abi_info(abi).pointer_bytes;
  if (is_in_pair) argument.kind = UsdtArgument::Kind::unsupported;
  return argument;
}

}  // namespace

std::vector<UsdtProbe> usdt_probes(const ElfFile& elf) {
  const std::optional<ElfRegion> notes = elf.section(".note.stapsdt");
  std::vector<UsdtProbe> probes;
  ByteReader in(notes ? notes->bytes : Bytes{}, elf.byte_order());
  const auto align = [&] { in.skip(std::min((4 - in.offset() % 4) % 4, in.remaining())); };
  while (!in.at_end()) {
    const std::uint32_t owner_size = in.u32();
    const std::uint32_t size = in.u32();
    const std::uint32_t type = in.u32();
    const std::string_view owner = in.padded_string(owner_size);
    align();
    const Bytes contents = in.bytes(size);
    align();
    if (type != kStapsdtNoteType || owner != "stapsdt") continue;
    if (std::optional<UsdtProbe> probe = read_usdt_note(contents, elf)) probes.push_back(std::move(*probe));
  }
  std::ranges::stable_sort(probes, {}, &UsdtProbe::address);
  return probes;
}

const UsdtProbe* find_usdt_probe(const std::vector<UsdtProbe>& probes, ElfAddress address) {
  const auto found = std::ranges::lower_bound(probes, address, {}, &UsdtProbe::address);
  return found != probes.end() && found->address == address ? &*found : nullptr;
}

std::uint64_t UsdtArgument::extended(std::uint64_t bits) const {
  const unsigned unused = 64 - 8U * size;
  const std::uint64_t top = bits << unused;
  return is_signed ? static_cast<std::uint64_t>(static_cast<std::int64_t>(top) >> unused) : top >> unused;
}

std::vector<UsdtArgument> parse_usdt_arguments(std::string_view arguments, Abi abi) {
  std::vector<UsdtArgument> parsed;
  for (arguments = trim(arguments); !arguments.empty() && parsed.size() < kMostUsdtArguments;) {
    // Blanks separate the arguments, but not inside brackets.
    std::size_t end = 0;
    for (bool is_inside = false; end < arguments.size() && (is_inside || arguments[end] != ' '); ++end) {
      if (arguments[end] == '[' || arguments[end] == '(') is_inside = true;
      if (arguments[end] == ']' || arguments[end] == ')') is_inside = false;
    }
    parsed.push_back(parse_usdt_argument(arguments.substr(0, end), abi));
    arguments = trim(arguments.substr(end));
  }
  return parsed;
}

}  // namespace regprof
