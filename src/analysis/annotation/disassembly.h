#pragma once

#include <set>
#include <string>
#include <vector>

#include "abi/register_view.h"
#include "base/address.h"
#include "model/frame.h"
#include "model/module.h"

namespace regprof {

struct NamedRegister {
  std::string name;
  RegisterView view;
  /// The instruction does not write the register.
  bool is_preserved = false;
};

struct Instruction {
  ElfAddress address;
  std::string text;
  /// The general registers that it reads, as it names them.
  std::vector<NamedRegister> reads;
  /// A jump, a call, a return or a system call, and where it leads if the instruction says so.
  bool is_branch = false;
  std::optional<ElfAddress> target;
};

/// Of the function that holds a frame. None if the file is not at hand, or if nothing says where the function ends.
[[nodiscard]] std::optional<Range<ElfAddress>> function_extent(const Frame& frame);

/// The instructions in `range` of a module that has its file. Bytes that Capstone does not know are shown as bytes.
/// `starts` are addresses at which an instruction is known to begin, and no other is decoded across one of them.
[[nodiscard]] std::vector<Instruction> disassemble(const Module& module, Range<ElfAddress> range,
                                                   const std::set<ElfAddress>& starts, bool att_syntax);

}  // namespace regprof
