#pragma once

#include <optional>
#include <string>

#include "base/build_id.h"

namespace regprof {

struct RecordingInfo;

/// The name under which recordings list the kernel.
inline constexpr std::string_view kKernelPath = "[kernel.kallsyms]";

/// Empty if the kernel does not tell.
[[nodiscard]] const BuildId& running_kernel_build_id();

/// "_text" or "_stext", and its address, which is zero if the kernel hides it. `root` is where /proc is looked for.
[[nodiscard]] std::optional<std::pair<std::string, std::uint64_t>> kernel_text_symbol(const std::string& root = "");

/// Empty if the recording gives none for `path`.
[[nodiscard]] BuildId recorded_build_id(const RecordingInfo& info, std::string_view path);

/// By the kernel's build id, which is `kernel_id` or else the one in `info`. Without one, by the host and the release.
[[nodiscard]] bool was_recorded_on_running_kernel(const RecordingInfo& info, const BuildId& kernel_id = {});

}  // namespace regprof
