#include "runtimes/dotnet/diagnostics/map_folders.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

namespace regprof::dotnet {
namespace {

std::string aside_name(const std::string& name) { return fmt::format("{}.aside-{}", name, getpid()); }

bool is_file_of(uid_t user, int folder, const std::string& name) {
  struct stat status{};
  return fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
         status.st_uid == user;
}

}  // namespace

MapFolders::MapFolders(const ProcessFolder& process, std::uint32_t own_pid)
    : map_name_(fmt::format("perf-{}.map", own_pid)), info_name_(fmt::format("perfinfo-{}.map", own_pid)) {
  // Which of them it takes depends on its version.
  for (const std::optional<std::string>& path :
       {process.setting("PerfMapJitDumpPath"), std::optional<std::string>("/tmp"), process.variable("TMPDIR")}) {
    FileDescriptor folder = path ? process.locate(*path) : FileDescriptor();
    if (!path || !folder) continue;
    const int number = folders_.emplace_back(std::move(folder)).get();
    move_aside(number, map_name_);
    move_aside(number, info_name_);
  }
}

MapFolders::~MapFolders() {
  for (const auto& [folder, name] : moved_) renameat(folder, aside_name(name).c_str(), folder, name.c_str());
}

void MapFolders::move_aside(int folder, const std::string& name) {
  if (renameat(folder, name.c_str(), folder, aside_name(name).c_str()) == 0) return moved_.push_back({folder, name});
  struct stat status{};
  if (fstatat(folder, name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) are_clear_ = false;
}

FileDescriptor MapFolders::take_map(uid_t user) {
  const std::string taken = map_name_ + std::string(kTakenMark);
  FileDescriptor map;
  for (const FileDescriptor& folder : folders_) {
    if (is_file_of(user, folder.get(), info_name_)) unlinkat(folder.get(), info_name_.c_str(), 0);
    if (map || !is_file_of(user, folder.get(), map_name_)) continue;
    if (renameat(folder.get(), map_name_.c_str(), folder.get(), taken.c_str()) != 0) continue;
    map = open_regular_file(taken, fmt::format("/proc/self/fd/{}", folder.get()));
    unlinkat(folder.get(), taken.c_str(), 0);
  }
  return map;
}

}  // namespace regprof::dotnet
