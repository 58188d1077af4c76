#include "unwind/cfi/program.h"

#include <dwarf.h>

namespace regprof::unwind {
namespace {

/// One row of the table of DWARF 5, section 6.4.
struct CfiColumns {
  Rule cfa;
  /// Bit N is set if `rules[N]` counts. The other registers keep their values.
  std::uint64_t present = 0;
  std::array<Rule, kMaxRegisters> rules;
  /// The step of an earlier row that differs in its CFA at most. Null once a rule has changed.
  const Step* relative = nullptr;
};

/// Any fault fails the reader.
class FdeCompiler {
 public:
  FdeCompiler(const CfiSection& section, const Fde& fde, StepPool& pool)
      : section_(section), abi_(*section.abi), fde_(fde), pool_(pool), location_(fde.range.start) {}

  std::vector<Row> compile() && {
    constexpr std::size_t kUsualBytesPerRow = 3;
    rows_.reserve(std::min(fde_.instructions.size() / kUsualBytesPerRow, kRowsPerFde) + 2);
    bool understood = fde_.cie.return_address_column <= abi_.pc && run(fde_.cie.instructions);
    initial_ = columns_;
    understood = understood && run(fde_.instructions);
    rows_.push_back({location_, understood ? finish_row() : nullptr});
    return std::move(rows_);
  }

 private:
  bool run(Bytes instructions) {
    code_ = ByteReader(instructions, std::endian::little);
    while (!code_.at_end()) execute(code_.u8());
    return code_.ok();
  }

  void execute(std::uint8_t op) {
    const std::uint8_t embedded = op & 0x3f;
    switch (op & 0xc0) {
      case DW_CFA_advance_loc: return advance(embedded);
      case DW_CFA_offset: return set(embedded, Rule::saved(factored(code_.uleb128())));
      case DW_CFA_restore: return restore(embedded);
      default: break;
    }
    switch (op) {
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state: return;  // Every arm64 return address is stripped, signed or not.
      case DW_CFA_GNU_args_size: code_.uleb128(); return;
      case DW_CFA_set_loc: return move_to(read_encoded(code_, fde_.cie.address_encoding, section_.region, abi_));
      case DW_CFA_advance_loc1: return advance(code_.u8());
      case DW_CFA_advance_loc2: return advance(code_.u16());
      case DW_CFA_advance_loc4: return advance(code_.u32());
      case DW_CFA_remember_state:
        if (remembered_.size() == kRememberedStates) return code_.fail();
        return remembered_.push_back(columns_);
      case DW_CFA_restore_state:
        if (remembered_.empty()) return code_.fail();
        columns_ = remembered_.back();
        return remembered_.pop_back();
      case DW_CFA_def_cfa: define_cfa_register(); return define_cfa_offset(checked(code_.uleb128()));
      case DW_CFA_def_cfa_sf: define_cfa_register(); return define_cfa_offset(signed_factored());
      case DW_CFA_def_cfa_register: return define_cfa_register();
      case DW_CFA_def_cfa_offset: return define_cfa_offset(checked(code_.uleb128()));
      case DW_CFA_def_cfa_offset_sf: return define_cfa_offset(signed_factored());
      case DW_CFA_def_cfa_expression: columns_.cfa = expression_rule(Rule::Kind::expression); return;
      default: return execute_on_column(op, code_.uleb128());
    }
  }

  void execute_on_column(std::uint8_t op, std::uint64_t column) {
    using enum Rule::Kind;
    switch (op) {
      case DW_CFA_offset_extended: return set(column, Rule::saved(factored(code_.uleb128())));
      case DW_CFA_offset_extended_sf: return set(column, Rule::saved(signed_factored()));
      case DW_CFA_GNU_negative_offset_extended: return set(column, Rule::saved(-factored(code_.uleb128())));
      case DW_CFA_val_offset: return set(column, {.kind = cfa_plus, .operand = factored(code_.uleb128())});
      case DW_CFA_val_offset_sf: return set(column, {.kind = cfa_plus, .operand = signed_factored()});
      case DW_CFA_register: return set(column, register_rule(0));
      case DW_CFA_expression: return set(column, expression_rule(saved_at_expression));
      case DW_CFA_val_expression: return set(column, expression_rule(expression));
      case DW_CFA_undefined: return set(column, {});
      case DW_CFA_restore_extended: return restore(column);
      case DW_CFA_same_value:
        columns_.relative = nullptr;
        if (column <= abi_.pc) columns_.present &= ~bit_of(static_cast<Register>(column));
        return;
      default: return code_.fail();
    }
  }

  std::int32_t checked(std::uint64_t value) {
    // Assemblers write a negative offset as a large unsigned one.
    const auto offset = abi_.pointer_bytes == 8 ? static_cast<std::int64_t>(value) : static_cast<std::int32_t>(value);
    if (fits_operand(offset)) return static_cast<std::int32_t>(offset);
    code_.fail();
    return 0;
  }
  std::int32_t factored(std::uint64_t value) {
    return checked(value * static_cast<std::uint64_t>(fde_.cie.data_alignment));
  }
  std::int32_t signed_factored() { return factored(static_cast<std::uint64_t>(code_.sleb128())); }

  /// Samples do not hold the vector registers, so what is kept in one is unknown.
  Rule register_rule(std::int32_t offset) {
    const std::uint64_t source = code_.uleb128();
    return source <= abi_.pc ? Rule::register_plus(static_cast<Register>(source), offset) : Rule{.operand = offset};
  }

  Rule expression_rule(Rule::Kind kind) {
    if (code_.at_end()) {
      code_.fail();
      return {};
    }
    const std::int32_t offset = checked(static_cast<std::uint64_t>(code_.rest().data() - section_.region.bytes.data()));
    code_.skip(code_.uleb128());
    uses_expressions_ = true;
    columns_.relative = nullptr;
    return {.kind = kind, .operand = offset};
  }

  void define_cfa_register() { columns_.cfa = register_rule(last_cfa_offset()); }
  void define_cfa_offset(std::int32_t offset) {
    if (columns_.cfa.kind == Rule::Kind::expression) return code_.fail();
    columns_.cfa.operand = cfa_offset_ = offset;
  }
  /// Hand-written code returns from an expression to a register and counts on the offset that it had before.
  [[nodiscard]] std::int32_t last_cfa_offset() const {
    return columns_.cfa.kind == Rule::Kind::expression ? cfa_offset_ : columns_.cfa.operand;
  }

  void set(std::uint64_t column, Rule rule) {
    if (column > abi_.pc) return;
    const auto reg = static_cast<Register>(column);
    columns_.rules[reg] = rule;
    columns_.present |= bit_of(reg);
    columns_.relative = nullptr;
    fresh_ |= bit_of(reg);
  }

  void restore(std::uint64_t column) {
    if (column > abi_.pc) return;
    const auto reg = static_cast<Register>(column);
    columns_.rules[reg] = initial_.rules[reg];
    columns_.present = (columns_.present & ~bit_of(reg)) | (initial_.present & bit_of(reg));
    columns_.relative = nullptr;
  }

  void advance(std::uint64_t delta) { move_to(location_ + delta * fde_.cie.code_alignment); }

  void move_to(ElfAddress location) {
    if (!code_.ok() || location < location_ || rows_.size() == kRowsPerFde) return code_.fail();
    if (location != location_) rows_.push_back({location_, finish_row()});
    location_ = location;
  }

  /// A slot that is below sp in its first row is in the red zone. One that gets there later has been popped.
  void mark_red_zone() {
    const bool cfa_from_sp = columns_.cfa.kind == Rule::Kind::register_plus && columns_.cfa.source == abi_.sp;
    for (; fresh_ != 0; fresh_ &= fresh_ - 1) {
      Rule& rule = columns_.rules[static_cast<std::size_t>(std::countr_zero(fresh_))];
      if (cfa_from_sp && rule.kind == Rule::Kind::saved && columns_.cfa.operand + rule.operand < 0) {
        rule.kind = Rule::Kind::saved_in_red_zone;
      }
    }
  }

  const Step* finish_row() {
    if (columns_.relative != nullptr && fresh_ == 0) return pool_.with_cfa(*columns_.relative, columns_.cfa);
    mark_red_zone();
    const auto return_column = static_cast<Register>(fde_.cie.return_address_column);
    Step step;
    step.via = fde_.cie.is_signal_frame ? Via::signal : Via::cfi;
    step.interrupts_caller = fde_.cie.is_signal_frame;
    step.cfa = columns_.cfa;
    if (uses_expressions_) step.expressions = section_.region.bytes;
    if ((columns_.present & bit_of(return_column)) != 0) {
      step.return_address = columns_.rules[return_column];
    } else if (return_column != abi_.pc) {
      step.return_address = Rule::register_plus(return_column);
    } else {
      return nullptr;
    }

    std::uint64_t left = columns_.present & ~bit_of(return_column) & ~bit_of(abi_.pc);
    // Some linkers spell out that the caller's sp is the CFA.
    if (columns_.rules[abi_.sp] == Rule{.kind = Rule::Kind::cfa_plus}) left &= ~bit_of(abi_.sp);
    for (; left != 0; left &= left - 1) {
      const auto reg = static_cast<Register>(std::countr_zero(left));
      step.add(reg, columns_.rules[reg]);
    }
    return columns_.relative = pool_.intern(step);
  }

  const CfiSection& section_;
  const AbiInfo& abi_;
  const Fde& fde_;
  StepPool& pool_;
  ByteReader code_{{}};
  ElfAddress location_;
  CfiColumns columns_;
  CfiColumns initial_;
  std::vector<CfiColumns> remembered_;
  /// The registers that got a rule in this row.
  std::uint64_t fresh_ = 0;
  std::int32_t cfa_offset_ = 0;
  bool uses_expressions_ = false;
  std::vector<Row> rows_;
};

}  // namespace

std::vector<Row> compile_fde(const CfiSection& section, const Fde& fde, StepPool& pool) {
  return FdeCompiler(section, fde, pool).compile();
}

}  // namespace regprof::unwind
