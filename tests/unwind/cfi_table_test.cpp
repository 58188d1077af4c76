#include "unwind/cfi/cfi_table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>

#include <cstdlib>

#include "support/machine.h"
#include "support/subprocess.h"

namespace regprof::unwind {
namespace {

/// libdw's reading of a file's .eh_frame.
class LibdwRows {
 public:
  explicit LibdwRows(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    elf_version(EV_CURRENT);
    elf_ = elf_begin(file_.get(), ELF_C_READ_MMAP, nullptr);
    cfi_ = dwarf_getcfi_elf(elf_);
  }
  LibdwRows(const LibdwRows&) = delete;
  LibdwRows& operator=(const LibdwRows&) = delete;
  ~LibdwRows() {
    dwarf_cfi_end(cfi_);
    elf_end(elf_);
  }

  using Row = std::unique_ptr<Dwarf_Frame, decltype(&std::free)>;
  Row at(ElfAddress address) {
    Dwarf_Frame* row = nullptr;
    dwarf_cfi_addrframe(cfi_, address.value, &row);
    return {row, &std::free};
  }

 private:
  FileDescriptor file_;
  Elf* elf_;
  Dwarf_CFI* cfi_;
};

std::uint8_t first_operation(const Step& step, const Rule& rule) {
  return std::to_integer<std::uint8_t>(step.expressions[static_cast<std::size_t>(rule.operand) + 1]);
}

bool has_same_cfa(const Step& step, Dwarf_Frame* row) {
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_cfa(row, &ops, &count) != 0 || count == 0) return false;
  if (step.cfa.kind == Rule::Kind::expression) return ops[0].atom == first_operation(step, step.cfa);
  return count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number == step.cfa.source &&
         static_cast<std::int32_t>(ops[0].number2) == step.cfa.operand;
}

/// A null `rule` keeps the register's value. libdw calls that undefined if the ABI lets a call change the register.
bool has_same_rule(const Step& step, const Rule* rule, Dwarf_Frame* row, int column) {
  std::array<Dwarf_Op, 3> storage{};
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  if (dwarf_frame_register(row, column, storage.data(), &ops, &count) != 0) return false;
  if (rule == nullptr || rule->kind == Rule::Kind::undefined) return count == 0;
  if (rule->kind == Rule::Kind::register_plus && rule->source == column && count == 0) return true;
  if (count == 0) return false;
  const bool is_value = ops[count - 1].atom == DW_OP_stack_value;
  const std::int64_t offset =
      count > 1 && ops[1].atom == DW_OP_plus_uconst ? static_cast<std::int64_t>(ops[1].number) : 0;
  switch (rule->kind) {
    case Rule::Kind::register_plus: return ops[0].atom == DW_OP_regx && ops[0].number == rule->source;
    case Rule::Kind::saved_at_expression:
    case Rule::Kind::expression:
      return is_value == (rule->kind == Rule::Kind::expression) && ops[1].atom == first_operation(step, *rule);
    default:
      return is_value == (rule->kind == Rule::Kind::cfa_plus) && ops[0].atom == DW_OP_call_frame_cfa &&
             offset == rule->operand;
  }
}

bool is_same_row(const AbiInfo& abi, const Step& step, Dwarf_Frame* row) {
  bool is_signal = false;
  const int return_column = dwarf_frame_info(row, nullptr, nullptr, &is_signal);
  bool same = is_signal == step.interrupts_caller && has_same_cfa(step, row) &&
              has_same_rule(step, &step.return_address, row, return_column);
  for (Register reg = 0; reg < abi.pc && same; ++reg) {
    const Rule* rule = step.rule_for(reg);
    if (reg != return_column && (reg != abi.sp || rule != nullptr)) same = has_same_rule(step, rule, row, reg);
  }
  return same;
}

std::string library_path(const test::Arguments& compiler, const std::string& name) {
  test::Arguments command = compiler;
  command.push_back("-print-file-name=" + name);
  const std::string line = test::output_of(command);
  return line.substr(0, line.find('\n'));
}

void expect_rows_equal_libdws(const std::string& path) {
  const std::unique_ptr<ElfFile> elf = ElfFile::open(path);
  ASSERT_TRUE(elf) << path;
  const AbiInfo& abi = abi_info(*elf->abi());
  std::optional<CfiTable> table = CfiTable::eh_frame(*elf, abi);
  ASSERT_TRUE(table);
  LibdwRows libdw(path);
  StepPool pool;
  std::size_t rows = 0;
  for (const FdeLocation& fde : list_fdes({*elf->section(".eh_frame"), CfiFormat::eh_frame, &abi})) {
    const std::optional<Range<ElfAddress>> function = table->function_range(fde.start);
    ASSERT_TRUE(function) << std::hex << fde.start.value;
    for (ElfAddress address = function->start; address < function->end; ++rows) {
      const LibdwRows::Row row = libdw.at(address);
      const std::optional<CfiTable::Match> first = table->find(address, pool);
      ASSERT_TRUE(row && first) << std::hex << address.value;
      ASSERT_TRUE(is_same_row(abi, *first->step, row.get())) << std::hex << address.value;
      Dwarf_Addr end = 0;
      dwarf_frame_info(row.get(), nullptr, &end, nullptr);
      address = std::min(ElfAddress{end}, function->end);
      ASSERT_EQ(table->find(address - 1, pool)->step, first->step) << std::hex << address.value;
    }
  }
  EXPECT_GT(rows, 10000U);
}

TEST(CfiTable, RowsOfLibcEqualLibdws) { expect_rows_equal_libdws(library_path({"gcc"}, "libc.so.6")); }

TEST(CfiTable, RowsOfLibstdcxxEqualLibdws) { expect_rows_equal_libdws(library_path({"gcc"}, "libstdc++.so.6")); }

TEST(CfiTable, RowsOfI386LibcEqualLibdws) {
  REQUIRE_X86_MACHINE();
  expect_rows_equal_libdws(library_path({"gcc", "-m32"}, "libc.so.6"));
}

TEST(CfiTable, RowsOfArm64LibcEqualLibdws) {
  REQUIRE_PROGRAM("aarch64-linux-gnu-gcc");
  expect_rows_equal_libdws(library_path({"aarch64-linux-gnu-gcc"}, "libc.so.6"));
}

}  // namespace
}  // namespace regprof::unwind
