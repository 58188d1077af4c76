#pragma once

#include <map>

#include "model/frame.h"
#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"
#include "symbols/kernel/kallsyms.h"
#include "symbols/kernel/running_symbols.h"
#include "symbols/module_names.h"

namespace regprof {

/// Names addresses in one kernel, the host's or a guest's. It reads nothing until an address is asked for.
class KernelNames {
 public:
  struct Options {
    /// A guest's names come only from the `kallsyms` and `vmlinux` files below.
    bool is_guest = false;
    bool live = false;
    std::string sysroot;
    std::string kallsyms;
    std::string vmlinux;
  };

  /// Throws if a file in `options` cannot be used.
  KernelNames(Options options, const RecordingInfo& info, const NamingContext& context);

  /// Learns from the kernel's own mapping where it was loaded.
  void observe(const MmapRecord& mapping);
  void observe(const KernelSymbolRecord& symbol);

  /// Whether the user gave a file, which then takes precedence over the names stored in the recording.
  [[nodiscard]] bool has_given_files() const { return !options_.kallsyms.empty() || !options_.vmlinux.empty(); }
  /// Code that the kernel generated at run time, such as a BPF program, as KSYMBOL records describe it.
  [[nodiscard]] std::optional<Naming> name_generated_code(Address address) const;
  [[nodiscard]] Naming name(const Frame& frame);

 private:
  struct RelocatedList {
    Kallsyms symbols;
    std::uint64_t shift = 0;
  };
  struct GeneratedCode {
    Address end;
    std::string_view name;
  };

  void load();
  void load_given_list(Kallsyms symbols);
  void load_vmlinux(std::unique_ptr<ElfFile> elf);
  /// What to add to a recorded address to get the one that `symbols` has.
  template <class Symbols>
  [[nodiscard]] std::uint64_t kaslr_shift_to(Symbols& symbols) const;
  [[nodiscard]] std::optional<RelocatedList> relocated(Kallsyms symbols) const;
  /// Null unless it is the recorded kernel, and shows its addresses.
  [[nodiscard]] RunningSymbols* running();
  [[nodiscard]] Naming name_in_kernel_image(Address address);
  [[nodiscard]] Naming name_in_modules(const Frame& frame, std::string_view module);
  [[nodiscard]] Naming naming_of(const Kallsyms::Function& function, Address address) const;
  void warn_of_missing_names();

  Options options_;
  const RecordingInfo& info_;
  NamingContext context_;

  BuildId build_id_;
  /// A symbol whose address at the time of recording is known, such as _text. It gives the KASLR offset.
  std::string anchor_name_;
  Address anchor_;
  std::map<Address, GeneratedCode> generated_code_;

  std::optional<Kallsyms> given_symbols_;
  std::unique_ptr<ElfFile> given_vmlinux_;
  bool is_loaded_ = false;
  bool is_running_kernel_ = false;
  /// Given by the user or by the recording, so it is of the recorded boot, modules and all.
  std::optional<RelocatedList> recorded_list_;
  /// perf's copy, which may be of another boot.
  std::optional<RelocatedList> cached_list_;
  std::optional<RunningSymbols> running_;
  std::uint64_t running_shift_ = 0;
  std::map<std::string, Address, std::less<>> running_modules_;
  std::unique_ptr<Module> vmlinux_;
  std::optional<ModuleNames> vmlinux_names_;
  std::uint64_t vmlinux_shift_ = 0;
  std::map<const Module*, ModuleNames> module_files_;
};

/// "nf_conntrack" for "/lib/modules/6.1.0/nf-conntrack.ko.xz" or "[nf_conntrack]". Empty for the kernel itself.
[[nodiscard]] std::string kernel_module_name(const Module* module);

}  // namespace regprof
