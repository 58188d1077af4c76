#include <algorithm>

#include "perfdata/records/counter_reads.h"
#include "perfdata/records/perf_abi.h"
#include "perfdata/records/sample_codec.h"
#include "perfdata/records/sample_layout.h"

namespace regprof {
namespace {

constexpr std::size_t padding_after(std::size_t bytes) { return (8 - bytes % 8) % 8; }

class FieldWriter {
 public:
  FieldWriter(const Event& event, std::size_t stack_room, ByteWriter& out)
      : event_(event), stack_room_(stack_room), out_(out) {}

  void word(std::uint64_t field, std::uint64_t value) {
    if (wants(field)) out_.u64(value);
  }

  void id(std::uint64_t field, std::uint64_t value) {
    if (!wants(field)) return;
    const std::vector<std::uint64_t>& ids = event_.ids;
    out_.u64(ids.empty() || (value != 0 && std::ranges::find(ids, value) != ids.end()) ? value : ids.front());
  }

  void halves(std::uint64_t field, std::uint32_t first, std::uint32_t second) {
    if (!wants(field)) return;
    out_.u32(first);
    out_.u32(second);
  }

  void half(std::uint64_t field, std::uint32_t value) { halves(field, value, 0); }

  void counters(std::uint64_t field, Words words, std::uint64_t read_format) {
    if (!wants(field)) return;
    if (CounterReads(words, read_format).fits_format()) return out_.words(words);
    out_.zeros(8 * CounterReads::word_count(read_format, 0));
  }

  void counted_words(std::uint64_t field, Words words) {
    if (!wants(field)) return;
    out_.u64(words.size());
    out_.words(words);
  }

  /// The size counts the padding, as the kernel's does.
  template <class Size>
  void sized_bytes(std::uint64_t field, Bytes bytes) {
    if (!wants(field)) return;
    const std::size_t padding = padding_after(sizeof(Size) + bytes.size());
    out_.write(static_cast<Size>(bytes.size() + padding));
    out_.bytes(bytes);
    out_.zeros(padding);
  }

  void branches(std::uint64_t field, const RawBranchStack& stack, std::uint64_t branch_type) {
    if (!wants(field)) return;
    out_.u64(stack.size());
    if ((branch_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) out_.u64(stack.hardware_index);
    out_.words(stack.entries.subspan(0, 3 * stack.size()));
    if ((branch_type & kBranchCounters) == 0) return;
    for (std::size_t i = 0; i < stack.size(); ++i) out_.u64(i < stack.counters.size() ? stack.counters[i] : 0);
  }

  void registers(std::uint64_t field, const RawRegisters& registers, std::uint64_t mask) {
    if (!wants(field)) return;
    const std::uint64_t abi = registers.abi & kKnownRegisterAbis;
    out_.u64(abi);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE) return;
    has_registers_ = true;
    for (; mask != 0; mask &= mask - 1) {
      const std::uint64_t slot = mask & ~(mask - 1);
      const auto position = static_cast<std::size_t>(std::popcount(registers.mask & (slot - 1)));
      const bool is_known = (registers.mask & slot) != 0 && position < registers.values.size();
      out_.u64(is_known ? registers.values[position] : 0);
    }
  }

  void stack(std::uint64_t field, Bytes bytes, std::uint64_t capacity) {
    if (!wants(field)) return;
    std::size_t size = std::min(std::max<std::uint64_t>(capacity, bytes.size()), stack_room_);
    size += padding_after(size);
    // Readers take an empty dump after registers for the kernel's extra-word bug (see sample_decoder.cpp), so never
    // write one.
    if (size == 0 && has_registers_ && event_.attr.sample_stack_user != 0) size = 8;
    stack_size_ = size;
    out_.u64(size);
    if (size == 0) return;
    bytes = bytes.first(std::min(bytes.size(), size));
    out_.bytes(bytes);
    out_.zeros(size - bytes.size());
    out_.u64(bytes.size());
  }

  [[nodiscard]] std::size_t stack_size() const { return stack_size_; }

 private:
  [[nodiscard]] bool wants(std::uint64_t field) const { return (event_.attr.sample_type & field) != 0; }

  const Event& event_;
  std::size_t stack_room_;
  std::size_t stack_size_ = 0;
  bool has_registers_ = false;
  ByteWriter& out_;
};

}  // namespace

std::size_t encode_sample_body(const RawSample& sample, const Event& event, std::size_t stack_room, ByteWriter& out) {
  FieldWriter writer(event, stack_room, out);
  lay_out_sample(writer, sample, event.attr);
  out.bytes(sample.tail);
  out.zeros(padding_after(sample.tail.size()));
  return writer.stack_size();
}

void encode_trailer(const RawSample& sample, const Event& event, ByteWriter& out) {
  FieldWriter writer(event, 0, out);
  lay_out_trailer(writer, sample);
}

}  // namespace regprof
