#pragma once

#include <string>
#include <vector>

#include "base/byte_writer.h"
#include "regprof/terms.h"

namespace regprof::doctor {

/// The few instructions that test programs need. Registers go by their numbers in the instruction set, and nothing here
/// uses the tables of abi/, which the test programs are to test.
class Assembler {
 public:
  /// `origin` is the address of the first byte of `code`.
  Assembler(Abi abi, ByteBuffer& code, std::uint64_t origin)
      : abi_(abi), out_(code, std::endian::little), origin_(origin) {}

  /// The general registers' names, by number.
  [[nodiscard]] std::vector<std::string> register_names() const;
  [[nodiscard]] std::uint64_t here() const { return origin_ + out_.offset(); }

  /// arm64's sp is set by way of x0.
  void set(unsigned reg, std::uint64_t value);
  /// Always one instruction, of one size.
  void set_small(unsigned reg, std::uint16_t value);
  void nop();
  void jump(std::uint64_t target);
  void call_getppid();

 private:
  [[nodiscard]] bool is_x86() const { return abi_ == Abi::x86_64 || abi_ == Abi::x86_32; }

  Abi abi_;
  ByteWriter out_;
  std::uint64_t origin_;
};

}  // namespace regprof::doctor
