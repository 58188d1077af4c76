#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "elf/symbol_table.h"
#include "model/script_place.h"
#include "runtimes/interpreters/interpreter.h"
#include "runtimes/vm/virtual_machine.h"
#include "unwind/runtime_rules.h"
#include "unwind/unwinder.h"

namespace regprof {

/// A frame of a runtime's own language, as that runtime knows it.
struct ScriptFrame {
  ScriptPlace place;
  /// An address in the stack frame of the native function that runs it. That is all that joins the two.
  /// Zero where the native stack broke off before that function.
  Address stack_address;
};

class FrameRecord;

/// What a ScriptReader has to go on.
struct ScriptContext {
  const UnwindContext& task;
  FrameOwner owner;
  /// The native frames in user code, leaf first, each with its `sp`.
  std::span<const Frame> natives;
  /// Whether they reach the root.
  bool are_natives_whole = false;
  /// Null unless the capture found the runtime's interpreter in the process.
  const FrameRecord* record = nullptr;
};

/// Reads a runtime's own frames out of samples. Each resolver has its own, so it may cache without locks.
class ScriptReader {
 public:
  virtual ~ScriptReader() = default;

  /// Appends the task's frames, innermost first. Their texts need last only until the next call. False if the task
  /// has frames that could not be read; those appended must be true ones all the same.
  [[nodiscard]] virtual bool read(const ScriptContext& context, std::vector<ScriptFrame>& frames) = 0;
};

/// What an audit can find wrong with the samples in some code.
enum class CodeFault : std::uint8_t {
  no_unwind_info,
  guessed_callers,
  no_names,
  /// These two are in JIT code, which no file holds.
  no_jit_unwind_info,
  no_jit_names,
};

struct RuntimeAdvice {
  /// Empty where the audit's general words for the fault serve.
  std::string_view summary;
  std::string_view remedy;
  bool needs_new_recording = false;
  /// The BPF capture would help. `remedy` is then for a recording that had it already.
  bool wants_bpf = false;
};

/// All that is known of one language runtime. Each function's default suits a runtime that has no such thing.
///
/// It is recognised in a file by `built`, and in a process by `runs_in`. Those and its part in unwinding are in the
/// base class. What it has the BPF capture collect is in bpf_runtimes.h.
class Runtime : public unwind::RuntimeRules {
 public:
  /// For the processes that it runs in. Null if all its frames are native ones.
  [[nodiscard]] virtual std::unique_ptr<ScriptReader> make_script_reader() const { return nullptr; }

  /// If a file holds its interpreter, how the capture is to walk that one's frames.
  [[nodiscard]] virtual std::optional<Interpreter> find_interpreter(const ElfFile& /*elf*/) const {
    return std::nullopt;
  }
  /// The one that `find_interpreter` names.
  [[nodiscard]] virtual walker_kind walker() const { return NO_WALKER; }

  /// If a file holds its virtual machine. It is asked of every file that a recorded process maps, so it must be quick.
  [[nodiscard]] virtual std::optional<VmFile> find_vm(const ElfFile& /*elf*/) const { return std::nullopt; }
  /// For the first sample of a process that has loaded that file, which may be before the VM has started. Throws Error
  /// if its frames cannot be read.
  [[nodiscard]] virtual std::unique_ptr<VirtualMachine> attach_vm(const VmProcess& /*process*/) const {
    return nullptr;
  }

  /// As its language writes a symbol that is mangled in its own way. None for any other symbol.
  [[nodiscard]] virtual std::optional<std::string> demangle(std::string_view /*symbol*/) const { return std::nullopt; }

  // For the files that it built.

  /// The functions of a stripped file.
  [[nodiscard]] virtual std::vector<Symbol> symbols(const ElfFile& /*elf*/) const { return {}; }
  /// Whether symbols are shown as they are, neither demangled nor rid of a clone's suffix.
  [[nodiscard]] virtual bool has_plain_symbols() const { return false; }
  /// False for the C functions that are linked beside its own.
  [[nodiscard]] virtual bool compiled(const Symbol& /*function*/) const { return true; }
  /// If its functions do not take their arguments as C's do, why `argN` is not known in them and what to name instead.
  [[nodiscard]] virtual std::optional<RuntimeAdvice> explain_arguments(Abi /*abi*/) const { return std::nullopt; }
  /// Why one of its functions jumps back to its first instruction, if not for a loop. It follows the function's name.
  [[nodiscard]] virtual std::optional<std::string_view> explain_restarts() const { return std::nullopt; }

  // For audits, which have names but may lack the files.

  /// Whether a file's path, or the name of a function in it, shows that it holds the runtime's code.
  [[nodiscard]] virtual bool marks_module(std::string_view /*path*/, std::string_view /*function*/) const {
    return false;
  }
  /// For a file that it marks, or for JIT code in a profile that has such a file.
  [[nodiscard]] virtual std::optional<RuntimeAdvice> advise(CodeFault /*fault*/) const { return std::nullopt; }
  /// If `function` stands for the frames that it could not name, why that is.
  [[nodiscard]] virtual std::optional<RuntimeAdvice> explain_stand_in(std::string_view /*function*/) const {
    return std::nullopt;
  }
  /// If its VM gives samples the label kApproximateLines, why.
  [[nodiscard]] virtual std::optional<RuntimeAdvice> explain_approximate_lines() const { return std::nullopt; }
  /// If `function` moves to another stack, why a stack that is cut off there is so.
  [[nodiscard]] virtual std::optional<RuntimeAdvice> explain_truncation(std::string_view /*function*/) const {
    return std::nullopt;
  }
};

using RuntimeList = std::span<const Runtime* const>;

/// Every runtime that regprof knows. Where two could answer, the first does.
[[nodiscard]] RuntimeList all_runtimes();
/// The runtime whose compiler made a file. Null for most files, and for a null `elf`.
[[nodiscard]] const Runtime* runtime_that_built(const ElfFile* elf);
/// The same, but null for one of the file's C functions.
[[nodiscard]] const Runtime* runtime_that_compiled(const ElfFile* elf, const Symbol& function);

/// Whether the path of one of the mapped files has `part` in it, as most runtimes are recognised.
[[nodiscard]] bool maps_path_with(const AddressSpace& space, std::string_view part);

/// As the unwinder takes them.
[[nodiscard]] inline std::vector<const unwind::RuntimeRules*> unwind_rules(RuntimeList runtimes = all_runtimes()) {
  return {runtimes.begin(), runtimes.end()};
}

}  // namespace regprof
