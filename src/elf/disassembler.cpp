#include "elf/disassembler.h"

#include <dlfcn.h>

#include <mutex>
#include <string>

#include "base/byte_reader.h"

namespace regprof {
namespace {

struct CapstoneLibrary {
  template <class Function>
  Function* function(const char* name) const {
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
  }

  void* library = dlopen(("libcapstone.so." + std::to_string(CS_API_MAJOR)).c_str(), RTLD_LAZY | RTLD_LOCAL);
  decltype(cs_open)* open = function<decltype(cs_open)>("cs_open");
  decltype(cs_close)* close = function<decltype(cs_close)>("cs_close");
  decltype(cs_option)* option = function<decltype(cs_option)>("cs_option");
  decltype(cs_malloc)* allocate = function<decltype(cs_malloc)>("cs_malloc");
  decltype(cs_free)* free = function<decltype(cs_free)>("cs_free");
  decltype(cs_disasm_iter)* decode = function<decltype(cs_disasm_iter)>("cs_disasm_iter");
  decltype(cs_regs_access)* accesses = function<decltype(cs_regs_access)>("cs_regs_access");
  decltype(cs_reg_name)* register_name = function<decltype(cs_reg_name)>("cs_reg_name");
};

const CapstoneLibrary& capstone() {
  static const CapstoneLibrary loaded;
  return loaded;
}

}  // namespace

std::size_t x86_vector_instruction_length(Bytes code) {
  ByteReader reader(code);
  const unsigned prefix = reader.u8();
  if (prefix != 0xc5 && prefix != 0xc4 && prefix != 0x62) return 1;
  const unsigned payload = reader.u8();
  const unsigned map = prefix == 0xc5 ? 1 : payload & 7;
  reader.skip(prefix == 0xc5 ? 0 : prefix == 0xc4 ? 1 : 2);
  const unsigned opcode = reader.u8();
  const unsigned modrm = reader.u8();
  const unsigned mode = modrm >> 6;
  const unsigned base = mode != 3 && (modrm & 7) == 4 ? reader.u8() & 7U : modrm & 7;
  reader.skip(mode == 1 ? 1 : mode == 2 || (mode == 0 && base == 5) ? 4 : 0);
  const bool has_immediate =
      map == 3 || (map == 1 && ((opcode & 0xfc) == 0x70 || opcode == 0xc2 || (opcode >= 0xc4 && opcode <= 0xc6)));
  reader.skip(has_immediate ? 1 : 0);
  return reader.ok() ? reader.offset() : 1;
}

Disassembler::Disassembler(cs_arch architecture, cs_mode mode) {
  // Capstone fills some of its global tables on first use, without a lock.
  static std::mutex first_use;
  const std::scoped_lock lock(first_use);
  if (capstone().open == nullptr || capstone().open(architecture, mode, &handle_) != CS_ERR_OK) return;
  capstone().option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  instruction_ = capstone().allocate(handle_);
  if (architecture == CS_ARCH_X86) static_cast<void>(decode(bytes_of("\x01\xc0"), 0));
}

Disassembler::~Disassembler() {
  if (instruction_ != nullptr) capstone().free(instruction_, 1);
  if (handle_ != 0) capstone().close(&handle_);
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the state behind the handle.
void Disassembler::use_att_syntax() {
  if (handle_ != 0) capstone().option(handle_, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
}

const cs_insn* Disassembler::decode(Bytes image, std::uint64_t offset, std::uint64_t base) {
  if (instruction_ == nullptr || offset >= image.size()) return nullptr;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(image.data() + offset);
  std::size_t size = image.size() - offset;
  std::uint64_t address = base + offset;
  return capstone().decode(handle_, &bytes, &size, &address, instruction_) ? instruction_ : nullptr;
}

bool Disassembler::find_accesses() {
  return capstone().accesses(handle_, instruction_, read_, &read_count_, written_, &written_count_) == CS_ERR_OK;
}

std::span<const std::uint16_t> Disassembler::read_registers() {
  return find_accesses() ? std::span(read_, read_count_) : std::span<std::uint16_t>{};
}

std::span<const std::uint16_t> Disassembler::written_registers() {
  return find_accesses() ? std::span(written_, written_count_) : std::span<std::uint16_t>{};
}

std::string_view Disassembler::register_name(std::uint16_t number) const {
  const char* name = capstone().register_name(handle_, number);
  return name != nullptr ? name : "";
}

}  // namespace regprof
