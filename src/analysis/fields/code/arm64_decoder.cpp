// Decodes by the encoding classes of Arm's reference manual. Capstone 4 does not know the atomic instructions, which
// are the ones that matter most to false sharing, and it gives no operand's size.

#include <bit>

#include "analysis/fields/code/decoders.h"

namespace regprof::fields {
namespace {

class Arm64Decoder {
 public:
  Arm64Decoder(std::uint32_t word, Operation& result) : word_(word), result_(result) {}

  void decode() {
    if (bits(26, 3) == 0b100) return decode_immediate();
    if (bits(26, 3) == 0b101) return decode_branch();
    if (is(0x0a000000, 0x08000000)) return decode_memory();
    if (bits(25, 3) == 0b101) return decode_registers();
    if (bits(25, 3) == 0b111) {
      // Of the vector and floating-point instructions, only conversions and moves write a general register.
      const bool converts = is(0x5f20fc00, 0x1e200000) || is(0x5f200000, 0x1e000000);
      const bool writes_vector = bits(17, 2) == 0b01 || bits(16, 3) == 0b111;
      if ((converts && !writes_vector) || is(0xbfe0ec00, 0x0e002c00)) result_.clobber(or_zero(0));
      return;
    }
    // SVE, whose accesses have no fixed size, or what is newer still.
    if (word_ >> 16 == 0) result_.flow = Flow::stop;
    result_.clobber(or_sp(0));
    if (bit(31)) result_.memory.emplace();
  }

 private:
  using enum Assignment::Kind;

  [[nodiscard]] bool is(std::uint32_t mask, std::uint32_t value) const { return (word_ & mask) == value; }
  [[nodiscard]] bool bit(int position) const { return bits(position, 1) != 0; }
  [[nodiscard]] std::uint32_t bits(int low, int count) const { return word_ >> low & ((1U << count) - 1); }
  [[nodiscard]] std::int64_t signed_bits(int low, int count) const {
    return static_cast<std::int32_t>(word_ << (32 - low - count)) >> (32 - count);
  }
  /// Register 31 is the stack pointer in some operands, and zero in the others.
  [[nodiscard]] Register or_sp(int low) const { return static_cast<Register>(bits(low, 5)); }
  [[nodiscard]] Register or_zero(int low) const { return or_sp(low) == 31 ? kNoRegister : or_sp(low); }
  [[nodiscard]] Sum from_pc(std::int64_t distance) const {
    return {.constant = wrapping_sum(static_cast<std::int64_t>(result_.address.value), distance),
            .origin = Origin::image};
  }
  void set(Register target, const Sum& value) { result_.assign(target, bit(31) ? sum : narrow_sum, value); }

  /// The constant of a logical instruction: a rotated run of ones, repeated.
  [[nodiscard]] std::int64_t bitmask() const {
    const unsigned size = std::bit_floor(bits(22, 1) << 6 | (~bits(10, 6) & 0x3f));
    if (size < 2) return 0;
    std::uint64_t value = 0;
    for (unsigned position = 0; position < (bit(31) ? 64U : 32U); ++position) {
      if ((position + bits(16, 6)) % size <= bits(10, 6) % size) value |= std::uint64_t{1} << position;
    }
    return static_cast<std::int64_t>(value);
  }

  void decode_immediate() {
    if (bits(24, 2) == 0) {
      const std::int64_t distance = signed_bits(5, 19) * 4 + bits(29, 2);
      const auto in_page = static_cast<std::int64_t>(result_.address.value & 0xfff);
      result_.assign(or_zero(0), sum, from_pc(bit(31) ? distance * 4096 - in_page : distance));
    } else if (bits(23, 3) == 0b010) {
      const std::int64_t amount = std::int64_t{bits(10, 12)} << (bit(22) ? 12 : 0);
      set(bit(29) ? or_zero(0) : or_sp(0), Sum::of(or_sp(5), bit(30) ? -amount : amount));
    } else if (bits(23, 3) == 0b100) {
      const Register target = bits(29, 2) == 3 ? or_zero(0) : or_sp(0);
      if (bits(29, 2) == 1 && or_zero(5) == kNoRegister) return set(target, {.constant = bitmask()});
      if (bits(29, 2) == 1 || bits(29, 2) == 2) return result_.clobber(target);
      result_.assign(target, masked, Sum::of(or_zero(5), bitmask()));
    } else if (bits(23, 3) == 0b101) {
      const unsigned shift = 16 * bits(21, 2);
      const auto value = static_cast<std::int64_t>(std::uint64_t{bits(5, 16)} << shift);
      if (bits(29, 2) != 3) return set(or_zero(0), {.constant = bit(30) ? value : ~value});
      result_.assign(or_zero(0), inserted, {{Term{or_zero(0), std::int64_t{1} << shift}, Term{}}, value});
    } else if (bits(23, 3) == 0b110 && !bit(29)) {
      decode_bitfield_move();
    } else {
      result_.clobber(or_zero(0));
    }
  }

  /// lsl, sbfiz, ubfiz and sxtw are all of this class.
  void decode_bitfield_move() {
    const unsigned width = bit(31) ? 64 : 32;
    const unsigned rotation = bits(16, 6);
    const unsigned top = bits(10, 6);
    const unsigned shift = rotation == 0 ? 0 : width - rotation;
    if ((rotation != 0 && top >= rotation) || shift > 31) return result_.clobber(or_zero(0));
    const bool keeps_number = top >= 31 || top + 1 == rotation;
    set(or_zero(0), {{Term{keeps_number ? or_zero(5) : kAnyNumber, std::int64_t{1} << shift, true}, Term{}}});
  }

  void decode_branch() {
    const auto lead_to = [&](Flow flow, std::int64_t words) {
      result_.flow = flow;
      result_.target = result_.address + static_cast<std::uint64_t>(words * 4);
    };
    const AbiInfo& abi = abi_info(Abi::arm64);
    if (is(0x7c000000, 0x14000000)) {
      lead_to(Flow::jump, signed_bits(0, 26));
      if (bit(31)) result_.call(abi);
    } else if (is(0x7e000000, 0x34000000) || is(0xff000000, 0x54000000)) {
      lead_to(Flow::branch, signed_bits(5, 19));
    } else if (is(0x7e000000, 0x36000000)) {
      lead_to(Flow::branch, signed_bits(5, 14));
    } else if (is(0xfe000000, 0xd6000000)) {
      result_.flow = bits(21, 3) == 0 ? Flow::jump : Flow::stop;
      if (bits(21, 3) == 1) result_.call(abi);
    } else if (is(0xff000000, 0xd4000000)) {
      result_.flow = Flow::stop;
      if (bits(21, 3) == 0) result_.call(abi);
    } else if (is(0xffffffe0, 0xd53bd040)) {  // mrs tpidr_el0
      result_.assign(or_zero(0), sum, {.origin = Origin::thread});
    } else if (bit(21)) {
      result_.clobber(or_zero(0));
    }
    result_.is_padding = word_ == 0xd503201f;
  }

  /// The last operand of an addition or an address, which is extended and then shifted.
  [[nodiscard]] Term extended(unsigned shift, std::int64_t sign = 1) const {
    const unsigned size = bits(13, 2);
    return {size >= 2 ? or_zero(16) : kAnyNumber, sign * (std::int64_t{1} << shift), size != 3};
  }

  void decode_registers() {
    const std::int64_t sign = bit(30) ? -1 : 1;
    const bool shifts_left = bits(22, 2) == 0 && bits(10, 6) < 32;
    if (is(0x7fe0ffe0, 0x2a0003e0)) {  // mov
      set(or_zero(0), Sum::of(or_zero(16)));
    } else if (is(0x1f200000, 0x0b000000)) {
      const Term last = shifts_left ? Term{or_zero(16), sign * (std::int64_t{1} << bits(10, 6))} : Term{kAnyNumber};
      set(or_zero(0), {{Term{or_zero(5)}, last}});
    } else if (is(0x1f200000, 0x0b200000)) {
      set(bit(29) ? or_zero(0) : or_sp(0), {{Term{or_sp(5)}, extended(bits(10, 3), sign)}});
    } else if (is(0x7f400000, 0x1b000000)) {  // madd, smaddl, umaddl and their subtracting forms
      set(or_zero(0), {{Term{or_zero(10)}, Term{or_zero(5), bit(15) ? -1 : 1, true, or_zero(16)}}});
    } else if (is(0xffe00c00, 0x9a800000)) {  // csel
      result_.assign(or_zero(0), either, {{Term{or_zero(5)}, Term{or_zero(16)}}});
    } else if (!is(0x1fe00000, 0x1a400000)) {  // ccmp has flags where the others have their target.
      result_.clobber(or_zero(0));
    }
  }

  /// An access of `size` bytes for each of `registers`, which are kNoRegister for vectors.
  void transfer(const Sum& address, std::uint32_t size, bool loads, std::initializer_list<Register> registers) {
    MemoryOperand& memory = result_.memory.emplace(MemoryOperand{address, 0, !loads});
    for (const Register reg : registers) {
      Sum own = address;
      own.constant = wrapping_sum(own.constant, memory.size);
      if (loads) result_.clobber(reg);
      if (loads && size == 8) result_.assign(reg, load, own);
      if (!loads && size == 8) memory.stored.at(memory.size / 8) = reg;
      memory.size += size;
    }
  }

  [[nodiscard]] Register general(int low) const { return bit(26) ? kNoRegister : or_zero(low); }

  void decode_memory() {
    const Register base = or_sp(5);
    if (is(0x3b000000, 0x18000000)) {  // A literal.
      const bool is_prefetch = !bit(26) && bits(30, 2) == 3;
      transfer(from_pc(signed_bits(5, 19) * 4), 4U << (bit(26) ? bits(30, 2) : bits(30, 1)), true,
               {is_prefetch ? kNoRegister : general(0)});
    } else if (is(0x38000000, 0x28000000)) {  // A pair.
      const std::uint32_t size = 4U << (bit(26) ? bits(30, 2) : bits(31, 1));
      const std::int64_t offset = signed_bits(15, 7) * size;
      transfer(Sum::of(base, bits(23, 2) == 1 ? 0 : offset), size, bit(22), {general(0), general(10)});
      if (bit(23)) result_.assign(base, sum, Sum::of(base, offset));
    } else if (is(0x38000000, 0x38000000)) {
      decode_single();
    } else if (is(0x3f000000, 0x08000000)) {
      decode_exclusive();
    } else if (is(0xbe000000, 0x0c000000)) {
      decode_vector_structures();
    } else {
      result_.memory.emplace();
      for (const int low : {0, 5, 16}) result_.clobber(or_zero(low));
    }
  }

  void decode_single() {
    const Register base = or_sp(5);
    const unsigned scale = bit(26) && bit(23) ? 4 : bits(30, 2);
    const bool is_prefetch = !bit(26) && bits(30, 2) == 3 && bits(22, 2) == 2;
    const bool loads = bit(26) ? bit(22) : bits(22, 2) != 0;
    const auto access = [&](const Sum& address) {
      transfer(address, is_prefetch ? 1 : 1U << scale, loads, {is_prefetch ? kNoRegister : general(0)});
    };
    if (bit(24)) return access(Sum::of(base, std::int64_t{bits(10, 12)} << scale));
    if (!bit(21)) {
      const std::int64_t offset = signed_bits(12, 9);
      access(Sum::of(base, bits(10, 2) == 1 ? 0 : offset));
      if (bit(10)) result_.assign(base, sum, Sum::of(base, offset));
    } else if (bits(10, 2) == 2) {
      access({{Term{base}, extended(bit(12) ? scale : 0)}});
    } else if (bits(10, 2) == 0) {  // ldadd, swp and their kin, and ldapr
      transfer(Sum::of(base), 1U << bits(30, 2), true, {or_zero(0)});
      result_.memory->writes = bits(12, 4) != 0b1100;
    } else {  // A load that authenticates its pointer.
      result_.memory.emplace();
      result_.clobber(or_zero(0));
      result_.clobber(base);
    }
  }

  /// ldxr, stxr, ldar, stlr, cas and their forms for pairs.
  void decode_exclusive() {
    const Sum address = Sum::of(or_sp(5));
    const bool is_pair = bit(21) && !bit(23);
    const bool compares = bit(21) && (bit(23) || !bit(31));
    if (!bit(21)) {
      transfer(address, 1U << bits(30, 2), bit(22), {or_zero(0)});
    } else {
      result_.memory = {address, is_pair ? 8U << bits(30, 1) : 1U << bits(30, 2), compares || !bit(22)};
    }
    if (compares || (!bit(22) && !bit(23))) result_.clobber(or_zero(16));
    if (compares && is_pair) result_.clobber(or_sp(16) | 1);
    if (is_pair && !compares && bit(22)) {
      for (const int low : {0, 10}) result_.clobber(or_zero(low));
    }
  }

  /// ld1 to ld4, and st1 to st4.
  void decode_vector_structures() {
    constexpr std::array<std::uint32_t, 16> kRegistersByOpcode{4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2};
    const Register base = or_sp(5);
    std::uint32_t size = kRegistersByOpcode.at(bits(12, 4)) * (bit(30) ? 16 : 8);
    if (bit(24)) {
      const unsigned scale = bits(14, 2) == 3 ? bits(10, 2) : bits(14, 2) + (bits(14, 2) == 2 ? bits(10, 1) : 0);
      size = (2 * bits(13, 1) + bits(21, 1) + 1) << scale;
    }
    result_.memory = {Sum::of(base), size, !bit(22)};
    if (!bit(23)) return;
    result_.assign(base, sum, or_sp(16) == 31 ? Sum::of(base, size) : Sum{{Term{base}, Term{or_sp(16)}}});
  }

  std::uint32_t word_;
  Operation& result_;
};

}  // namespace

void decode_arm64(Bytes code, ElfAddress start, std::vector<Operation>& operations) {
  for (std::size_t at = 0; at + 4 <= code.size(); at += 4) {
    Operation& operation = operations.emplace_back(Operation{.address = start + at, .size = 4});
    Arm64Decoder(regprof::load<std::uint32_t>(code.data() + at, std::endian::little), operation).decode();
  }
}

}  // namespace regprof::fields
