#include "attribute/stored.h"

#include <algorithm>

#include "abi/perf_slots.h"
#include "attribute/callchain.h"
#include "base/byte_reader.h"
#include "base/byte_writer.h"

namespace regprof {
namespace {

constexpr std::uint8_t kHasIp = 1;
constexpr std::uint8_t kHasDataAddress = 2;

// A frame's byte: three bits of `via`, three of mode, and one for a return address.
constexpr unsigned kFrameModeShift = 3;
constexpr unsigned kFrameFieldMask = 7;
constexpr unsigned kReturnAddressBit = 64;
static_assert(kViaNames.size() <= 8 && kModeNames.size() <= 8);

/// A record's size is 16 bits. This leaves room for the fields of fixed size and their counts.
constexpr std::size_t kRoomForVariableFields = 65535 - 512;

std::uint8_t abi_code(std::optional<Abi> abi) {
  return abi ? static_cast<std::uint8_t>(static_cast<int>(*abi) + 1) : 0;
}

std::optional<Abi> read_abi(ByteReader& tail) {
  const std::uint8_t code = tail.u8();
  if (code > kAbiNames.size()) tail.fail();
  return code != 0 && tail.ok() ? std::optional(static_cast<Abi>(code - 1)) : std::nullopt;
}

RawRegisters dump_of(const std::optional<RegisterSet>& registers, std::uint64_t mask, std::optional<Abi> kernel_abi,
                     std::vector<std::uint64_t>& slots) {
  if (!registers || !kernel_abi || mask == 0) return {.mask = mask};
  slots = slots_from_registers(*kernel_abi, mask, *registers);
  const bool is_64_bit = registers->info().pointer_bytes == 8;
  return {is_64_bit ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32, mask, Words(slots)};
}

/// A dump has a number in every slot, so the tail says which of them are no values. The opposite mask would be a run
/// of 0xff bytes, which looks like a kernel address to whoever searches a file for one.
void write_set(const std::optional<RegisterSet>& registers, const RawRegisters& dump, std::optional<Abi> kernel_abi,
               ByteWriter& tail) {
  if (!registers || !kernel_abi || dump.mask == 0) return tail.u8(abi_code(std::nullopt));
  tail.u8(abi_code(registers->abi()));
  const RegisterSet dumped = registers_from_slots(*kernel_abi, registers->abi(), dump.mask, dump.values);
  tail.uleb128(dumped.known() & ~registers->known());
}

std::optional<RegisterSet> read_set(const RawRegisters& dump, const Surroundings& around, ByteReader& tail) {
  const std::optional<Abi> abi = read_abi(tail);
  const std::uint64_t unknown = abi ? tail.uleb128() : 0;
  if (!abi || !around.kernel_abi) return std::nullopt;
  RegisterSet registers = registers_from_slots(*around.kernel_abi, *abi, dump.mask, dump.values);
  registers.keep_only(~unknown);
  return registers;
}

void write_frames(std::span<const Frame> frames, std::vector<std::uint64_t>& callchain, ByteWriter& tail) {
  callchain.clear();
  tail.uleb128(frames.size());
  Mode context = Mode::unknown;
  for (const Frame& frame : frames) {
    if (std::exchange(context, frame.mode) != frame.mode && context_marker(context))
      callchain.push_back(*context_marker(context));
    callchain.push_back(frame.address.value);
    tail.u8(static_cast<std::uint8_t>(static_cast<unsigned>(frame.via) |
                                      static_cast<unsigned>(frame.mode) << kFrameModeShift |
                                      (frame.is_return_address ? kReturnAddressBit : 0)));
  }
}

void read_frames(const RawSample& sample, const Surroundings& around, ByteReader& tail, std::vector<Frame>& frames) {
  frames.clear();
  const bool has_callchain = sample.has(PERF_SAMPLE_CALLCHAIN);
  std::size_t entry = 0;
  Mode context = Mode::unknown;
  for (const std::byte byte : tail.bytes(tail.uleb128())) {
    const auto bits = std::to_integer<unsigned>(byte);
    const unsigned mode_number = bits >> kFrameModeShift & kFrameFieldMask;
    const auto mode = static_cast<Mode>(mode_number);
    if (std::exchange(context, mode) != mode && context_marker(mode)) ++entry;
    if (mode_number >= kModeNames.size() || (has_callchain ? entry >= sample.callchain.size() : !frames.empty()))
      return tail.fail();
    const Address address{has_callchain ? sample.callchain[entry++] : sample.ip};
    frames.push_back(
        around.frame_at(address, mode, static_cast<Via>(bits & kFrameFieldMask), (bits & kReturnAddressBit) != 0));
  }
}

/// What the hardware adds to a sample tells of the same instruction and the same memory as the fields that were hidden.
void hide_hardware_details(const Attribution& attribution, const perf_event_attr& attr, RawSample& sample) {
  const bool is_skid = attribution.notes.has(Note::skid);
  if (sample.has(PERF_SAMPLE_ADDR) ? !attribution.data_address : is_skid) sample.physical_address = 0;
  if (!is_skid) return;
  sample.aux = {};
  // IBS puts its registers here, with the kernel's IP among them.
  if (attr.type != PERF_TYPE_TRACEPOINT) sample.raw_data = {};
}

std::size_t variable_size(const RawSample& sample) {
  std::size_t size = sample.raw_data.size() + sample.aux.size();
  for (const Words words : {sample.counter_reads, sample.branches.entries, sample.branches.counters,
                            sample.user_regs.values, sample.intr_regs.values}) {
    size += words.bytes().size();
  }
  return size;
}

}  // namespace

RawSample SampleStorer::store(const RawSample& raw, const Attribution& attribution, const Event& stored,
                              std::optional<Abi> kernel_abi) {
  const perf_event_attr& attr = stored.attr;
  RawSample sample = raw;
  sample.fields = attr.sample_type;
  sample.malformed = false;
  sample.misc = static_cast<std::uint16_t>(static_cast<unsigned>(attribution.mode) |
                                           (attribution.notes.has(Note::exact_ip) ? PERF_RECORD_MISC_EXACT_IP : 0));
  sample.ip = attribution.ip.value_or(Address{}).value;
  sample.data_address = attribution.data_address.value_or(Address{}).value;
  hide_hardware_details(attribution, attr, sample);
  sample.user_regs = dump_of(attribution.user_regs, attr.sample_regs_user, kernel_abi, user_slots_);
  // Where a skidded sample lost its interrupt set, the user set keeps the shape that other readers expect.
  const auto& intr_regs = attribution.notes.has(Note::skid) ? attribution.user_regs : attribution.intr_regs;
  sample.intr_regs = dump_of(intr_regs, attr.sample_regs_intr, kernel_abi, intr_slots_);

  const std::size_t room = kRoomForVariableFields - std::min(variable_size(sample), kRoomForVariableFields);
  const std::size_t frame_count =
      std::min(attribution.frames.size(), stored.samples(PERF_SAMPLE_CALLCHAIN) ? room / 9 : 1);

  tail_.clear();
  ByteWriter tail(tail_);
  tail.u8(static_cast<std::uint8_t>((attribution.ip ? kHasIp : 0) | (attribution.data_address ? kHasDataAddress : 0)));
  tail.u8(abi_code(attribution.abi));
  tail.u8(static_cast<std::uint8_t>(frame_count < attribution.frames.size() ? StackEnd::frame_limit
                                                                            : attribution.stack_end));
  tail.uleb128(attribution.notes.bits);
  write_set(attribution.user_regs, sample.user_regs, kernel_abi, tail);
  write_set(attribution.intr_regs, sample.intr_regs, kernel_abi, tail);
  // These are the program's data, so they are kept only where they are what was asked for.
  const std::size_t argument_count = stored.role == EventRole::call ? attribution.stack_arguments.size() : 0;
  tail.uleb128(argument_count);
  for (const std::uint64_t word : std::span(attribution.stack_arguments).first(argument_count)) tail.uleb128(word);
  write_frames(std::span(attribution.frames).first(frame_count), callchain_, tail);
  tail.pad_to(8);
  sample.callchain = Words(callchain_);
  sample.tail = tail_;

  const bool keeps_stack = stored.samples(PERF_SAMPLE_STACK_USER) && attribution.user_regs;
  const std::size_t stack_room = keeps_stack ? room - std::min(room, 8 * callchain_.size() + tail_.size()) : 0;
  sample.user_stack = raw.user_stack.first(std::min(raw.user_stack.size(), stack_room) / 8 * 8);
  sample.user_stack_capacity = sample.user_stack.size();
  return sample;
}

bool restore_attribution(const RawSample& sample, const Surroundings& around, Attribution& result) {
  ByteReader tail(sample.tail);
  const std::uint8_t flags = tail.u8();
  result.mode = sample.mode();
  result.ip = (flags & kHasIp) != 0 ? std::optional(Address{sample.ip}) : std::nullopt;
  result.data_address = (flags & kHasDataAddress) != 0 ? std::optional(Address{sample.data_address}) : std::nullopt;
  result.abi = read_abi(tail);
  const std::uint8_t stack_end = tail.u8();
  result.stack_end = static_cast<StackEnd>(stack_end);
  result.notes.bits = static_cast<std::uint16_t>(tail.uleb128() & ((1U << kNoteNames.size()) - 1));
  result.user_regs = read_set(sample.user_regs, around, tail);
  result.intr_regs = read_set(sample.intr_regs, around, tail);
  result.stack_arguments.clear();
  for (std::uint64_t count = tail.uleb128(); count > 0 && tail.ok(); --count)
    result.stack_arguments.push_back(tail.uleb128());
  read_frames(sample, around, tail, result.frames);
  return tail.ok() && stack_end < kStackEndNames.size();
}

}  // namespace regprof
