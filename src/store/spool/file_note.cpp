#include "store/spool/file_note.h"

#include <fmt/format.h>

#include <climits>
#include <filesystem>

#include "base/os/file.h"
#include "base/text/text.h"
#include "perfdata/read/recording_header.h"
#include "regprof/error.h"

namespace regprof::store {
namespace {

constexpr std::string_view kNoteStart = "regprof-note ";
constexpr std::uintmax_t kMostNoteBytes = PATH_MAX + 64;

}  // namespace

FileNote FileNote::of(const std::string& recording_path) {
  const RecordingInfo info = read_recording_header(recording_path);
  return {std::filesystem::absolute(recording_path), info.clock ? info.clock->time_ns : 0};
}

std::string FileNote::text() const { return fmt::format("{}{} {}", kNoteStart, began_ns, path); }

std::optional<FileNote> FileNote::parse(std::string_view text) {
  if (!text.starts_with(kNoteStart)) return std::nullopt;
  text.remove_prefix(kNoteStart.size());
  const std::size_t space = text.find(' ');
  const std::optional<std::uint64_t> began = parse_unsigned(text.substr(0, space));
  if (!began || space == std::string_view::npos) return std::nullopt;
  return FileNote{std::string(text.substr(space + 1)), *began};
}

std::optional<FileNote> FileNote::read(const std::string& entry_path) {
  if (std::error_code ignored; std::filesystem::file_size(entry_path, ignored) > kMostNoteBytes) return std::nullopt;
  return parse(read_file(entry_path).value_or(""));
}

bool FileNote::describes(const std::string& file) const try {
  std::error_code ignored;
  return std::filesystem::is_regular_file(file, ignored) && of(file).began_ns == began_ns;
} catch (const Error&) {
  return false;
}

std::optional<std::string> FileNote::find() const {
  for (const std::string& file : {path, path + ".old"}) {
    if (describes(file)) return file;
  }
  return std::nullopt;
}

}  // namespace regprof::store
