#include "runtimes/hotspot/hotspot.h"

#include "regprof/error.h"
#include "runtimes/hotspot/continuations.h"
#include "runtimes/hotspot/preserved_frame_pointers.h"
#include "runtimes/hotspot/running_vm.h"

namespace regprof::hotspot {
namespace {

std::optional<vm_layout> describe_for_bpf(const VmStructs& structs, const TargetMemory& memory, const AbiInfo& abi) {
  try {
    return describe_continuations(Layout::from(structs, memory), memory, abi);
  } catch (const Error&) {
    // The library may still be filling in its tables. If not, the walk gives the notice.
    return std::nullopt;
  }
}

class HotSpotRuntime final : public Runtime {
 public:
  [[nodiscard]] bool runs_in(const AddressSpace& space) const override { return maps_path_with(space, "/libjvm.so"); }

  [[nodiscard]] std::optional<unwind::JitStep> step_out_of_jit_code(const unwind::WalkSoFar& walk) const override {
    return step_without_tables(walk);
  }

  [[nodiscard]] std::optional<VmFile> find_vm(const ElfFile& elf) const override {
    const auto entry =
        elf.path().find("libjvm") != std::string::npos ? defined_symbol(elf, "JNI_CreateJavaVM") : std::nullopt;
    if (!entry) return std::nullopt;
    VmFile file{.name = "Java",
                .code = entry->start,
                .reading_delay = std::chrono::milliseconds(30),
                .keeps_tables_until_exit = true};
    const std::optional<ExportedTables> tables = ExportedTables::find(elf);
    if (!tables) file.obstacle = "it is not HotSpot, the only JVM that regprof knows";
    if (!tables || !has_walkable_abi(elf)) return file;
    file.describe_for_bpf = [tables = *tables, abi = *elf.abi()](const TargetMemory& memory, std::uint64_t load_bias) {
      return describe_for_bpf(read_vm_structs(tables, load_bias, memory), memory, abi_info(abi));
    };
    return file;
  }

  [[nodiscard]] std::unique_ptr<VirtualMachine> attach_vm(const VmProcess& process) const override {
    const std::optional<ExportedTables> tables = ExportedTables::find(process.elf);
    if (!tables || !has_walkable_abi(process.elf)) throw Error("its file has changed", "Record again.");
    return std::make_unique<RunningVm>(*tables, process.load_bias, abi_info(*process.elf.abi()), process.memory,
                                       process.places, process.diagnostics);
  }

  [[nodiscard]] bool marks_module(std::string_view path, std::string_view /*function*/) const override {
    return path.ends_with("/libjvm.so");
  }

  [[nodiscard]] std::optional<RuntimeAdvice> advise(CodeFault fault) const override {
    if (fault == CodeFault::no_jit_unwind_info) {
      return RuntimeAdvice{.remedy =
                               "Record with `regprof record`, which reads the tables of HotSpot 17 to 25. For any "
                               "other, run java with -XX:+PreserveFramePointer.",
                           .needs_new_recording = true};
    }
    if (fault == CodeFault::guessed_callers) {
      return RuntimeAdvice{.remedy = "Nothing: the VM has a few functions in assembly, without tables."};
    }
    if (fault != CodeFault::no_jit_names) return std::nullopt;
    return RuntimeAdvice{.remedy =
                             "Record with `regprof record`, which reads the tables of HotSpot 17 to 25. For any other, "
                             "run java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit.",
                         .needs_new_recording = true};
  }

  [[nodiscard]] std::optional<RuntimeAdvice> explain_approximate_lines() const override {
    return RuntimeAdvice{.summary =
                             "Java keeps the lines and inlined calls of compiled code only at calls and loops, so the "
                             "innermost ones are approximate.",
                         .remedy = "Run java with -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints.",
                         .needs_new_recording = true};
  }

  [[nodiscard]] std::optional<RuntimeAdvice> explain_truncation(std::string_view function) const override {
    if (function != kReturnBarrier) return std::nullopt;
    return RuntimeAdvice{
        .summary = "Virtual threads have their outer frames in the heap after a wait, so those are missing.",
        .remedy =
            "Use JDK 21 or later, and another collector than ZGC. If you do, go by self time and near callers, which "
            "are right.",
        .wants_bpf = true};
  }
};

}  // namespace

const Runtime& runtime() {
  static const HotSpotRuntime hotspot;
  return hotspot;
}

}  // namespace regprof::hotspot
