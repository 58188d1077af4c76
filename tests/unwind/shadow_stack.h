#pragma once

// The oracle: single-steps a program, notes every call and return, and compares the unwinder's answer with that.

#include <set>
#include <string>

#include "unwind/tracee.h"

namespace regprof::test {

/// Counts of instructions.
struct Verdict {
  /// The true stack, ending `root`.
  std::size_t whole = 0;
  /// The top of the true stack, and a reason.
  std::size_t cut_short = 0;
  /// A frame that was not there, or a root that was none.
  std::size_t wrong = 0;
  /// Of the whole ones, those with a guess in them.
  std::size_t guessed = 0;
  std::size_t through_signals = 0;
  /// The functions that instructions were checked in.
  std::set<std::string> functions;
  /// The first few stacks that were not whole.
  std::string failures;
};

enum class StartAt : std::uint8_t { first_instruction, program_entry };

Verdict check_every_instruction(Tracee& tracee, const std::string& program, StartAt start);

/// For a program that switches stacks or makes code. The unwinder gets what the BPF capture would copy.
struct RuntimeCheck {
  /// Steps through one call of this function, and takes the stack at its entry as it is unwound. Else through it all.
  std::string function;
  /// Checks only the instructions in code that the program made, and in what that calls.
  bool only_below_jit_code = false;
};
Verdict check_every_instruction(Tracee& tracee, const std::string& program, const RuntimeCheck& check);

}  // namespace regprof::test
