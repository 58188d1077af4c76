#pragma once

// A virtual machine such as HotSpot or V8 keeps its frames on the native stack, so a sample's copy has them as they
// were. What they mean is in the VM's own tables, which the recorder reads from the running process a few milliseconds
// later. By then the VM may have moved or freed what a frame points to, so a reader must prove that what it finds is
// what the frame meant, and otherwise leave the frame unread.

#include <chrono>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.h"
#include "base/os/target_memory.h"
#include "elf/elf_file.h"
#include "model/label.h"
#include "model/script_place.h"
#include "runtimes/vm/bpf_layout.h"
#include "unwind/runtime_rules.h"

namespace regprof {

/// A virtual machine in a file.
struct VmFile {
  /// Such as "Java 21".
  std::string name;
  /// Why its frames cannot be read, such as "regprof knows 17 to 25". Empty if they can.
  std::string obstacle;
  /// Any address in its code. The VM is loaded once that is mapped.
  ElfAddress code;
  /// How long a sample may wait in the kernel's ring before the VM's memory is read for it.
  std::chrono::milliseconds reading_delay{};
  /// If not zero, a longer one for after the first seconds, when most of the code that runs has been read.
  std::chrono::milliseconds warm_reading_delay{};
  /// Its tables are still there when the process exits, so it pays to hold the exit until they have been read.
  bool keeps_tables_until_exit = false;
  /// False if its frames can be named without the process's memory.
  bool needs_memory = true;
  /// For a VM with a part in the BPF capture. It is asked of a process from time to time, until it has an answer.
  std::function<std::optional<vm_layout>(const TargetMemory& memory, std::uint64_t load_bias)> describe_for_bpf;
};

/// A running process that has loaded a VmFile.
struct VmProcess {
  /// Valid only while the VirtualMachine is made.
  const ElfFile& elf;
  /// What turns the file's addresses into the process's.
  std::uint64_t load_bias = 0;
  /// These outlive the VirtualMachine.
  const TargetMemory& memory;
  ScriptPlaces& places;
  Diagnostics& diagnostics;
  std::uint32_t pid = 0;
};

struct VmSample {
  /// On CLOCK_MONOTONIC, as monotonic_ns() is. What was read after this time was read after the sample.
  std::uint64_t time_ns = 0;
  std::uint32_t tid = 0;
};

/// What a VM says of one frame on the native stack.
struct VmFrame {
  /// What to call its machine code where no symbol or perf map names it, such as "[jvm interpreter]". From
  /// ScriptPlaces::intern_name. Null leaves it nameless.
  const std::string* code_name = nullptr;
  /// The functions of the VM's language that run in it, innermost first. All but the last are inlined.
  std::vector<const ScriptPlace*> places;
  /// It runs a function that could not be named for certain, so the stack is not whole.
  bool is_unread = false;
  /// The VM does not know which line and which inlined call this very instruction belongs to.
  bool is_approximate = false;
};

/// A sample has this label if one of its frames is approximate.
inline constexpr Label kApproximateLines{"vm_lines", "approximate"};

/// The values of the label `vm_thread`.
namespace vm_thread {
inline constexpr std::string_view kLabel = "vm_thread";
inline constexpr std::string_view kApplication = "application";
inline constexpr std::string_view kCollector = "gc";
inline constexpr std::string_view kCompiler = "compiler";
inline constexpr std::string_view kService = "service";
}  // namespace vm_thread

/// Reads the frames of the VM in one running process. One thread uses it, so it may cache without locks.
class VirtualMachine {
 public:
  virtual ~VirtualMachine() = default;

  /// Comes before each sample's walks. Samples come in time order.
  virtual void begin_sample(const VmSample& sample) = 0;

  /// Whether the VM made the code at an address, so that only it can leave a frame there. The address can be any
  /// word from a stack, and `module` is null outside every mapping. For a return address, this is the only check
  /// before a frame is made of it.
  [[nodiscard]] virtual bool has_code(Address address, const Module* module) = 0;

  /// For a last frame in such code. Describes it in the empty `frame`, and moves `walk.state` to the caller, or says
  /// why the stack ends here.
  [[nodiscard]] virtual unwind::VmExit leave(const unwind::WalkSoFar& walk, VmFrame& frame) = 0;

  /// One of vm_thread's values, for a thread whose stack has no frame of the VM's. Empty if its name does not tell.
  [[nodiscard]] virtual std::string_view role_of_thread(std::string_view /*comm*/) const { return {}; }
};

}  // namespace regprof
