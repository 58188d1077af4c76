#include "analysis/annotation/disassembly.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/byte_reader.h"
#include "base/text/text.h"
#include "elf/disassembler.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "regprof/error.h"
#include "runtimes/runtime.h"
#include "symbols/demangle/demangle.h"
#include "unwind/unwind_tables.h"

namespace regprof {
namespace {

/// Nearly every ARM function begins with an unconditional instruction, and a Thumb one rarely looks like that.
ArmContent guess_arm_content(Bytes code, ElfAddress start) {
  const bool looks_like_arm = start.value % 4 == 0 && ByteReader(code, std::endian::little).u32() >> 28 == 0xe;
  return looks_like_arm ? ArmContent::arm : ArmContent::thumb;
}

std::string bytes_directive(Bytes bytes) {
  std::string text = ".byte";
  for (const std::byte byte : bytes)
    text += fmt::format("{} {:#04x}", text.size() > 5 ? "," : "", static_cast<unsigned>(byte));
  return text;
}

void add_branch(const cs_insn& decoded, Instruction& result) {
  result.is_branch =
      std::ranges::any_of(std::span(decoded.detail->groups, decoded.detail->groups_count), [](std::uint8_t group) {
        return group == CS_GRP_JUMP || group == CS_GRP_CALL || group == CS_GRP_RET || group == CS_GRP_INT ||
               group == CS_GRP_BRANCH_RELATIVE;
      });
  std::string_view operand = decoded.op_str;
  operand.remove_prefix(operand.find_last_of(" #") + 1);
  const auto target = result.is_branch && operand.starts_with("0x") ? parse_hex(operand) : std::nullopt;
  if (target) result.target = ElfAddress{*target};
}

class FunctionDecoder {
 public:
  FunctionDecoder(const Module& module, Range<ElfAddress> range, bool att_syntax)
      : module_(module),
        abi_(module.elf()->abi().value()),
        range_(range),
        code_(module.elf()->bytes_at(range.start)),
        main_(is_x86()             ? CS_ARCH_X86
              : abi_ == Abi::arm64 ? CS_ARCH_ARM64
                                   : CS_ARCH_ARM,
              abi_ == Abi::x86_64   ? CS_MODE_64
              : abi_ == Abi::x86_32 ? CS_MODE_32
                                    : CS_MODE_ARM) {
    if (!main_) throw Error("cannot load the Capstone library", "Install it: on Debian it is libcapstone4.");
    code_ = code_.first(std::min<std::uint64_t>(code_.size(), range.size()));
    if (abi_ == Abi::arm32) thumb_.emplace(CS_ARCH_ARM, CS_MODE_THUMB);
    // Capstone 4 gets the operands' accesses right only in its Intel syntax.
    if (is_x86() && att_syntax)
      att_.emplace(CS_ARCH_X86, abi_ == Abi::x86_64 ? CS_MODE_64 : CS_MODE_32).use_att_syntax();
  }

  std::vector<Instruction> decode_all(const std::set<ElfAddress>& starts) {
    std::vector<Instruction> instructions;
    for (std::size_t at = 0; at < code_.size();) {
      const auto next_start = starts.upper_bound(range_.start + at);
      const std::uint64_t end = next_start == starts.end() ? code_.size() : *next_start - range_.start;
      at += decode_one(code_.first(std::min<std::uint64_t>(end, code_.size())), at, instructions.emplace_back());
    }
    return instructions;
  }

 private:
  [[nodiscard]] bool is_x86() const { return abi_ == Abi::x86_64 || abi_ == Abi::x86_32; }

  /// Returns its length.
  std::size_t decode_one(Bytes code, std::size_t at, Instruction& result) {
    result.address = range_.start + at;
    const ArmContent content =
        !thumb_ ? ArmContent::arm
                : module_.symbols().arm_content(result.address).value_or(guess_arm_content(code_, range_.start));
    Disassembler& decoder = content == ArmContent::thumb ? *thumb_ : main_;
    const cs_insn* decoded = content == ArmContent::data ? nullptr : decoder.decode(code, at, range_.start.value);
    const Bytes rest = code.subspan(at);
    const std::size_t vector_length = abi_ == Abi::x86_64 ? x86_vector_instruction_length(rest) : 1;
    // Capstone also mistakes the length of some EVEX instructions.
    const bool is_misread =
        decoded != nullptr && rest[0] == std::byte{0x62} && vector_length > 1 && vector_length != decoded->size;
    if (decoded == nullptr || is_misread) {
      const bool is_narrow_thumb = content == ArmContent::thumb && ByteReader(rest, std::endian::little).u16() < 0xe800;
      const std::size_t length = std::min(rest.size(), is_x86() ? vector_length : is_narrow_thumb ? 2 : 4);
      result.text = bytes_directive(rest.first(length));
      return length;
    }
    add_reads(decoder, result);
    add_branch(*decoded, result);
    const cs_insn* shown = att_ ? att_->decode(code, at, range_.start.value) : nullptr;
    if (shown == nullptr) shown = decoded;
    result.text = trim(fmt::format("{:<7} {}{}", shown->mnemonic, shown->op_str, branch_target_name(result.target)));
    return decoded->size;
  }

  void add_reads(Disassembler& decoder, Instruction& result) const {
    const AbiInfo& info = abi_info(abi_);
    for (const std::uint16_t number : decoder.read_registers()) {
      const std::string_view name = decoder.register_name(number);
      auto view = find_register_view(abi_, name);
      // Only the general registers come before the program counter in an ABI's table.
      if (!view || view->reg == info.sp || view->reg >= info.pc) continue;
      // To an assembler "ax" is 16 bits, and not the whole register as it is to perf.
      if (is_x86() && name.size() == 2 && name[0] != 'r') view->bits = std::min<std::uint8_t>(view->bits, 16);
      if (std::ranges::count(result.reads, name, &NamedRegister::name) == 0)
        result.reads.push_back({std::string(name), *view, true});
    }
    for (const std::uint16_t number : decoder.written_registers()) {
      const auto written = find_register_view(abi_, decoder.register_name(number));
      for (NamedRegister& read : result.reads) read.is_preserved &= !written || written->reg != read.view.reg;
    }
  }

  /// " <name>" for a direct call or jump that leaves the function.
  [[nodiscard]] std::string branch_target_name(std::optional<ElfAddress> target) const {
    const Symbol* symbol = target && !range_.contains(*target) ? module_.symbols().find(*target) : nullptr;
    if (symbol == nullptr) return {};
    const std::uint64_t offset = *target - symbol->range.start;
    return fmt::format(" <{}{}>", demangle(symbol->name), offset == 0 ? "" : fmt::format("+{:#x}", offset));
  }

  const Module& module_;
  Abi abi_;
  Range<ElfAddress> range_;
  Bytes code_;
  Disassembler main_;
  std::optional<Disassembler> thumb_;
  std::optional<Disassembler> att_;
};

}  // namespace

std::optional<Range<ElfAddress>> function_extent(const Frame& frame) {
  const bool has_file =
      frame.module != nullptr && (frame.module->kind() == ModuleKind::file || frame.module->kind() == ModuleKind::vdso);
  const ElfFile* elf = has_file ? frame.module->elf() : nullptr;
  const auto address = elf != nullptr && elf->abi() ? elf->address_of(frame.offset) : std::nullopt;
  if (!address) return std::nullopt;
  if (const Symbol* symbol = frame.module->symbols().find(*address)) return symbol->range;
  const auto tables = unwind::UnwindTables::of(*frame.module, unwind_rules());
  return tables ? tables->function_range(*address) : std::nullopt;
}

std::vector<Instruction> disassemble(const Module& module, Range<ElfAddress> range, const std::set<ElfAddress>& starts,
                                     bool att_syntax) {
  return FunctionDecoder(module, range, att_syntax).decode_all(starts);
}

}  // namespace regprof
