#include "unwind/code/disassembler.h"

#include <mutex>

namespace regprof::unwind {

Disassembler::Disassembler(cs_arch architecture, cs_mode mode) {
  // Capstone fills some of its global tables on first use, without a lock.
  static std::mutex first_use;
  const std::scoped_lock lock(first_use);
  if (cs_open(architecture, mode, &handle_) != CS_ERR_OK) return;
  cs_option(handle_, CS_OPT_DETAIL, CS_OPT_ON);
  instruction_ = cs_malloc(handle_);
  if (architecture == CS_ARCH_X86) static_cast<void>(decode(bytes_of("\x01\xc0"), 0));
}

Disassembler::~Disassembler() {
  if (instruction_ != nullptr) cs_free(instruction_, 1);
  if (handle_ != 0) cs_close(&handle_);
}

const cs_insn* Disassembler::decode(Bytes image, std::uint64_t offset) {
  if (instruction_ == nullptr || offset >= image.size()) return nullptr;
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(image.data() + offset);
  std::size_t size = image.size() - offset;
  return cs_disasm_iter(handle_, &bytes, &size, &offset, instruction_) ? instruction_ : nullptr;
}

std::span<const std::uint16_t> Disassembler::written_registers() {
  cs_regs read{};
  std::uint8_t read_count = 0;
  std::uint8_t written_count = 0;
  if (cs_regs_access(handle_, instruction_, read, &read_count, written_, &written_count) != CS_ERR_OK) return {};
  return {written_, written_count};
}

}  // namespace regprof::unwind
