#pragma once

// The layout of these structs is part of the ABI, and never changes. Newer facts are in regprof/details.h.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "regprof/registers.h"
#include "regprof/terms.h"

namespace regprof::inline v1 {

/// One call on a stack. Its texts last as long as the object that gave it, and are empty where nothing is known.
struct NamedFrame {
  /// The linear run-time address: a PC, or a return address that has not been moved back into the call.
  std::uint64_t address = 0;
  /// Demangled.
  std::string_view function;
  std::string_view module;
  /// Of `address` in the module's file.
  std::optional<std::uint64_t> module_offset;
  std::string_view file;
  std::uint32_t line = 0;
  Mode mode = Mode::user;
  Via via = Via::sample;
  /// The compiler put this call inside the next frame's function.
  bool inlined = false;
};

/// A sample after regprof's rules: who ran, its registers and its stack, named as in `regprof script --format jsonl`.
/// Branch records, counter reads, data addresses and tracepoint fields are not here.
struct CorrectedSample {
  std::string_view event;
  std::optional<std::uint32_t> pid;
  std::optional<std::uint32_t> tid;
  std::optional<std::uint32_t> cpu;
  std::optional<std::uint64_t> time_ns;
  std::string_view comm;
  /// In the event's unit.
  std::uint64_t period = 0;
  std::optional<std::uint64_t> ip;
  Mode mode = Mode::unknown;
  std::optional<Abi> abi;
  /// The task's state when it last left user mode.
  std::optional<Registers> user_regs;
  /// The state at the interrupt, kernel or user.
  std::optional<Registers> intr_regs;
  Notes notes;
  StackEnd stack_end = StackEnd::not_sampled;
  /// Leaf first.
  std::vector<NamedFrame> frames;
};

/// How addresses get their names.
struct LookupOptions {
  /// Look for the mapped files under this folder.
  std::string sysroot;
  /// Read DWARF, for inlined calls, files and lines.
  bool debug_info = true;
  /// Gets each warning once, such as that of a file whose build id differs. It may be called on any thread.
  std::function<void(std::string_view)> on_warning;
  /// For code from another machine: the paths of an image of its vDSO, of a copy of its /proc/kallsyms, and of its
  /// kernel's ELF file.
  std::string vdso;
  std::string kallsyms;
  std::string vmlinux;
};

}  // namespace regprof::inline v1
