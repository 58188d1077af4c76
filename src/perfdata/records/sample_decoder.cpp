#include "perfdata/records/counter_reads.h"
#include "perfdata/records/perf_abi.h"
#include "perfdata/records/sample_codec.h"
#include "perfdata/records/sample_layout.h"

namespace regprof {
namespace {

/// After the first field that cannot be read it reads no more, since they would all be in the wrong place.
class FieldReader {
 public:
  FieldReader(ByteReader in, const perf_event_attr& attr, RawSample& sample)
      : in_(in), wanted_(attr.sample_type), asks_for_stack_(attr.sample_stack_user != 0), sample_(sample) {}

  void word(std::uint64_t field, std::uint64_t& value) {
    if (wants(field)) keep(field, value, in_.u64());
  }

  void id(std::uint64_t field, std::uint64_t& value) { word(field, value); }

  void halves(std::uint64_t field, std::uint32_t& first, std::uint32_t& second) {
    if (!wants(field)) return;
    const std::uint32_t value = in_.u32();
    if (keep(field, second, in_.u32())) first = value;
  }

  void half(std::uint64_t field, std::uint32_t& value) {
    std::uint32_t reserved = 0;
    halves(field, value, reserved);
  }

  void counters(std::uint64_t field, Words& words, std::uint64_t read_format) {
    if (!wants(field)) return;
    const std::uint64_t count = (read_format & PERF_FORMAT_GROUP) != 0 ? ByteReader(in_).u64() : 1;
    if ((read_format & ~kKnownReadFormats) != 0 || count > in_.remaining()) in_.fail();
    keep(field, words, in_.words(CounterReads::word_count(read_format, in_.ok() ? count : 0)));
  }

  void counted_words(std::uint64_t field, Words& words) {
    if (wants(field)) keep(field, words, in_.words(in_.u64()));
  }

  template <class Size>
  void sized_bytes(std::uint64_t field, Bytes& bytes) {
    if (wants(field)) keep(field, bytes, in_.bytes(in_.read<Size>()));
  }

  void branches(std::uint64_t field, RawBranchStack& stack, std::uint64_t branch_type) {
    if (!wants(field)) return;
    const std::uint64_t count = in_.u64();
    if (count > in_.remaining()) in_.fail();
    RawBranchStack read;
    if ((branch_type & PERF_SAMPLE_BRANCH_HW_INDEX) != 0) read.hardware_index = in_.u64();
    read.entries = in_.words(3 * count);
    if ((branch_type & kBranchCounters) != 0) read.counters = in_.words(count);
    keep(field, stack, read);
  }

  void registers(std::uint64_t field, RawRegisters& registers, std::uint64_t mask) {
    if (!wants(field)) return;
    RawRegisters read{.abi = in_.u64(), .mask = mask};
    if (read.abi != PERF_SAMPLE_REGS_ABI_NONE) read.values = in_.words(static_cast<unsigned>(std::popcount(mask)));
    if (read.abi == kKnownRegisterAbis) in_.fail();
    // Another bit announces a further block, such as SIMD registers, of a size that is not known.
    if (keep(field, registers, read) && (read.abi & ~kKnownRegisterAbis) != 0) in_.fail();
  }

  void stack(std::uint64_t field, Bytes& bytes, std::uint64_t& capacity) {
    if (!wants(field)) return;
    const Bytes dump = in_.bytes(in_.u64());
    const std::uint64_t used = dump.empty() ? 0 : in_.u64();
    if (used > dump.size()) in_.fail();
    if (!keep(field, capacity, dump.size())) return;
    bytes = dump.first(used);
    if (dump.empty() && has_stray_word()) in_.fail();
  }

  void finish() {
    sample_.malformed = !in_.ok();
    sample_.tail = in_.rest();
  }

 private:
  [[nodiscard]] bool wants(std::uint64_t field) const { return (wanted_ & field) != 0; }

  template <class T>
  bool keep(std::uint64_t field, T& target, const std::type_identity_t<T>& value) {
    if (!in_.ok()) return false;
    target = value;
    sample_.fields |= wanted_ & field;
    return true;
  }

  /// When a task has registers but no room for a dump, as during a 64-to-32-bit exec, the kernel writes a zero
  /// `dyn_size` that it did not count. Every later field is then one word late, and the last is cut off.
  [[nodiscard]] bool has_stray_word() const {
    const bool fields_follow = (wanted_ & kKnownSampleFields & ~sample_.fields) != 0;
    return fields_follow && asks_for_stack_ && sample_.user_regs.abi != PERF_SAMPLE_REGS_ABI_NONE &&
           ByteReader(in_).u64() == 0;
  }

  ByteReader in_;
  std::uint64_t wanted_;
  bool asks_for_stack_;
  RawSample& sample_;
};

}  // namespace

void decode_sample_body(ByteReader body, const perf_event_attr& attr, RawSample& sample) {
  FieldReader reader(body, attr, sample);
  lay_out_sample(reader, sample, attr);
  reader.finish();
}

void decode_trailer(ByteReader trailer, const perf_event_attr& attr, RawSample& sample) {
  FieldReader reader(trailer, attr, sample);
  lay_out_trailer(reader, sample);
}

}  // namespace regprof
