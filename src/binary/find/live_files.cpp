#include "binary/find/live_files.h"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>
#include <chrono>

#include "base/text/quantity.h"
#include "binary/find/embedded_elf.h"
#include "binary/find/file_finder.h"
#include "binary/find/file_identity.h"
#include "binary/find/process_memory.h"

namespace regprof {
namespace {

// A mapping outlives a rename or an unlink, but not a write in place. That befalls a user's own builds rather than
// the system's files, so small ones are copied.
constexpr std::size_t kLargestCopiedFile = std::size_t{2} << 20;
constexpr std::size_t kMostCopiedBytes = std::size_t{16} << 20;

bool is_system_path(std::string_view path) { return path.starts_with("/usr/") || path.starts_with("/lib"); }

FileStamp stamp_of(const struct stat& status) {
  constexpr std::uint64_t kSecond = 1'000'000'000;
  return {status.st_dev, status.st_ino,
          static_cast<std::int64_t>(static_cast<std::uint64_t>(status.st_mtim.tv_sec) * kSecond +
                                    static_cast<std::uint64_t>(status.st_mtim.tv_nsec))};
}

/// None unless the file at `place` has the same device and inode as `earlier`.
std::optional<FileStamp> stamp_at(const std::string& place, const FileStamp& earlier) {
  struct stat status{};
  const bool is_same_file =
      stat(place.c_str(), &status) == 0 && status.st_dev == earlier.device && status.st_ino == earlier.inode;
  return is_same_file ? std::optional(stamp_of(status)) : std::nullopt;
}

bool was_written_after(const FileStamp& stamp, std::uint64_t time_ns) {
  // The recorder is never this late, so the time is of another clock, as in a time namespace.
  constexpr std::uint64_t kLongestDelayNs = 10'000'000'000;
  const std::uint64_t delay_ns = monotonic_ns() - time_ns;
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  const std::uint64_t age_ns = static_cast<std::uint64_t>(now.count()) - static_cast<std::uint64_t>(stamp.modified_ns);
  return delay_ns < kLongestDelayNs && age_ns < delay_ns;
}

std::string extent_path(const std::string& task, const MmapRecord& mapping) {
  return fmt::format("{}/map_files/{:x}-{:x}", task, mapping.range.start.value, mapping.range.end.value);
}

}  // namespace

std::string live_task_folder(std::uint32_t pid) {
  const auto is_live = [](const std::string& folder) {
    struct stat status{};
    return stat((folder + "/root").c_str(), &status) == 0;
  };
  std::string process = fmt::format("/proc/{}", pid);
  if (is_live(process) || errno != ENOENT) return process;
  const std::unique_ptr<DIR, int (*)(DIR*)> tasks(opendir((process + "/task").c_str()), closedir);
  while (const dirent* task = tasks ? readdir(tasks.get()) : nullptr) {
    // Not the folder under task/, which has no map_files.
    std::string thread = fmt::format("/proc/{}", static_cast<const char*>(task->d_name));
    if (task->d_name[0] != '.' && is_live(thread)) return thread;
  }
  return process;
}

std::string process_root(const MmapRecord& mapping) { return live_task_folder(mapping.pid) + "/root"; }

LiveFile LiveFiles::take_if_mapped(FileDescriptor file, const MmapRecord& mapping,
                                   std::optional<std::uint64_t> time_ns) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return {};
  if (mapping.build_id.empty() && mapping.inode != 0 && !has_inode(file.get(), identity_in(mapping))) return {};
  std::unique_ptr<ElfFile> elf =
      ElfFile::open(std::move(file), std::string(mapping.path), split_embedded_path(mapping.path).start);
  if (!mapping.build_id.empty() && (!elf || elf->build_id() != mapping.build_id)) return {};
  if (elf && mapping.build_id.empty() && time_ns && was_written_after(stamp_of(status), *time_ns)) {
    // No time of writing equals this stamp's, so the file's next mapping is looked at anew.
    return {.was_reached = true, .was_overwritten = true, .stamp = {status.st_dev, status.st_ino, -1}};
  }

  const Bytes bytes = elf ? elf->bytes() : Bytes{};
  const bool is_copied = elf && !is_system_path(mapping.path) && bytes.size() <= kLargestCopiedFile &&
                         copied_bytes_ + bytes.size() <= kMostCopiedBytes;
  const std::size_t copied_bytes = is_copied ? bytes.size() : 0;
  if (is_copied) elf = ElfFile::from_image({bytes.begin(), bytes.end()}, elf->path());
  copied_bytes_ += copied_bytes;
  return {.elf = std::move(elf), .was_reached = true, .stamp = stamp_of(status), .copied_bytes = copied_bytes};
}

LiveFile LiveFiles::open(const MmapRecord& mapping, std::optional<std::uint64_t> time_ns) {
  const std::string path(without_deleted_mark(split_embedded_path(mapping.path).file));
  // Two file systems can have the same inode number at the same path, so without the device our own view goes last.
  if (FileDescriptor file = open_regular_file(path);
      !mapping.build_id.empty() || is_on_device(file.get(), identity_in(mapping))) {
    if (LiveFile found = take_if_mapped(std::move(file), mapping, time_ns); found.was_reached) return found;
  }

  // map_files needs privilege and the mapping's present extent; the others serve where either is lacking.
  const std::string task = live_task_folder(mapping.pid);
  std::vector<std::pair<std::string, std::string>> places{{extent_path(task, mapping), ""}, {path, task + "/root"}};
  if (!mapping.build_id.empty() || mapping.inode != 0) places.emplace_back(task + "/exe", "");
  places.emplace_back(path, "");
  for (const auto& [place, root] : places) {
    LiveFile found = take_if_mapped(open_regular_file(place, root), mapping, time_ns);
    found.is_elsewhere = true;
    if (found.was_reached) return found;
  }
  // An ordinary user cannot open a deleted file through /proc, but can read the memory that it is mapped to.
  std::unique_ptr<ElfFile> rebuilt = elf_from_memory(mapping);
  const bool was_rebuilt = rebuilt != nullptr;
  return {.elf = std::move(rebuilt), .was_reached = was_rebuilt, .is_elsewhere = true};
}

std::optional<std::uint64_t> LiveFiles::find_embedded(const MmapRecord& mapping) {
  const std::string task = live_task_folder(mapping.pid);
  FileDescriptor file = open_regular_file(extent_path(task, mapping));
  if (!file) file = open_regular_file(std::string(mapping.path), task + "/root");
  if (!file) file = open_regular_file(std::string(mapping.path));
  return find_embedded_elf(file.get(), mapping.offset);
}

bool LiveFiles::was_rewritten(const MmapRecord& mapping, const FileStamp& stamp) {
  const std::string path(split_embedded_path(mapping.path).file);
  std::optional<FileStamp> now = stamp_at(path, stamp);
  if (!now) now = stamp_at(process_root(mapping) + path, stamp);
  if (!now) now = stamp_at(extent_path(live_task_folder(mapping.pid), mapping), stamp);
  return now && now != stamp;
}

bool LiveFiles::was_unlinked(const std::string& path, const FileStamp& stamp, std::optional<std::uint32_t> pid) {
  return !stamp_at(path, stamp) && !(pid && stamp_at(live_task_folder(*pid) + "/root" + path, stamp));
}

}  // namespace regprof
