#include "attribute/stored/stored_sample.h"

#include "abi/perf_slots.h"
#include "attribute/callchain.h"
#include "attribute/stored/tail_format1.h"

namespace regprof {
namespace {

/// A record's size is 16 bits. This leaves room for the fields of fixed size and their counts.
constexpr std::size_t kRoomForVariableFields = 65535 - 512;

RawRegisters dump_of(const std::optional<RegisterSet>& registers, std::uint64_t mask, std::optional<Abi> kernel_abi,
                     std::vector<std::uint64_t>& slots) {
  if (!registers || !kernel_abi || mask == 0) return {.mask = mask};
  slots = slots_from_registers(*kernel_abi, mask, *registers);
  const bool is_64_bit = registers->info().pointer_bytes == 8;
  return {is_64_bit ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32, mask, Words(slots)};
}

void fill_callchain(std::span<const Frame> frames, std::vector<std::uint64_t>& callchain) {
  callchain.clear();
  Mode mode = Mode::unknown;
  for (const Frame& frame : frames) {
    if (frame.script != nullptr) continue;
    if (std::exchange(mode, frame.mode) != frame.mode && context_marker(mode))
      callchain.push_back(*context_marker(mode));
    callchain.push_back(frame.address.value);
  }
}

/// At most `count` frames, without the script frames at their end whose native frame would be missing.
std::span<const Frame> first_frames(std::span<const Frame> frames, std::size_t count) {
  count = std::min(count, frames.size());
  while (count > 0 && frames[count - 1].script != nullptr) --count;
  return frames.first(count);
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
  // Without a callchain, only the sample's IP can stand for a frame.
  const auto leaf = std::ranges::find(attribution.frames, nullptr, &Frame::script);
  const auto through_leaf = static_cast<std::size_t>(leaf - attribution.frames.begin()) + 1;
  const std::size_t frame_count = stored.samples(PERF_SAMPLE_CALLCHAIN) ? attribution.frames.size() : through_leaf;
  // Stack arguments are the program's data, so they are kept only where they are what was asked for.
  const TailContents contents{first_frames(attribution.frames, frame_count), stored.role == EventRole::call,
                              kernel_abi};
  store_stack(attribution, contents, room, sample);

  const bool keeps_stack = stored.samples(PERF_SAMPLE_STACK_USER) && attribution.user_regs;
  const std::size_t stack_room = keeps_stack ? room - std::min(room, 8 * callchain_.size() + sample.tail.size()) : 0;
  sample.user_stack = raw.user_stack.first(std::min(raw.user_stack.size(), stack_room) / 8 * 8);
  sample.user_stack_capacity = sample.user_stack.size();
  return sample;
}

void SampleStorer::store_stack(const Attribution& attribution, TailContents contents, std::size_t room,
                               RawSample& sample) {
  while (true) {
    fill_callchain(contents.frames, callchain_);
    sample.callchain = Words(callchain_);
    sample.tail = tail_.write(sample, attribution, contents);
    const std::size_t size = sample.callchain.bytes().size() + sample.tail.size();
    if (size <= room || contents.frames.empty()) return;
    contents.frames = first_frames(contents.frames, contents.frames.size() * room / size);
  }
}

bool SampleRestorer::restore(const RawSample& sample, std::uint32_t format, const SampleContext& context,
                             Attribution& result, TailPart part) {
  result.user_regs.reset();
  result.intr_regs.reset();
  result.frames.clear();
  result.stack_arguments.clear();
  result.probe_arguments.reset();
  result.wait_state.reset();
  result.futex.reset();
  result.call.reset();
  result.goroutine = 0;
  result.own_labels.clear();
  return format == 1 ? read_format1_tail(sample, context, result) : tail_.read(sample, context, part, result);
}

}  // namespace regprof
