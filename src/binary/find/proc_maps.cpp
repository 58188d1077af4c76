#include "binary/find/proc_maps.h"

#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "base/os/file.h"
#include "base/text/text.h"
#include "binary/find/live_files.h"

namespace regprof {
namespace {

/// "A-B" or "A:B", in hex.
std::optional<std::pair<std::uint64_t, std::uint64_t>> parse_hex_pair(std::string_view text, char separator) {
  const std::size_t middle = text.find(separator);
  if (middle == std::string_view::npos) return std::nullopt;
  const auto first = parse_hex(text.substr(0, middle));
  const auto second = parse_hex(text.substr(middle + 1));
  return first && second ? std::optional(std::pair(*first, *second)) : std::nullopt;
}

}  // namespace

std::optional<MmapRecord> parse_maps_line(std::string_view line) {
  const auto range = parse_hex_pair(take_word(line), '-');
  const std::string_view permissions = take_word(line);
  const auto offset = parse_hex(take_word(line));
  const auto device = parse_hex_pair(take_word(line), ':');
  const auto inode = parse_unsigned(take_word(line));
  if (!range || range->first >= range->second || permissions.size() != 4 || !offset || !device || !inode) {
    return std::nullopt;
  }
  const bool is_anonymous = line.empty() || line.starts_with("[anon:");
  return MmapRecord{.range = {{range->first}, {range->second}},
                    .offset = {*offset},
                    .path = is_anonymous ? "//anon" : line,
                    .executable = permissions[2] == 'x',
                    .device_major = static_cast<std::uint32_t>(device->first),
                    .device_minor = static_cast<std::uint32_t>(device->second),
                    .inode = *inode};
}

std::optional<std::vector<Range<Address>>> executable_ranges(std::uint32_t pid) {
  std::vector<Range<Address>> ranges;
  if (pid == 0 || pid > INT32_MAX) return std::nullopt;
  if (kill(static_cast<pid_t>(pid), 0) != 0 && errno == ESRCH) return ranges;
  // The /proc of another pid namespace has some other process under this number.
  std::error_code error;
  if (std::filesystem::read_symlink("/proc/self", error) != std::to_string(getpid())) return std::nullopt;
  const std::optional<std::string> maps = read_file(live_task_folder(pid) + "/maps");
  // A thread that exits meanwhile shows nothing, though its process may live on.
  if (!maps || maps->empty()) return std::nullopt;
  for (const std::string_view line : split(*maps, '\n')) {
    const std::optional<MmapRecord> mapping = parse_maps_line(line);
    if (mapping && mapping->executable) ranges.push_back(mapping->range);
  }
  return ranges;
}

}  // namespace regprof
