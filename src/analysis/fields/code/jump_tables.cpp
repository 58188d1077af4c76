// Nothing in a file says where its jump tables are. So each address that the function mentions is read as a table, in
// each form that compilers use, for as long as the entries lead to the function's instructions. A false entry only
// makes one more instruction count as a branch target.

#include "analysis/fields/code/jump_tables.h"

#include <set>
#include <utility>

#include "base/byte_reader.h"

namespace regprof::fields {
namespace {

constexpr std::size_t kMostTableEntries = 4096;

class TableReader {
 public:
  TableReader(const Image& image, const FunctionCode& code) : image_(image), code_(code) {}

  std::vector<OperationId> targets() {
    find_mentioned_addresses();
    for (const ElfAddress table : mentioned_) {
      // The address of a label.
      add(table);
      read(table, 8, [&](ElfAddress entry) { return image_.pointer_at(entry).value_or(ElfAddress{}); });
      read(table, 4, [&](ElfAddress entry) { return table + number_at<std::int32_t>(entry); });
    }
    for (const RelativeTable& relative : relative_tables_) {
      if (relative.table) {
        read_from_label(*relative.table, relative.label, relative.entry_size);
        continue;
      }
      for (const ElfAddress table : mentioned_) read_from_label(table, relative.label, relative.entry_size);
    }
    return {targets_.begin(), targets_.end()};
  }

 private:
  /// arm64 code adds an entry to the address of a label.
  struct RelativeTable {
    /// None if its register is not known, as when that was spilled. It is then any address that the function mentions.
    std::optional<ElfAddress> table;
    ElfAddress label;
    std::uint32_t entry_size = 0;
  };

  template <class Number>
  [[nodiscard]] std::uint64_t number_at(ElfAddress entry) const {
    ByteReader reader(image_.elf().bytes_at(entry), std::endian::little);
    return static_cast<std::uint64_t>(std::int64_t{reader.read<Number>()});
  }

  bool add(ElfAddress address) {
    const std::optional<OperationId> id = code_.find(address);
    if (id) targets_.insert(*id);
    return id.has_value();
  }

  template <class TargetOf>
  void read(ElfAddress table, std::uint64_t entry_size, TargetOf target_of) {
    for (std::size_t index = 0; index < kMostTableEntries; ++index) {
      const ElfAddress entry = table + index * entry_size;
      if ((index != 0 && table_starts_.contains(entry)) || !add(target_of(entry))) break;
    }
  }

  /// GCC's entries are signed, and count instructions. Clang's are unsigned, and the widest count bytes.
  void read_from_label(ElfAddress table, ElfAddress label, std::uint32_t size) {
    if (size == 1) {
      read(table, 1, [&](ElfAddress entry) { return label + 4 * number_at<std::int8_t>(entry); });
      read(table, 1, [&](ElfAddress entry) { return label + 4 * number_at<std::uint8_t>(entry); });
    } else if (size == 2) {
      read(table, 2, [&](ElfAddress entry) { return label + 4 * number_at<std::int16_t>(entry); });
    } else if (size == 4) {
      read(table, 4, [&](ElfAddress entry) { return label + 4 * number_at<std::int32_t>(entry); });
      read(table, 4, [&](ElfAddress entry) { return label + number_at<std::int32_t>(entry); });
    }
  }

  /// In address order, which is enough to join the two halves of an arm64 address.
  void find_mentioned_addresses() {
    std::array<std::optional<ElfAddress>, kGeneralRegisters> held{};
    const auto address_in = [&](const Sum& sum) -> std::optional<ElfAddress> {
      const auto constant = static_cast<std::uint64_t>(sum.constant);
      if (sum.origin == Origin::image || image_.is_absolute_address(sum.constant)) return ElfAddress{constant};
      const Register base = sum.terms[0].reg;
      return base < kGeneralRegisters && held.at(base) ? std::optional(*held.at(base) + constant) : std::nullopt;
    };
    // Such a register keeps its address, since the code that changed it may be on another path.
    std::uint32_t changed_since = 0;
    RelativeTable last;
    for (const Operation& operation : code_.operations) {
      if (operation.memory && operation.memory->address) {
        const Sum& sum = *operation.memory->address;
        const std::optional<ElfAddress> table = address_in(sum);
        if (table) mentioned_.insert(*table);
        if (sum.terms[0].reg < kGeneralRegisters && sum.terms[1].reg != kNoRegister) {
          last.table = (changed_since >> sum.terms[0].reg & 1) == 0 ? table : std::nullopt;
          last.entry_size = operation.memory->size;
        }
      }
      changed_since |= operation.changed;
      for (const Assignment& assignment : operation.assignments) {
        const bool is_sum = assignment.kind <= Assignment::Kind::narrow_sum;
        const auto address =
            is_sum && assignment.value.terms[1].reg == kNoRegister ? address_in(assignment.value) : std::nullopt;
        if (!address) continue;
        held.at(assignment.target) = address;
        changed_since &= ~(1U << assignment.target);
        mentioned_.insert(*address);
        if (code_.find(*address)) last.label = *address;
      }
      if (operation.flow == Flow::jump && !operation.target && last.label != ElfAddress{}) {
        if (last.table) table_starts_.insert(*last.table);
        relative_tables_.push_back(std::exchange(last, {}));
      }
    }
  }

  const Image& image_;
  const FunctionCode& code_;
  std::set<ElfAddress> mentioned_;
  std::set<ElfAddress> table_starts_;
  std::vector<RelativeTable> relative_tables_;
  std::set<OperationId> targets_;
};

}  // namespace

std::vector<OperationId> jump_table_targets(const Image& image, const FunctionCode& code) {
  return TableReader(image, code).targets();
}

}  // namespace regprof::fields
