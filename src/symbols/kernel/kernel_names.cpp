// An address in the kernel image is named from the first of these that is available: a vmlinux, a kallsyms that the
// user or the recording gave, the running kernel if it is the recorded one, or perf's cached kallsyms, which is
// preferred to reading /proc/kallsyms. KASLR moves the image at each boot, so addresses are shifted by the difference
// between an anchor symbol's recorded address and its address in the chosen source.

#include "symbols/kernel/kernel_names.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>

#include "abi/abi.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "binary/find/file_finder.h"
#include "binary/find/running_kernel.h"
#include "binary/lazy_module.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool is_kernel_itself(std::string_view path) {
  return path.starts_with(kKernelPath) || path.starts_with("[guest.kernel") || base_name(path).starts_with("vmlinux");
}

Kallsyms read_given_kallsyms(const std::string& path) {
  const std::string remedy = "Give a copy of /proc/kallsyms that root made on the recorded machine, or its System.map.";
  // The user named it, so it may be a pipe, as from `<(ssh board cat /proc/kallsyms)`.
  struct stat status{};
  const bool is_pipe = stat(path.c_str(), &status) == 0 && S_ISFIFO(status.st_mode);
  const FileDescriptor file =
      is_pipe ? FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)) : open_regular_file(path);
  std::optional<std::string> text = file ? read_to_end(file.get()) : std::nullopt;
  if (!text) throw Error(fmt::format("cannot read {}: {}", path, errno_text(errno)), remedy);
  if (text->starts_with("\xFF\xFE") || text->starts_with("\xFE\xFF")) {
    throw Error(fmt::format("{} is in UTF-16", path), "Save it as UTF-8.");
  }
  if (text->starts_with("\x1f\x8b")) throw Error(fmt::format("{} is compressed", path), "Unpack it with gunzip.");
  Kallsyms symbols(std::move(*text));
  if (symbols.hides_addresses()) throw Error(fmt::format("every address in {} is zero", path), remedy);
  if (symbols.empty()) throw Error(fmt::format("{} has no line of the form \"ADDRESS TYPE NAME\"", path), remedy);
  return symbols;
}

/// kallsyms does not say which kernel it is of, but the name of the system call entry point shows the architecture.
std::optional<Abi> abi_of_kernel(const Kallsyms& symbols) {
  constexpr std::array<std::pair<std::string_view, Abi>, 4> kEntries{{{"entry_SYSCALL_64", Abi::x86_64},
                                                                      {"entry_INT80_32", Abi::x86_32},
                                                                      {"el0_svc", Abi::arm64},
                                                                      {"vector_swi", Abi::arm32}}};
  for (const auto& [name, abi] : kEntries) {
    if (symbols.address_of(name)) return abi;
  }
  return std::nullopt;
}

std::unique_ptr<ElfFile> open_given_vmlinux(const std::string& path) {
  const std::string remedy = "Give the kernel's uncompressed ELF image, as its debug package has it.";
  FileDescriptor file = open_regular_file(path);
  if (!file) throw Error(fmt::format("cannot read {}: {}", path, errno_text(errno)), remedy);
  std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(file), path);
  if (!elf) throw Error(fmt::format("{} is not an ELF file", path), remedy);
  return elf;
}

/// Lines of "name size users dependents state address".
std::map<std::string, Address, std::less<>> read_running_modules() {
  std::map<std::string, Address, std::less<>> modules;
  const std::string text = read_file("/proc/modules").value_or("");
  for (const std::string_view line : lines_of(text)) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.size() >= 6) modules.emplace(words[0], Address{parse_hex(words[5]).value_or(0)});
  }
  return modules;
}

/// A module's executable sections are laid out in order, so only the first has a known offset, zero.
bool starts_with_text_section(const ElfFile& elf) {
  const auto first = std::ranges::find_if(elf.sections(), [](auto& s) { return (s.flags & SHF_EXECINSTR) != 0; });
  return first != elf.sections().end() && first->name == ".text";
}

}  // namespace

std::string kernel_module_name(const Module* module) {
  if (module == nullptr || module->kind() != ModuleKind::kernel || is_kernel_itself(module->path())) return {};
  std::string_view file = base_name(module->path());
  if (file.starts_with('[')) file.remove_prefix(1);
  std::string name(file.substr(0, file.find_first_of(".]")));
  std::ranges::replace(name, '-', '_');
  return name;
}

KernelNames::KernelNames(Options options, const RecordingInfo& info, const NamingContext& context)
    : options_(std::move(options)), info_(info), context_(context) {
  if (!options_.kallsyms.empty()) given_symbols_ = read_given_kallsyms(options_.kallsyms);
  if (!options_.vmlinux.empty()) given_vmlinux_ = open_given_vmlinux(options_.vmlinux);
}

void KernelNames::observe(const MmapRecord& mapping) {
  if (!is_kernel_itself(mapping.path)) return;
  build_id_ = mapping.build_id;
  // perf writes "[kernel.kallsyms]_text", with that symbol's address as the offset.
  const std::size_t bracket = mapping.path.find(']');
  if (bracket == std::string_view::npos || mapping.offset.value == 0) return;
  anchor_name_ = mapping.path.substr(bracket + 1);
  anchor_ = {mapping.offset.value};
}

void KernelNames::observe(const KernelSymbolRecord& symbol) {
  if (symbol.range.end <= symbol.range.start) return;
  generated_code_.erase(generated_code_.lower_bound(symbol.range.start), generated_code_.lower_bound(symbol.range.end));
  if (!symbol.is_removal) generated_code_[symbol.range.start] = {symbol.range.end, context_.pool.intern(symbol.name)};
}

std::optional<Naming> KernelNames::name_generated_code(Address address) const {
  auto code = generated_code_.upper_bound(address);
  if (code == generated_code_.begin() || (--code)->second.end <= address) return std::nullopt;
  return Naming::of_symbol(code->second.name, address - code->first);
}

template <class Symbols>
std::uint64_t KernelNames::kaslr_shift_to(Symbols& symbols) const {
  const std::optional<Address> anchor = anchor_name_.empty() ? std::nullopt : symbols.address_of(anchor_name_);
  return anchor ? *anchor - anchor_ : 0;
}

std::optional<KernelNames::RelocatedList> KernelNames::relocated(Kallsyms symbols) const {
  if (symbols.empty()) return std::nullopt;
  const std::uint64_t shift = kaslr_shift_to(symbols);
  return RelocatedList{std::move(symbols), shift};
}

void KernelNames::load_vmlinux(std::unique_ptr<ElfFile> elf) {
  if (!elf) return;
  if (!build_id_.empty() && elf->build_id() != build_id_) {
    return context_.diagnostics.warn(fmt::format(
        "{} is not the kernel that was recorded, so it is not used: its build id is {}, not {}", printable(elf->path()),
        elf->build_id().empty() ? "missing" : elf->build_id().hex(), build_id_.hex()));
  }
  vmlinux_ = make_module(std::move(elf), 0, ModuleKind::kernel);
  vmlinux_names_.emplace(*vmlinux_, context_);
  const std::vector<const Symbol*> anchors = vmlinux_->symbols().named(anchor_name_);
  if (!anchors.empty()) vmlinux_shift_ = anchors.front()->range.start.value - anchor_.value;
}

void KernelNames::load_given_list(Kallsyms symbols) {
  const std::optional<Abi> recorded = abi_of_machine(info_.machine);
  const std::optional<Abi> listed = abi_of_kernel(symbols);
  const bool recording_identifies_kernel = !build_id_.empty() || !info_.kernel_release.empty();
  const bool is_this_machines_list_for_another_kernel = options_.kallsyms == "/proc/kallsyms" &&
                                                        recording_identifies_kernel &&
                                                        !was_recorded_on_running_kernel(info_, build_id_);
  // A guest need not have its host's kernel, nor its width.
  if (!options_.is_guest && (is_this_machines_list_for_another_kernel || (recorded && listed && recorded != listed))) {
    return context_.diagnostics.warn(
        fmt::format("{} is not of the kernel that was recorded, so it is not used", printable(options_.kallsyms)));
  }
  recorded_list_ = relocated(std::move(symbols));
}

void KernelNames::load() {
  if (build_id_.empty() && !options_.is_guest) build_id_ = recorded_build_id(info_, kKernelPath);
  if (given_symbols_) load_given_list(std::move(*given_symbols_));
  load_vmlinux(std::move(given_vmlinux_));
  if (options_.is_guest) return;

  if (!recorded_list_) recorded_list_ = relocated(Kallsyms(info_.embedded_kallsyms));
  is_running_kernel_ = options_.live || was_recorded_on_running_kernel(info_, build_id_);
  if (recorded_list_ || vmlinux_ || options_.live || build_id_.empty()) return;

  if (running() != nullptr && running_->uses_bpf()) return;
  // Reading perf's copy takes a tenth of the time that the kernel needs to print its own.
  if (!anchor_name_.empty()) {
    cached_list_ = relocated(Kallsyms(read_file(perf_cache_path(build_id_, "kallsyms")).value_or("")));
  }
  if (cached_list_ || running() != nullptr) return;
  const FileFinder finder(options_.sysroot, FileFinder::Network::forbidden, context_.diagnostics);
  std::unique_ptr<ElfFile> elf = finder.find_debug_file(nullptr, build_id_, {});
  if (!elf) elf = finder.find_binary("/usr/lib/debug/boot/vmlinux-" + info_.kernel_release, build_id_);
  if (!anchor_name_.empty()) load_vmlinux(std::move(elf));
}

RunningSymbols* KernelNames::running() {
  if (is_running_kernel_ && !running_ && running_.emplace(context_.pool).is_readable()) {
    running_shift_ = kaslr_shift_to(*running_);
    running_modules_ = read_running_modules();
  }
  return running_ && running_->is_readable() ? &*running_ : nullptr;
}

Naming KernelNames::naming_of(const Kallsyms::Function& function, Address address) const {
  return Naming::of_symbol(context_.pool.function_name(function.name), address - function.start);
}

Naming KernelNames::name_in_kernel_image(Address address) {
  if (vmlinux_names_) return vmlinux_names_->name({address.value + vmlinux_shift_});
  const auto name_in = [&](auto& symbols, std::uint64_t shift) {
    const std::optional<Kallsyms::Function> function = symbols.find(address + shift);
    return function && function->module.empty() ? naming_of(*function, address + shift) : Naming{};
  };
  if (const std::optional<RelocatedList>& list = recorded_list_ ? recorded_list_ : cached_list_) {
    return name_in(list->symbols, list->shift);
  }
  if (RunningSymbols* symbols = running()) return name_in(*symbols, running_shift_);
  warn_of_missing_names();
  return {};
}

// A module gets a new address each time it is loaded, so the kernel image's KASLR shift does not apply to it.
Naming KernelNames::name_in_modules(const Frame& frame, std::string_view module) {
  const auto name_in = [&](auto& symbols, Address address) {
    const std::optional<Kallsyms::Function> function = symbols.find(address);
    const bool fits = function && !function->module.empty() && (module.empty() || function->module == module);
    return fits ? naming_of(*function, address) : Naming{};
  };
  Naming naming;
  if (recorded_list_ && recorded_list_->shift == 0) naming = name_in(recorded_list_->symbols, frame.lookup_address());
  if (naming.detail != Detail::nothing || options_.is_guest) return naming;

  if (RunningSymbols* list = options_.live || !module.empty() ? running() : nullptr) {
    const auto loaded = running_modules_.find(module);
    if (options_.live) return name_in(*list, frame.lookup_address());
    if (loaded != running_modules_.end()) naming = name_in(*list, loaded->second + frame.lookup_offset().value);
  }
  const ElfFile* elf = naming.detail == Detail::nothing && !module.empty() ? frame.module->elf() : nullptr;
  if (elf == nullptr || !starts_with_text_section(*elf)) return naming;
  return module_files_.try_emplace(frame.module, *frame.module, context_)
      .first->second.name({frame.lookup_offset().value});
}

Naming KernelNames::name(const Frame& frame) {
  if (!std::exchange(is_loaded_, true)) load();
  const std::string module = kernel_module_name(frame.module);
  Naming naming = module.empty() ? name_in_kernel_image(frame.lookup_address()) : Naming{};
  return naming.detail != Detail::nothing ? naming : name_in_modules(frame, module);
}

void KernelNames::warn_of_missing_names() {
  if (options_.is_guest) return;
  std::string_view cause = "the recording is of another kernel. Pass that kernel's --kallsyms or --vmlinux.";
  if (is_running_kernel_) {
    cause = "/proc/kallsyms hides its addresses. Run regprof as root, or set kernel.kptr_restrict to 0.";
  } else if (build_id_.empty() && info_.kernel_release.empty()) {
    // perf names the kernel only as it finishes a file.
    cause = "the recording does not say which kernel it is of. If it is this one, pass --kallsyms /proc/kallsyms.";
  }
  context_.diagnostics.warn(fmt::format("kernel functions have no names, because {}", cause));
}

}  // namespace regprof
