#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "regprof/samples.h"

namespace regprof::inline v1 {

/// An executable mapping, as a line of /proc/PID/maps gives it.
struct CodeMapping {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  /// A file, "[vdso]", or empty for anonymous memory.
  std::string path;
};

/// Those of a running process. Throws Error if they cannot be read.
[[nodiscard]] REGPROF_API std::vector<CodeMapping> code_mappings(std::uint32_t pid);

/// Some of a task's memory: a copy of it, or the memory itself.
struct MemoryView {
  /// Where the first byte is in the task.
  std::uint64_t address = 0;
  std::span<const std::byte> bytes;
};

struct UnwoundStack {
  /// Leaf first.
  std::vector<NamedFrame> frames;
  StackEnd end = StackEnd::no_user_state;
};

/// Unwinds and names stacks of any of the four ABIs in one address space. It keeps what it learns about the files, so
/// reuse it. One thread at a time may use it, and not in a signal handler.
class REGPROF_API StackUnwinder {
 public:
  explicit StackUnwinder(std::span<const CodeMapping> mappings, const LookupOptions& options = {});
  StackUnwinder(StackUnwinder&&) noexcept;
  StackUnwinder& operator=(StackUnwinder&&) noexcept;
  ~StackUnwinder();

  /// Needs the program counter and the stack pointer, and gets further with the callee-saved registers. Reads no
  /// memory but `stack`, which should run from the stack pointer upwards.
  [[nodiscard]] UnwoundStack unwind(const Registers& registers, MemoryView stack);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof::inline v1
