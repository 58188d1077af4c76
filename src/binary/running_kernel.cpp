#include "binary/running_kernel.h"

#include <sys/utsname.h>

#include "base/file.h"
#include "binary/elf_notes.h"
#include "format/recording_info.h"

namespace regprof {

const BuildId& running_kernel_build_id() {
  static const BuildId id = [] {
    const std::string notes = read_file("/sys/kernel/notes").value_or("");
    return BuildId(find_build_id_note(bytes_of(notes), std::endian::native));
  }();
  return id;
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
