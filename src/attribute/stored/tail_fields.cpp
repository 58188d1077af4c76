#include "attribute/stored/tail_fields.h"

#include "abi/perf_slots.h"

namespace regprof {
namespace {

constexpr std::uint8_t kHasIp = 1;
constexpr std::uint8_t kHasDataAddress = 2;

std::uint8_t abi_code(std::optional<Abi> abi) {
  return abi ? static_cast<std::uint8_t>(static_cast<int>(*abi) + 1) : 0;
}

std::optional<Abi> read_abi(ByteReader& in) {
  const std::uint8_t code = in.u8();
  if (code > kAbiNames.size()) in.fail();
  return code != 0 && in.ok() ? std::optional(static_cast<Abi>(code - 1)) : std::nullopt;
}

}  // namespace

void write_verdict(const Attribution& attribution, StackEnd end, ByteWriter& out) {
  out.u8(static_cast<std::uint8_t>((attribution.ip ? kHasIp : 0) | (attribution.data_address ? kHasDataAddress : 0)));
  out.u8(abi_code(attribution.abi));
  out.u8(static_cast<std::uint8_t>(end));
  out.uleb128(attribution.notes.bits);
}

void read_verdict(const RawSample& sample, ByteReader& in, Attribution& result) {
  const std::uint8_t flags = in.u8();
  result.mode = sample.mode();
  result.ip = (flags & kHasIp) != 0 ? std::optional(Address{sample.ip}) : std::nullopt;
  result.data_address = (flags & kHasDataAddress) != 0 ? std::optional(Address{sample.data_address}) : std::nullopt;
  result.abi = read_abi(in);
  const std::uint8_t stack_end = in.u8();
  if (stack_end >= kStackEndNames.size()) in.fail();
  result.stack_end = static_cast<StackEnd>(stack_end);
  result.notes.bits = static_cast<std::uint16_t>(in.uleb128() & ((1U << kNoteNames.size()) - 1));
}

// The mask is of the slots without a value. The opposite one would be a run of 0xff bytes, which looks like a kernel
// address to whoever searches a file for one.
void write_register_set(const std::optional<RegisterSet>& registers, const RawRegisters& dump,
                        std::optional<Abi> kernel_abi, ByteWriter& out) {
  if (!registers || !kernel_abi || dump.mask == 0) return out.u8(abi_code(std::nullopt));
  out.u8(abi_code(registers->abi()));
  const RegisterSet dumped = registers_from_slots(*kernel_abi, registers->abi(), dump.mask, dump.values);
  out.uleb128(dumped.known() & ~registers->known());
}

std::optional<RegisterSet> read_register_set(const RawRegisters& dump, const SampleContext& context, ByteReader& in) {
  const std::optional<Abi> abi = read_abi(in);
  const std::uint64_t unknown = abi ? in.uleb128() : 0;
  if (!abi || !context.kernel_abi) return std::nullopt;
  RegisterSet registers = registers_from_slots(*context.kernel_abi, *abi, dump.mask, dump.values);
  registers.keep_only(~unknown);
  return registers;
}

void write_words(std::span<const std::uint64_t> words, ByteWriter& out) {
  out.uleb128(words.size());
  for (const std::uint64_t word : words) out.uleb128(word);
}

void read_words(ByteReader& in, std::vector<std::uint64_t>& words) {
  for (std::uint64_t count = in.uleb128(); count > 0 && in.ok(); --count) words.push_back(in.uleb128());
}

}  // namespace regprof
