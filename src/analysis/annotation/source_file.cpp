#include "analysis/annotation/source_file.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/os/file.h"
#include "base/text/text.h"
#include "runtimes/own_code.h"

namespace regprof {
namespace {

/// The file extensions of languages that have line tables, and of the inputs of code generators.
constexpr std::string_view kSourceExtensions =
    "adb ads asm c c++ cc cjs clj cp cpp cppm cr cs cu cuh cxx d dart def erl f f03 f08 f77 f90 f95 for go h h++ hh "
    "hpp "
    "hs hxx icc ii inc inl ipp ispc ixx java jl js kt l ll lua m mjs ml mli mm mojo nim odin pas php pxd pxi py pyx rb "
    "rl rs s scala swift sx tcc tpp ts txx v vala y yy zig "
    "erb gemspec phtml pyw rake ru wsgi";

/// Empty without /proc.
std::string real_path_of(const FileDescriptor& file) {
  std::array<char, PATH_MAX> path;
  const ssize_t length = readlink(fmt::format("/proc/self/fd/{}", file.get()).c_str(), path.data(), path.size());
  return {path.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0))};
}

bool starts_as_script_of(const FileDescriptor& file, std::string_view runtime) {
  std::array<char, 128> start;
  const ssize_t length = runtime.empty() ? 0 : pread(file.get(), start.data(), start.size(), 0);
  std::string_view line(start.data(), static_cast<std::size_t>(std::max<ssize_t>(length, 0)));
  line = line.substr(0, line.find('\n'));
  // The runtime's name comes from the recording too, so only a known one counts.
  return line.starts_with("#!") && own_code_of(runtime) != nullptr && line.find(runtime) != std::string_view::npos;
}

/// Compilers end a line at LF, CRLF or CR.
std::vector<std::string> numbered_lines(std::string_view text) {
  if (text.starts_with("\xef\xbb\xbf")) text.remove_prefix(3);
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t length = std::min(text.find_first_of("\r\n"), text.size());
    lines.emplace_back(text.substr(0, length));
    text.remove_prefix(std::min(length + (text.substr(length, 2) == "\r\n" ? 2 : 1), text.size()));
  }
  return lines;
}

}  // namespace

bool is_source_path(std::string_view path) {
  const std::string_view name = base_name(path);
  const std::size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return path.find("/include/c++/") != std::string_view::npos;
  const std::vector<std::string_view> extensions = split(kSourceExtensions, ' ');
  return dot != 0 && std::ranges::count(extensions, lower_case(name.substr(dot + 1))) != 0;
}

std::optional<SourceFile> read_source_file(const std::string& path, const std::string& sysroot,
                                           std::string_view runtime) {
  if (!is_source_path(path) && runtime.empty()) return std::nullopt;
  FileDescriptor file = open_regular_file(path, sysroot);
  if (!file && !sysroot.empty()) file = open_regular_file(path);
  if (const OwnCode* own_code = path.starts_with('/') ? nullptr : own_code_of(runtime)) {
    for (const std::string_view root : own_code->source_roots) {
      if (!file) file = open_regular_file(std::string(root) + path);
    }
  }
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) return std::nullopt;
  // Files in /proc report a size of zero, and some never end.
  if (status.st_size == 0 || status.st_size > limits::kSourceFileBytes) return std::nullopt;
  if (!(is_source_path(path) && is_source_path(real_path_of(file))) && !starts_as_script_of(file, runtime))
    return std::nullopt;

  const std::optional<std::string> text = read_to_end(file.get());
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  return SourceFile{numbered_lines(*text), status.st_mtim.tv_sec};
}

std::int64_t recording_time(const std::string& path) {
  struct stat status{};
  const int result = path == "-" ? fstat(STDIN_FILENO, &status) : stat(path.c_str(), &status);
  return result == 0 && !S_ISFIFO(status.st_mode) ? status.st_mtim.tv_sec : INT64_MAX;
}

}  // namespace regprof
