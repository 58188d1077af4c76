#include "binary/module_store.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <array>
#include <map>

#include "abi/abi.h"
#include "base/text/escape.h"
#include "binary/find/dotnet_image.h"
#include "binary/find/embedded_elf.h"
#include "binary/find/file_finder.h"
#include "binary/find/file_identity.h"
#include "binary/find/live_files.h"
#include "binary/find/running_kernel.h"
#include "binary/find/vdso.h"
#include "binary/lazy_module.h"
#include "elf/elf_symbols.h"
#include "elf/load_bias.h"
#include "perfdata/header/recording_info.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Shared memory that has a name of sorts. It mostly holds JIT code, but a program can also be run from it.
bool is_memory_file(std::string_view path) {
  static constexpr std::array<std::string_view, 6> kPrefixes{"/memfd:", "/dev/zero",   "/anon_hugepage",
                                                             "/SYSV",   "/dev/ashmem", "/[anon"};
  return std::ranges::any_of(kPrefixes, [&](std::string_view prefix) { return path.starts_with(prefix); });
}

ModuleKind kind_of(const MmapRecord& mapping) {
  const std::string_view path = mapping.path;
  if (mapping.mode == Mode::kernel || mapping.mode == Mode::guest_kernel) return ModuleKind::kernel;
  if (path.starts_with("[vdso")) return ModuleKind::vdso;
  if (path == "[sigpage]" || path == "[vectors]" || path == "[vsyscall]" || path.starts_with("[uprobes")) {
    return ModuleKind::kernel_page;
  }
  return path.empty() || path.starts_with('[') || path.starts_with("//anon") ? ModuleKind::anonymous : ModuleKind::file;
}

/// Every architecture's vDSO exports its functions under one of these prefixes.
bool is_vdso(const ElfFile& elf) {
  const ElfSymbols symbols(elf, SHT_DYNSYM);
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    const std::string_view name = symbols.name_of(symbols[index]);
    if (symbols[index].section != SHN_UNDEF && (name.starts_with("__vdso_") || name.starts_with("__kernel_")))
      return true;
  }
  return false;
}

void check_search_options(const SearchOptions& options) {
  struct stat status{};
  if (!options.sysroot.empty() && (stat(options.sysroot.c_str(), &status) != 0 || !S_ISDIR(status.st_mode))) {
    throw Error(fmt::format("the sysroot {} is not a folder", options.sysroot),
                "Name the folder that holds the recorded machine's files at their recorded paths.");
  }
  const std::unique_ptr<ElfFile> vdso = ElfFile::open(options.vdso);
  if (!options.vdso.empty() && (!vdso || !is_vdso(*vdso))) {
    throw Error(fmt::format("the vDSO image {} {}", options.vdso,
                            vdso ? "is an ELF file, but not a vDSO" : "is missing or is not an ELF file"),
                "Name a copy of the [vdso] mapping of a process on the recorded machine.");
  }
}

}  // namespace

struct ModuleKey {
  ModuleKind kind;
  std::string path;
  BuildId build_id;
  /// What tells files without a build id apart: the device, the inode and its generation. For a vDSO, its width.
  std::array<std::uint64_t, 3> detail{};

  bool operator==(const ModuleKey&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const ModuleKey& key) {
    return Hash::combine(std::move(hash), key.kind, key.path, key.build_id, key.detail);
  }
};

struct KnownModule {
  const Module* module = nullptr;
  /// Live only. A process that maps a file later may still be there to give what an earlier one could not.
  bool was_reached = false;
  FileStamp stamp;
};

struct OwnedModule {
  std::shared_ptr<LazyModule> module;
  ModuleKey key;
  FileStamp stamp;
  std::size_t copied_bytes = 0;
  unsigned failed_embedded_searches = 0;
};

/// What an evicted file without a build id was known as, so that it is the same file to a reader if it runs again.
struct EvictedFile {
  FileIdentity identity;
  FileStamp stamp;
};

struct ModuleStore::State {
  State(SearchOptions search, const RecordingInfo& recording, Diagnostics& messages)
      : options(std::move(search)),
        info(recording),
        diagnostics(messages),
        finder(options.sysroot, options.live ? FileFinder::Network::forbidden : FileFinder::Network::allowed,
               diagnostics) {}

  template <class Source>
  OwnedModule& add(const ModuleKey& key, LazyModule::Identity identity, Source source) {
    const std::uint32_t id = identity.id = module_count++;
    auto module = std::make_shared<LazyModule>(std::move(identity), finder, std::move(source));
    known[key].module = module.get();
    return modules[id] = {std::move(module), key};
  }

  [[nodiscard]] const Module* find(const ModuleKey& key) const {
    const auto entry = known.find(key);
    return entry != known.end() ? entry->second.module : nullptr;
  }

  const Module& without_file(ModuleKind kind, std::string_view path, const BuildId& build_id = {}) {
    const ModuleKey key{kind, std::string(path), build_id};
    if (const Module* module = find(key)) return *module;
    return *add(key, {.kind = kind, .path = key.path, .build_id = build_id}, LazyModule::Opener{}).module;
  }

  static ModuleKey file_key(const MmapRecord& mapping, const BuildId& build_id) {
    ModuleKey key{ModuleKind::file, std::string(mapping.path), build_id};
    if (build_id.empty()) {
      const std::uint64_t device = std::uint64_t{mapping.device_major} << 32 | mapping.device_minor;
      key.detail = {device, mapping.inode, mapping.inode_generation};
    }
    return key;
  }

  /// The list by path cannot speak for a numbered file: its entry is that of another file at the same path.
  [[nodiscard]] BuildId build_id_of(const MmapRecord& mapping) const {
    const bool is_listed = mapping.build_id.empty() && identity_in(mapping).number == 0;
    return is_listed ? recorded_build_id(info, mapping.path) : mapping.build_id;
  }

  /// Inodes say something only on the file system that they were recorded on.
  [[nodiscard]] bool can_compare_inodes() const {
    utsname host{};
    return options.sysroot.empty() && uname(&host) == 0 && info.hostname == host.nodename;
  }

  [[nodiscard]] static bool was_replaced(const std::string& path, const FileIdentity& identity) {
    const FileDescriptor file = open_regular_file(path);
    return is_on_device(file.get(), identity) && !has_inode(file.get(), identity);
  }

  const Module& recorded_file(const MmapRecord& mapping, ModuleKind kind) {
    const BuildId build_id = build_id_of(mapping);
    const FileIdentity identity = build_id.empty() ? identity_in(mapping) : FileIdentity{};
    if (build_id.empty() && identity.number == 0 && is_memory_file(mapping.path)) {
      return without_file(ModuleKind::anonymous, mapping.path);
    }
    const ModuleKey key = file_key(mapping, build_id);
    if (const Module* module = find(key)) return *module;
    // Any thread may open the file, so `info` is read now.
    const bool is_known_by_inode = identity.number != 0 && can_compare_inodes();
    const auto names = info.stored_names.empty() ? FileFinder::Names::nowhere : FileFinder::Names::recording;
    LazyModule::Opener open = [this, build_id, identity, is_known_by_inode, names, path = std::string(mapping.path)] {
      if (!is_known_by_inode || !was_replaced(path, identity)) return finder.find_binary(path, build_id, names);
      diagnostics.warn(
          fmt::format("{} was replaced after it was recorded, so it is not used. The names that the recording holds "
                      "still are. For its code, put the recorded file under a folder and pass that as --sysroot.",
                      printable(path)));
      return std::unique_ptr<ElfFile>();
    };
    return *add(key, {.kind = kind, .path = key.path, .build_id = build_id, .file = identity}, std::move(open)).module;
  }

  /// A file that is reached at last keeps the number that it got before, so its names serve its earlier samples too.
  FileIdentity live_identity(const MmapRecord& mapping, const LiveFile& found, const KnownModule& earlier) {
    if (!mapping.build_id.empty() || (found.elf && !found.elf->build_id().empty())) return {};
    if (earlier.module != nullptr && !earlier.was_reached) return earlier.module->file_identity();
    const auto evicted = evicted_files.find(file_key(mapping, {}));
    if (evicted != evicted_files.end() && evicted->second.stamp == found.stamp) return evicted->second.identity;
    FileIdentity identity = identity_in(mapping);
    identity.number = ++numbered_files;
    // A reader must not take what is in the inode now for this file either.
    if (found.was_overwritten) identity.inode = 0;
    return identity;
  }

  const Module& live_file(const MmapRecord& mapping, std::optional<std::uint64_t> time_ns) {
    const ModuleKey key = file_key(mapping, mapping.build_id);
    const auto entry = known.find(key);
    const KnownModule earlier = entry != known.end() ? entry->second : KnownModule{};
    if (earlier.was_reached && (!mapping.build_id.empty() || !LiveFiles::was_rewritten(mapping, earlier.stamp))) {
      return *earlier.module;
    }
    LiveFile found = live_files.open(mapping, time_ns);
    if (!found.was_reached && earlier.module != nullptr) return *earlier.module;
    // Runtimes make these without end, so only the few that prove to be programs are kept track of.
    if (!found.elf && mapping.build_id.empty() && is_memory_file(mapping.path)) {
      return without_file(ModuleKind::anonymous, mapping.path);
    }
    if (!found.was_reached && !mapping.build_id.empty()) found.elf = finder.find_binary({}, mapping.build_id);

    const FileIdentity identity = live_identity(mapping, found, earlier);
    OwnedModule& owned =
        add(key, {.path = key.path, .build_id = mapping.build_id, .file = identity}, std::move(found.elf));
    owned.stamp = found.stamp;
    owned.copied_bytes = found.copied_bytes;
    if (found.is_elsewhere) owned.module->find_debug_file_below(process_root(mapping));
    known[key] = {owned.module.get(), found.was_reached, found.stamp};
    return *owned.module;
  }

  const Module& kernel_code(const MmapRecord& mapping) {
    if (mapping.path.starts_with(kKernelPath)) {
      if (!mapping.build_id.empty()) kernel_id = mapping.build_id;
      return without_file(ModuleKind::kernel, kKernelPath,
                          kernel_id.empty() ? recorded_build_id(info, kKernelPath) : kernel_id);
    }
    // A module's file is trusted only by its build id, and a guest's files are not here.
    if (mapping.mode != Mode::kernel) return without_file(ModuleKind::kernel, mapping.path);
    if (build_id_of(mapping).empty()) return without_file(ModuleKind::kernel, mapping.path);
    return recorded_file(mapping, ModuleKind::kernel);
  }

  const Module& vdso(const MmapRecord& mapping) {
    const bool is_64_bit = mapping.range.start.value > UINT32_MAX;
    const ModuleKey key{ModuleKind::vdso, {}, mapping.build_id, {is_64_bit ? 64U : 32U}};
    if (const Module* module = find(key)) return *module;
    LazyModule::Identity identity{.kind = ModuleKind::vdso, .path = std::string(mapping.path)};
    if (options.live) {
      std::unique_ptr<ElfFile> elf = is_64_bit ? nullptr : vdso_of_task(mapping.pid, mapping.range);
      if (!elf || elf->is_64_bit() || elf->build_id().empty()) elf = running_vdso(is_64_bit);
      return *add(key, identity, std::move(elf)).module;
    }

    // perf lists its own vDSO's build id, which on a 64-bit kernel is not that of 32-bit tasks.
    const std::optional<Abi> kernel = abi_of_machine(info.machine);
    const bool is_compat = !is_64_bit && (!kernel || abi_info(*kernel).pointer_bytes == 8);
    const BuildId native_id = recorded_build_id(info, "[vdso]");
    BuildId build_id = mapping.build_id;
    if (build_id.empty()) build_id = is_compat ? recorded_build_id(info, "[vdso32]") : native_id;
    const std::unique_ptr<ElfFile> own = is_compat ? running_vdso(true) : nullptr;
    const bool is_same_kernel =
        was_recorded_on_running_kernel(info, kernel_id) ||
        (own && kernel_id.empty() && recorded_build_id(info, kKernelPath).empty() && own->build_id() == native_id);
    identity.build_id = build_id;
    LazyModule::Opener open = [=, this] { return find_recorded_vdso(is_64_bit, build_id, is_same_kernel); };
    return *add(key, identity, std::move(open)).module;
  }

  [[nodiscard]] std::unique_ptr<ElfFile> find_recorded_vdso(bool is_64_bit, const BuildId& build_id,
                                                            bool is_same_kernel) const {
    const auto fits = [&](const std::unique_ptr<ElfFile>& elf) { return elf && elf->is_64_bit() == is_64_bit; };
    if (auto elf = ElfFile::open(options.vdso); fits(elf) && finder.check_build_id(*elf, build_id)) return elf;
    for (const std::string_view name : {"vdso.so", "vdso32.so"}) {
      if (options.recording_folder.empty()) break;
      auto elf = ElfFile::open(fmt::format("{}/{}", options.recording_folder, name));
      if (fits(elf) && finder.check_build_id(*elf, build_id)) return elf;
    }
    if (is_same_kernel || !build_id.empty()) {
      if (auto elf = running_vdso(is_64_bit); fits(elf) && (build_id.empty() || elf->build_id() == build_id))
        return elf;
    }
    std::unique_ptr<ElfFile> cached = finder.find_binary("[vdso]", build_id);
    return fits(cached) ? std::move(cached) : nullptr;
  }

  SearchOptions options;
  const RecordingInfo& info;
  Diagnostics& diagnostics;
  FileFinder finder;
  LiveFiles live_files;
  std::uint32_t numbered_files = 0;
  /// From the kernel's own mapping record.
  BuildId kernel_id;
  std::uint32_t module_count = 0;
  /// By id.
  std::map<std::uint32_t, OwnedModule> modules;
  absl::flat_hash_map<ModuleKey, EvictedFile> evicted_files;
  absl::flat_hash_map<ModuleKey, KnownModule> known;
};

ModuleStore::ModuleStore(SearchOptions options, const RecordingInfo& info, Diagnostics& diagnostics) {
  check_search_options(options);
  state_ = std::make_unique<State>(std::move(options), info, diagnostics);
}

ModuleStore::~ModuleStore() = default;

const Module& ModuleStore::module_for(const MmapRecord& mapping, std::optional<std::uint64_t> time_ns) {
  const ModuleKind kind = kind_of(mapping);
  if (kind == ModuleKind::kernel) return state_->kernel_code(mapping);
  if (is_guest(mapping.mode) || (kind != ModuleKind::file && kind != ModuleKind::vdso)) {
    return state_->without_file(kind, mapping.path);
  }
  if (kind == ModuleKind::vdso) return state_->vdso(mapping);
  // Like .NET's JIT code, its precompiled code keeps frame pointers and has no ELF file.
  if (identity_in(mapping).number == 0 && is_dotnet_image(mapping, state_->options.sysroot)) {
    return state_->without_file(ModuleKind::anonymous, mapping.path);
  }
  return state_->options.live ? state_->live_file(mapping, time_ns) : state_->recorded_file(mapping, kind);
}

std::optional<std::uint64_t> ModuleStore::embedded_start(const MmapRecord& mapping,
                                                         std::optional<std::uint64_t> time_ns) {
  const SearchOptions& options = state_->options;
  if (kind_of(mapping) != ModuleKind::file || mapping.offset.value == 0) return std::nullopt;
  // A reader opens a file only once it is hit, and one with a recorded build id is nearly always plain ELF.
  if (!options.live && !state_->build_id_of(mapping).empty()) return std::nullopt;
  const Module& module = module_for(mapping, time_ns);
  if (module.kind() != ModuleKind::file ||
      (module.elf() != nullptr && load_bias(*module.elf(), mapping.range, mapping.offset)))
    return std::nullopt;
  // A JIT's code cache can be such a file too, with thousands of mappings.
  constexpr unsigned kMostFailedSearches = 16;
  unsigned& failures = state_->modules.at(module.id()).failed_embedded_searches;
  if (failures == kMostFailedSearches) return std::nullopt;
  const std::optional<std::uint64_t> start =
      options.live
          ? LiveFiles::find_embedded(mapping)
          : find_embedded_elf(open_regular_file(std::string(mapping.path), options.sysroot).get(), mapping.offset);
  if (!start) ++failures;
  return start;
}

std::vector<std::shared_ptr<const Module>> ModuleStore::evictable() const {
  std::vector<std::shared_ptr<const Module>> modules;
  for (const auto& [id, owned] : state_->modules) {
    const ModuleKind kind = owned.module->kind();
    if (kind == ModuleKind::file || kind == ModuleKind::anonymous) modules.push_back(owned.module);
  }
  return modules;
}

bool ModuleStore::was_unlinked(const Module& module, std::optional<std::uint32_t> pid) const {
  return module.kind() == ModuleKind::file && module.elf() != nullptr &&
         LiveFiles::was_unlinked(std::string(split_embedded_path(module.path()).file),
                                 state_->modules.at(module.id()).stamp, pid);
}

void ModuleStore::evict(const Module& module) {
  constexpr std::size_t kMostEvictedFiles = 1024;
  State& state = *state_;
  const OwnedModule owned = std::move(state.modules.extract(module.id()).mapped());
  // A file that was written in place has a newer module under the same key.
  if (state.find(owned.key) == &module) state.known.erase(owned.key);
  if (module.file_identity().number != 0 && module.elf() != nullptr) {
    if (state.evicted_files.size() == kMostEvictedFiles) state.evicted_files.clear();
    state.evicted_files[owned.key] = {module.file_identity(), owned.stamp};
  }
  state.live_files.release(owned.copied_bytes);
  owned.module->close();
}

}  // namespace regprof
