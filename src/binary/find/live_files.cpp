#include "binary/find/live_files.h"

#include <dirent.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <cerrno>

#include "binary/find/file_finder.h"
#include "binary/find/file_identity.h"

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

LiveFile LiveFiles::take_if_mapped(FileDescriptor file, const MmapRecord& mapping) {
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return {};
  if (mapping.build_id.empty() && mapping.inode != 0 && !has_inode(file.get(), identity_in(mapping))) return {};
  std::unique_ptr<ElfFile> elf = ElfFile::open(std::move(file), std::string(mapping.path));
  if (!mapping.build_id.empty() && (!elf || elf->build_id() != mapping.build_id)) return {};

  const Bytes bytes = elf ? elf->bytes() : Bytes{};
  if (elf && !is_system_path(mapping.path) && bytes.size() <= kLargestCopiedFile &&
      copied_bytes_ + bytes.size() <= kMostCopiedBytes) {
    copied_bytes_ += bytes.size();
    elf = ElfFile::from_image({bytes.begin(), bytes.end()}, elf->path());
  }
  return {.elf = std::move(elf), .was_reached = true, .stamp = stamp_of(status)};
}

LiveFile LiveFiles::open(const MmapRecord& mapping) {
  const std::string path(without_deleted_mark(mapping.path));
  // Two file systems can have the same inode number at the same path, so without the device our own view goes last.
  if (FileDescriptor file = open_regular_file(path);
      !mapping.build_id.empty() || is_on_device(file.get(), identity_in(mapping))) {
    if (LiveFile found = take_if_mapped(std::move(file), mapping); found.was_reached) return found;
  }

  // map_files needs privilege and the mapping's present extent; the others serve where either is lacking.
  const std::string task = live_task_folder(mapping.pid);
  std::vector<std::pair<std::string, std::string>> places{{extent_path(task, mapping), ""}, {path, task + "/root"}};
  if (!mapping.build_id.empty() || mapping.inode != 0) places.emplace_back(task + "/exe", "");
  places.emplace_back(path, "");
  for (const auto& [place, root] : places) {
    LiveFile found = take_if_mapped(open_regular_file(place, root), mapping);
    found.is_elsewhere = true;
    if (found.was_reached) return found;
  }
  return {};
}

bool LiveFiles::was_rewritten(const MmapRecord& mapping, const FileStamp& stamp) {
  const auto stamp_at = [&](const std::string& place) -> std::optional<FileStamp> {
    struct stat status{};
    const bool is_it =
        stat(place.c_str(), &status) == 0 && status.st_dev == stamp.device && status.st_ino == stamp.inode;
    return is_it ? std::optional(stamp_of(status)) : std::nullopt;
  };
  const std::string path(mapping.path);
  std::optional<FileStamp> now = stamp_at(path);
  if (!now) now = stamp_at(process_root(mapping) + path);
  if (!now) now = stamp_at(extent_path(live_task_folder(mapping.pid), mapping));
  return now && now != stamp;
}

}  // namespace regprof
