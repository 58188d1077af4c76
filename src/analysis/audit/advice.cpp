#include "analysis/audit/advice.h"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/audit/capture_advice.h"
#include "base/bounds.h"
#include "base/text/quantity.h"
#include "profile/tree/call_tree.h"
#include "runtimes/own_code.h"
#include "runtimes/runtime.h"

namespace regprof {
namespace {

Finding fix_when_reading(std::string_view kind, std::string summary, std::string remedy) {
  return {.kind = std::string(kind), .summary = std::move(summary), .remedy = std::move(remedy)};
}

Finding fix_by_recording(std::string_view kind, std::string summary, std::string remedy) {
  Finding finding = fix_when_reading(kind, std::move(summary), std::move(remedy));
  finding.needs_new_recording = true;
  return finding;
}

/// With the stack bytes, a reader can unwind again, using files that the recorder lacked.
bool has_stack_bytes(const Profile& profile) {
  return std::ranges::all_of(profile.recordings, [](const auto& recording) { return recording.stack_dump_bytes != 0; });
}

std::string debug_file_of(const ProfileModule& module) {
  const std::string id = module.build_id.hex();
  if (id.size() <= 2) return fmt::format("the debug file of {}", module.path);
  return fmt::format("the debug file of {} as /usr/lib/debug/.build-id/{}/{}.debug", module.path, id.substr(0, 2),
                     id.substr(2));
}

Finding finding_of(const Profile& profile, std::string_view kind, std::string summary, const RuntimeAdvice& advice) {
  if (const auto get_bpf = advice.wants_bpf ? how_to_get_bpf(profile) : std::nullopt) {
    return fix_by_recording(kind, std::move(summary), *get_bpf);
  }
  Finding finding = fix_when_reading(kind, std::move(summary), std::string(advice.remedy));
  finding.needs_new_recording = advice.needs_new_recording;
  return finding;
}

/// What the runtime whose code a module holds has to say. Advice for C, such as GCC's flags, would not help there.
/// Nothing marks JIT code, so that is put down to the runtime whose files the profile has.
std::optional<RuntimeAdvice> runtime_advice(const Profile& profile, ModuleId id, CodeFault fault) {
  const bool is_jit_code = profile.modules[id].kind == ModuleKind::anonymous;
  for (const Runtime* runtime : all_runtimes()) {
    const std::optional<RuntimeAdvice> advice = runtime->advise(fault);
    const auto marks_it = [&](const ProfileFunction& function) {
      const ProfileModule& module = profile.modules[function.module];
      return (is_jit_code || function.module == id) && module.kind == ModuleKind::file && !module.is_script() &&
             runtime->marks_module(module.path, function.name);
    };
    if (advice && std::ranges::any_of(profile.functions, marks_it)) return advice;
  }
  return std::nullopt;
}

std::optional<Finding> advise_on_stand_ins(const Profile& profile) {
  for (const Runtime* runtime : all_runtimes()) {
    for (const ProfileFunction& function : profile.functions) {
      if (const auto advice = runtime->explain_stand_in(function.name))
        return finding_of(profile, name(StackEnd::torn_script), std::string(advice->summary), *advice);
    }
  }
  return std::nullopt;
}

/// Nobody rebuilds their distribution's files for a profile.
bool is_system_file(const ProfileModule& module) {
  return module.path.starts_with("/lib") ||
         (module.path.starts_with("/usr/") && !module.path.starts_with("/usr/local/"));
}

Finding advise_on_truncation(const Profile& profile) {
  const std::string_view kind = name(StackEnd::truncated);
  const auto foreign = std::ranges::find_if(profile.recordings, [](const ProfileRecording& recording) {
    return !recording.made_by_regprof && recording.stack_dump_bytes != 0;
  });
  if (foreign != profile.recordings.end()) {
    return fix_by_recording(
        kind,
        fmt::format("Stacks go on beyond the {} that were copied, so their outer callers are missing.",
                    format_size(foreign->stack_dump_bytes)),
        "Record with `regprof record`, which copies as much of the stack as the kernel allows, and most as root.");
  }
  const std::string summary = "Stacks need bytes that were not copied, so their outer callers are missing.";
  const CaptureFacts& capture = capture_of(profile);
  const std::optional<std::string> get_bpf = how_to_get_bpf(profile);
  if (capture.stack_limit_bytes != 0) {
    return fix_by_recording(kind, summary,
                            fmt::format("Record without `--call-graph dwarf,{}`.{}", capture.stack_limit_bytes,
                                        get_bpf ? " If the stacks pass 64 KiB: " + *get_bpf : ""));
  }
  if (get_bpf) return fix_by_recording(kind, summary, *get_bpf + " That copies up to 2 MiB, and the bytes below sp.");
  if (capture.uses_hardware_counter) {
    return fix_by_recording(kind, summary,
                            "Record `-e cpu-clock`, whose interrupts may take long enough to copy 2 MiB.");
  }
  const bool may_be_overloaded = std::ranges::any_of(
      profile.events, [](const ProfileEvent& event) { return event.frequency == 0 || event.frequency > 1000; });
  if (may_be_overloaded) {
    return fix_by_recording(kind, summary,
                            "Record fewer samples, as with the default event and rate: overload shortens stacks.");
  }
  return fix_when_reading(kind, summary,
                          "Go by self time and near callers, which are right. No capture copies more than 2 MiB, or "
                          "256 KiB of a fiber's stack.");
}

Finding advise_on_missing_tables(const Profile& profile, ModuleId id) {
  const std::string_view kind = name(StackEnd::no_unwind_info);
  const ProfileModule& module = profile.modules[id];
  const std::string summary =
      fmt::format("Stacks stop in {}, at code without unwind tables.", module_label(profile, id));
  const bool is_jit_code = module.kind == ModuleKind::anonymous;
  if (const auto advice =
          runtime_advice(profile, id, is_jit_code ? CodeFault::no_jit_unwind_info : CodeFault::no_unwind_info))
    return finding_of(profile, kind, summary, *advice);
  if (is_jit_code) {
    return fix_by_recording(kind, summary,
                            "The program made this code as it ran. Have it keep a frame pointer there, or write a "
                            "jitdump with unwind tables.");
  }
  if (module.kind != ModuleKind::file) {
    return fix_when_reading(kind, summary, "Nothing can be done: the kernel supplies this code without tables.");
  }
  if (is_system_file(module)) {
    return fix_by_recording(
        kind, summary, fmt::format("Install {}, which may have them. Else go by self time.", debug_file_of(module)));
  }
  return fix_by_recording(
      kind, summary,
      fmt::format("Build {} with -fasynchronous-unwind-tables, and .cfi directives in any assembly.", module.path));
}

std::string remedy_for_unopened_file(const Profile& profile, const std::string& path) {
  const auto was_refused = [&](const ProfileRecording& recording) {
    return recording.capture.unreadable_files.contains(path);
  };
  if (std::ranges::any_of(profile.recordings, was_refused))
    return fmt::format("Record as a user who can read {}.", path);
  return "The file was deleted or replaced before the recorder could open it. Keep it until the recording has ended.";
}

Finding advise_on_missing_binary(const Profile& profile, ModuleId id) {
  const std::string_view kind = name(StackEnd::missing_binary);
  const ProfileModule& module = profile.modules[id];
  const std::string summary =
      fmt::format("Stacks stop in {}, which was not found{}.", module_label(profile, id),
                  module.build_id.empty() ? "" : fmt::format(" with build id {}", module.build_id.hex()));
  if (!has_stack_bytes(profile)) return fix_by_recording(kind, summary, remedy_for_unopened_file(profile, module.path));
  if (module.kind == ModuleKind::vdso) {
    return fix_when_reading(kind, summary, "Put the recorded kernel's vDSO beside the recording, as vdso.so.");
  }
  return fix_when_reading(kind, summary, fmt::format("Pass `--sysroot DIR`, with that build at DIR{}.", module.path));
}

/// Whether the profile has the functions of a virtual machine that was read while it ran.
bool has_vm_frames(const Profile& profile) {
  return std::ranges::any_of(profile.modules, [](const ProfileModule& module) {
    const OwnCode* own_code = own_code_of(module.runtime);
    return own_code != nullptr && own_code->is_virtual_machine;
  });
}

Finding advise_on_bad_frame(const Profile& profile, ModuleId id) {
  const ProfileModule& module = profile.modules[id];
  if (id != kNoModule && module.kind == ModuleKind::anonymous && has_vm_frames(profile)) {
    return fix_when_reading(name(StackEnd::bad_frame),
                            "Stacks stop in a virtual machine's code, where the next frame failed a check.",
                            "Go by the other samples: the VM was rearranging these frames, as for an exception, or had "
                            "just replaced their code.");
  }
  // A guess that fails is the other face of a missing table.
  const bool is_runtimes = runtime_advice(profile, id, CodeFault::no_unwind_info).has_value();
  if (id != kNoModule && (module.kind != ModuleKind::file || is_runtimes)) {
    Finding finding = advise_on_missing_tables(profile, id);
    finding.kind = name(StackEnd::bad_frame);
    return finding;
  }
  const std::string summary =
      fmt::format("Stacks stop in {}, where the next frame failed a check.", module_label(profile, id));
  if (id == kNoModule || is_system_file(module)) {
    return fix_when_reading(name(StackEnd::bad_frame), summary,
                            "Go by self time there: the unwind tables do not fit that code.");
  }
  return fix_by_recording(name(StackEnd::bad_frame), summary,
                          "Check that the code there has .cfi directives for all that it does to the stack.");
}

Finding advise_on_torn_scripts(const Profile& profile) {
  const std::string_view kind = name(StackEnd::torn_script);
  if (has_vm_frames(profile)) {
    return fix_by_recording(
        kind, "A virtual machine had moved or freed what some frames meant before it was read, so these are not named.",
        "Leave the recorder some CPU time, so that it does not fall behind, and record for longer.");
  }
  const std::string summary = "An interpreter's frames could not all be read, so these stacks lack script functions.";
  const auto lacked_bpf = [](const ProfileRecording& recording) { return recording.capture.bpf != BpfUse::used; };
  if (std::ranges::any_of(profile.recordings, lacked_bpf)) {
    return fix_by_recording(
        kind, summary,
        "Record as root with `--capture bpf`, which also reads them in kernel code, waits and brief threads.");
  }
  return fix_by_recording(kind, summary,
                          "Record for longer: they are missed in an interpreter's first milliseconds, and while it is "
                          "half way into or out of a call.");
}

}  // namespace

Finding advise_on_stack_end(const Profile& profile, StackEnd end, ModuleId module) {
  switch (end) {
    case StackEnd::truncated: return advise_on_truncation(profile);
    case StackEnd::no_unwind_info: return advise_on_missing_tables(profile, module);
    case StackEnd::missing_binary: return advise_on_missing_binary(profile, module);
    case StackEnd::bad_frame: return advise_on_bad_frame(profile, module);
    case StackEnd::frame_limit:
      return fix_when_reading(
          name(end),
          fmt::format("Stacks are deeper than the {} that regprof follows.",
                      format_count(limits::kFramesPerStack, "frame")),
          "Go by self time and near callers, which are right; the outer callers' totals are too low.");
    case StackEnd::no_user_state:
      return fix_when_reading(name(end),
                              "Samples have no user stack, as in kernel threads and tasks that start or exit.",
                              "Nothing: these tasks had no user code to show.");
    case StackEnd::not_sampled:
      return fix_by_recording(name(end), "Samples were taken without stacks, so they have no callers.",
                              "Record with `regprof record`, which takes stacks by default.");
    case StackEnd::torn_script: return advise_on_stand_ins(profile).value_or(advise_on_torn_scripts(profile));
    case StackEnd::root:
    case StackEnd::unknown: break;
  }
  return fix_by_recording(
      name(end),
      "Another tool made these callchains. Nothing says whether they are whole, and in code without "
      "frame pointers they skip callers.",
      "Record with `regprof record`, which unwinds by the tables and says where each stack ends.");
}

std::optional<Finding> advise_on_stack_switch(const Profile& profile, std::string_view function) {
  const std::string_view kind = name(StackEnd::truncated);
  if (function.starts_with("__morestack")) {
    return fix_by_recording(kind, "Stacks go on in an earlier segment of a split stack, which no capture copies.",
                            "Build without -fsplit-stack.");
  }
  for (const Runtime* runtime : all_runtimes()) {
    if (const auto advice = runtime->explain_truncation(function))
      return finding_of(profile, kind, std::string(advice->summary), *advice);
  }
  return std::nullopt;
}

std::optional<Finding> advise_on_red_zone(const Profile& profile, std::string_view function) {
  const std::optional<std::string> get_bpf = how_to_get_bpf(profile);
  if (!get_bpf) return std::nullopt;
  return fix_by_recording(name(StackEnd::truncated),
                          fmt::format("Stacks end at once in {}. It keeps its frame's address below sp, where the "
                                      "kernel's own dump does not reach, or its frame is larger than that dump.",
                                      function),
                          *get_bpf + " That copies up to 2 MiB, and the bytes below sp.");
}

Finding advise_on_sleeper(const Profile& profile, StackEnd end) {
  const std::string restart = "Start the recording before they block, as `regprof record -- COMMAND` does.";
  const BpfUse bpf = capture_of(profile).bpf;
  const bool would_bpf_help = bpf == BpfUse::declined || bpf == BpfUse::not_permitted;
  return fix_by_recording(name(end),
                          "Threads were already asleep when the recording began, and not all of their registers and "
                          "stacks could be read from outside.",
                          would_bpf_help ? *how_to_get_bpf(profile) + " From Linux 6.1 on, that reads them." : restart);
}

Finding advise_on_waits_without_stacks(const Profile& profile) {
  constexpr std::string_view kKind = "waits-without-stacks";
  const CaptureFacts& capture = capture_of(profile);
  if (capture.is_root || capture.bpf == BpfUse::used) {
    return fix_by_recording(kKind,
                            "Some waits have no stack: their samples were lost, or they ended as the recording began.",
                            "Record for longer, and with larger rings (`-m`) if samples were lost.");
  }
  return fix_by_recording(
      kKind, "Waiting time is known by thread only, because the recorder was not allowed to sample the kernel.",
      "Record as root.");
}

std::optional<Finding> advise_on_approximate_lines(const Profile& profile) {
  for (const Runtime* runtime : all_runtimes()) {
    if (const auto advice = runtime->explain_approximate_lines()) {
      return finding_of(profile, "approximate-lines", std::string(advice->summary), *advice);
    }
  }
  return std::nullopt;
}

Finding advise_on_note(Note note) {
  switch (note) {
    case Note::skid:
      return fix_by_recording(
          name(note),
          "A user-only event's interrupt came late, in the kernel. The samples are charged to the "
          "user code that entered it.",
          "For exact addresses, record a precise event such as `-e cycles:upp`, or `-e cpu-clock:u`.");
    case Note::retagged:
      return fix_when_reading(name(note), "The kernel's mode disagreed with the address, and the address decided.",
                              "Nothing: they are corrected. `--raw` shows them as recorded.");
    case Note::mixed_state:
      return fix_by_recording(name(note),
                              "A call or a return fell between the precise address and the interrupt, so the stack was "
                              "fitted to the address.",
                              "Record with `--intr-regs`, which makes PEBS take all registers at the precise address.");
    case Note::segmented:
      return fix_when_reading(name(note), "Code ran in a segment with a base, and is named by its linear address.",
                              "Nothing: they are corrected. `--raw` shows them as recorded.");
    case Note::guest:
      return fix_when_reading(name(note),
                              "Samples hit a virtual machine, whose registers and stacks the host cannot see.",
                              "Pass `--guest skip` to see the host alone; for the guest's stacks, profile inside it.");
    case Note::exact_ip:
    case Note::malformed: break;
  }
  return fix_when_reading(
      name(note), "Samples do not fit their event's layout, and keep only the fields before the fault.",
      "Nothing, if they are few: some kernels write one during a 32-bit exec. Else copy the file again.");
}

Finding advise_on_missing_symbols(const Profile& profile, ModuleId id, Mode mode) {
  constexpr std::string_view kKind = "no-symbols";
  const ProfileModule& module = profile.modules[id];
  if (mode == Mode::guest_kernel) {
    return fix_when_reading(kKind, "The guest kernel's code has no names.",
                            "Pass `--guest-kallsyms FILE`, with a copy of the guest's /proc/kallsyms.");
  }
  if (mode == Mode::guest_user || mode == Mode::hypervisor) {
    return fix_by_recording(kKind, fmt::format("Code in {} mode cannot be named from here.", name(mode)),
                            "Record where that code runs.");
  }
  if (mode == Mode::kernel) {
    return fix_when_reading(
        kKind, "The kernel's code has no names.",
        "Pass `--kallsyms FILE`, with root's copy of /proc/kallsyms from the boot that was recorded.");
  }
  if (id == kNoModule) {
    return fix_by_recording(kKind, "Samples lie outside every recorded mapping, so they have no names.",
                            "Record with larger rings (`-m`), so that no mapping record is lost.");
  }
  const std::string summary = fmt::format("Code in {} has no names.", module_label(profile, id));
  const bool is_jit_code = module.kind == ModuleKind::anonymous;
  if (const auto advice = runtime_advice(profile, id, is_jit_code ? CodeFault::no_jit_names : CodeFault::no_names))
    return finding_of(profile, kKind, summary, *advice);
  if (is_jit_code) {
    return fix_by_recording(kKind, summary,
                            "The program made this code as it ran. Have it write a perf map or a jitdump.");
  }
  if (module.kind != ModuleKind::file) {
    return fix_when_reading(kKind, summary, "Go by its callers: the kernel supplies this code without local symbols.");
  }
  return fix_when_reading(
      kKind, summary,
      fmt::format("Install {}, from a debug package or your build; for another machine's recording, "
                  "pass `--sysroot DIR`.",
                  debug_file_of(module)));
}

Finding advise_on_guesses(const Profile& profile, ModuleId id) {
  constexpr std::string_view kKind = "guessed";
  const std::string summary = fmt::format("Callers of code in {} were found without unwind tables, which can skip one.",
                                          module_label(profile, id));
  if (profile.modules[id].kind != ModuleKind::file) {
    return fix_when_reading(kKind, summary, "Nothing: such code has no tables. `report` marks the callers as guessed.");
  }
  if (const auto advice = runtime_advice(profile, id, CodeFault::guessed_callers))
    return finding_of(profile, kKind, summary, *advice);
  if (is_system_file(profile.modules[id])) {
    return fix_when_reading(kKind, summary,
                            "Nothing: the system's file lacks them. `report` marks the callers as guessed.");
  }
  return fix_by_recording(kKind, summary,
                          fmt::format("Build {} with -fasynchronous-unwind-tables.", profile.modules[id].path));
}

}  // namespace regprof
