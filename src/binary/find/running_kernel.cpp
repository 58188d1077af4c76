#include "binary/find/running_kernel.h"

#include <sys/utsname.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text/text.h"
#include "elf/elf_notes.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

const BuildId& running_kernel_build_id() {
  static const BuildId id = [] {
    const std::string notes = read_file("/sys/kernel/notes").value_or("");
    return BuildId(find_build_id_note(bytes_of(notes), std::endian::native));
  }();
  return id;
}

/// The first symbols are the kernel's lowest. Reading them all would take longer than a short recording does.
std::optional<std::pair<std::string, std::uint64_t>> kernel_text_symbol(const std::string& root) {
  constexpr int kMostBlocks = 256;
  const FileDescriptor symbols = open_regular_file(root + "/proc/kallsyms");
  std::string text;
  std::optional<std::pair<std::string, std::uint64_t>> found;
  for (int block = 0; block < kMostBlocks && !found; ++block) {
    const std::size_t kept = text.size();
    text.resize(kept + 4096);
    const ssize_t count = read(symbols.get(), &text[kept], 4096);
    if (count <= 0) break;
    text.resize(kept + static_cast<std::size_t>(count));
    const std::size_t whole = text.rfind('\n') + 1;
    for (std::string_view line : lines_of(std::string_view(text).substr(0, whole))) {
      const std::uint64_t address = parse_hex(take_word(line)).value_or(0);
      take_word(line);
      if (line == "_text" || (line == "_stext" && !found)) found = {std::string(line), address};
    }
    text.erase(0, whole);
  }
  return found;
}

BuildId recorded_build_id(const RecordingInfo& info, std::string_view path) {
  const auto entry = info.build_ids.find(path);
  return entry != info.build_ids.end() ? entry->second : BuildId{};
}

bool was_recorded_on_running_kernel(const RecordingInfo& info, const BuildId& kernel_id) {
  const BuildId recorded = kernel_id.empty() ? recorded_build_id(info, kKernelPath) : kernel_id;
  if (!recorded.empty() && !running_kernel_build_id().empty()) return recorded == running_kernel_build_id();
  utsname host{};
  return uname(&host) == 0 && info.kernel_release == host.release && info.hostname == host.nodename;
}

}  // namespace regprof
