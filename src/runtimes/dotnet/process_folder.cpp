#include "runtimes/dotnet/process_folder.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <filesystem>

#include "base/text/text.h"

namespace regprof::dotnet {

ProcessFolder::ProcessFolder(std::uint32_t pid)
    : pid_(pid), folder_(open(fmt::format("/proc/{}", pid).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {
  std::error_code error;
  has_other_root_ = !std::filesystem::equivalent(path_of("root"), "/", error) && !error;
}

std::string ProcessFolder::path_of(std::string_view entry) const {
  return fmt::format("/proc/self/fd/{}/{}", folder_.get(), entry);
}

bool ProcessFolder::is_running() const {
  // The first field is the size of its memory, which an exiting process gives up early.
  return !read_file(path_of("statm")).value_or("0").starts_with('0');
}

std::vector<ProcessFolder::OpenFile> ProcessFolder::open_files() const {
  std::vector<OpenFile> files;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_of("fd"), error), end; entry != end; entry.increment(error)) {
    files.push_back({entry->path().filename(), std::filesystem::read_symlink(entry->path(), error)});
  }
  return files;
}

bool ProcessFolder::still_has(const OpenFile& file) const {
  std::error_code error;
  return std::filesystem::read_symlink(path_of("fd/" + file.number), error).string() == file.path;
}

FileDescriptor ProcessFolder::reopen(const OpenFile& file) const {
  FileDescriptor opened = open_regular_file(path_of("fd/" + file.number));
  return still_has(file) ? std::move(opened) : FileDescriptor();
}

FileDescriptor ProcessFolder::locate(const std::string& path) const {
  return open_path_only(path, path_of(path.starts_with('/') ? "root" : "cwd"));
}

FileDescriptor ProcessFolder::open_by_path(const std::string& path) const {
  FileDescriptor file = open_regular_file(path, path_of("root"));
  return file || has_other_root_ || is_running() ? std::move(file) : open_regular_file(path);
}

std::optional<std::string> ProcessFolder::variable(std::string_view name) const {
  const std::string environment = read_file(path_of("environ")).value_or("");
  for (const std::string_view entry : split(environment, '\0')) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      return std::string(entry.substr(name.size() + 1));
  }
  return std::nullopt;
}

std::optional<std::string> ProcessFolder::setting(std::string_view name) const {
  const std::optional<std::string> value = variable(fmt::format("DOTNET_{}", name));
  return value ? value : variable(fmt::format("COMPlus_{}", name));
}

}  // namespace regprof::dotnet
