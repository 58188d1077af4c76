#include "capture/calls/uprobe_table.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/mount.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include "base/text/text.h"
#include "capture/target/mount_table.h"
#include "capture/target/procfs.h"
#include "elf/elf_file.h"
#include "model/module.h"

namespace regprof {
namespace {

constexpr std::string_view kProbeGroup = "regprof";

/// The machine's own mount, or else one that is attached nowhere and ends with its descriptor.
FileDescriptor open_tracefs_root() {
  if (const std::string path = find_tracefs(); !path.empty()) {
    return FileDescriptor(::open(path.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
  }
  const FileDescriptor context(static_cast<int>(syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC)));
  if (!context || syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0) != 0) return {};
  return FileDescriptor(static_cast<int>(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0)));
}

bool is_running_process(std::string_view pid) {
  const std::string status = read_file(fmt::format("/proc/{}/status", pid)).value_or("");
  return !status.empty() && status.find("\nState:\tZ") == std::string::npos;
}

/// The kernel's x86 uprobes judge an instruction by its opcode byte alone. They take some vector instructions, such as
/// the one that begins glibc's AVX-512 memset, for a jump or a nop, and then skip them.
bool is_unsafe_for_uprobe(const CodeSite& site) {
  const Bytes file = site.module->elf()->bytes();
  if ((site.abi != Abi::x86_64 && site.abi != Abi::x86_32) || site.offset.value >= file.size()) return false;
  const std::byte first = file[site.offset.value];
  return first == std::byte{0xc4} || first == std::byte{0xc5} || first == std::byte{0x62};
}

}  // namespace

std::unique_ptr<UprobeTable> UprobeTable::open() {
  FileDescriptor tracefs = open_tracefs_root();
  if (!tracefs) return nullptr;
  // Never O_TRUNC, which removes everyone's probes.
  FileDescriptor definitions(openat(tracefs.get(), "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!definitions) return nullptr;
  auto table = std::make_unique<UprobeTable>(std::move(tracefs), std::move(definitions));
  table->remove_stale();
  return table;
}

bool UprobeTable::is_available() {
  const FileDescriptor tracefs = open_tracefs_root();
  return tracefs && FileDescriptor(openat(tracefs.get(), "uprobe_events", O_WRONLY | O_APPEND | O_CLOEXEC));
}

UprobeTable::UprobeTable(FileDescriptor tracefs, FileDescriptor definitions)
    : tracefs_(std::move(tracefs)), definitions_(std::move(definitions)) {}

UprobeTable::~UprobeTable() {
  for (const auto& [key, definition] : defined_) remove(definition.name);
}

void UprobeTable::forget(const Module& module) {
  for (auto& [key, definition] : defined_) {
    if (definition.module == &module) definition.module = nullptr;
  }
  std::erase_if(defined_,
                [this](const auto& entry) { return entry.second.module == nullptr && remove(entry.second.name); });
}

bool UprobeTable::remove(std::string_view name) const {
  // The kernel refuses while an event is open on it, and a later run then tries again.
  return write_all(definitions_.get(), bytes_of(fmt::format("-:{}/{}\n", kProbeGroup, name)));
}

void UprobeTable::remove_stale() const {
  const FileDescriptor listing(openat(tracefs_.get(), "uprobe_events", O_RDONLY | O_CLOEXEC));
  const std::string text = read_to_end(listing.get()).value_or("");
  const std::string prefix = fmt::format("p:{}/", kProbeGroup);
  for (std::string_view line : lines_of(text)) {
    if (!line.starts_with(prefix)) continue;
    const std::string_view name = take_word(line).substr(prefix.size());
    const std::vector<std::string_view> fields = split(name, '_');
    if (fields.size() != 4 || fields[0] != "call") continue;
    // An owner in another namespace cannot be seen, but it keeps an event open on each of its definitions.
    if (parse_unsigned(fields[1]) != own_pid_namespace() || !is_running_process(fields[2])) remove(name);
  }
}

std::optional<std::uint64_t> UprobeTable::tracepoint_for(const CodeSite& site, std::uint32_t tid,
                                                         std::span<const CodeSite> more_sites,
                                                         const std::string& fetched) {
  if (site.module == nullptr || site.abi == Abi::arm32 || is_unsafe_for_uprobe(site)) return std::nullopt;
  std::vector<FileOffset> offsets{site.offset};
  for (const CodeSite& other : more_sites) offsets.push_back(other.offset);
  const std::tuple key(site.device, site.inode, offsets, fetched);
  if (const auto known = defined_.find(key); known != defined_.end()) {
    known->second.module = site.module;
    return known->second.tracepoint;
  }

  static std::atomic<unsigned> serial;
  const std::string name = fmt::format("call_{}_{}_{}", own_pid_namespace(), getpid(), serial++);
  // This link leads to the very file that is mapped: deleted, in a container, or with blanks in its name.
  const std::string file =
      fmt::format("/proc/{}/map_files/{:x}-{:x}", tid, site.mapping.start.value, site.mapping.end.value);
  // The kernel raises this counter in each process that it patches, and lowers it when the last event is closed.
  const std::string semaphore = site.semaphore ? fmt::format("({:#x})", site.semaphore->value) : "";
  const std::string field = fetched.empty() ? "" : fmt::format(" {}={}", kFetchedField, fetched);
  // From Linux 5.4, a further line with the same name adds a site to the tracepoint.
  for (const FileOffset offset : offsets) {
    const std::string command =
        fmt::format("p:{}/{} {}:{:#x}{}{}\n", kProbeGroup, name, file, offset.value, semaphore, field);
    if (write_all(definitions_.get(), bytes_of(command))) continue;
    if (offset != site.offset) remove(name);
    return std::nullopt;
  }
  const std::string id_path = fmt::format("events/{}/{}/id", kProbeGroup, name);
  const FileDescriptor id(openat(tracefs_.get(), id_path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto tracepoint = parse_unsigned(trim(read_to_end(id.get()).value_or("")));
  defined_.emplace(key, Definition{name, tracepoint, site.module});
  return tracepoint;
}

}  // namespace regprof
