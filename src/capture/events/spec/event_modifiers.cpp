#include "capture/events/spec/event_modifiers.h"

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/file.h"
#include "base/text/escape.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::string_view kModifierLetters = "ukhGHIpPDeSW";

/// The kernel does not say how precise an event can be, so ask for less until it opens.
unsigned highest_precision(perf_event_attr attr) {
  attr.size = sizeof attr;
  attr.disabled = 1;
  if (attr.sample_period == 0) attr.sample_period = 0x100000;
  for (unsigned level = 3; level > 0; --level) {
    attr.precise_ip = level & 3U;
    // AMD's IBS refuses to exclude the kernel, and an ordinary user must.
    for (const bool user_only : {false, true}) {
      perf_event_attr trial = attr;
      if (user_only) trial.exclude_kernel = trial.exclude_hv = 1;
      if (FileDescriptor(static_cast<int>(syscall(SYS_perf_event_open, &trial, 0, -1, -1, PERF_FLAG_FD_CLOEXEC))))
        return level;
    }
  }
  return 0;
}

}  // namespace

bool is_modifier_list(std::string_view text) {
  return !text.empty() && text.find_first_not_of(kModifierLetters) == std::string_view::npos;
}

void apply_modifiers(std::string_view letters, perf_event_attr& attr) {
  if (const std::size_t wrong = letters.find_first_not_of(kModifierLetters); wrong != std::string_view::npos) {
    throw UsageError(
        fmt::format("'{}' is not an event modifier that regprof takes", printable(letters.substr(wrong, 1))),
        "Use u (user), k (kernel), h (hypervisor), G (guest), H (host), I (not idle), p, pp or ppp "
        "(precise), P (as precise as can be), D (pinned), e (exclusive), S (read the group's counters) or W (weak "
        "group).");
  }
  const auto has = [&](char letter) { return letters.find(letter) != std::string_view::npos; };
  // Naming one of a kind excludes the others of that kind.
  if (has('u') || has('k') || has('h')) {
    attr.exclude_user = !has('u');
    attr.exclude_kernel = !has('k');
    attr.exclude_hv = !has('h');
  }
  if (has('G') || has('H')) {
    attr.exclude_guest = !has('G');
    attr.exclude_host = !has('H');
  }
  attr.exclude_idle = has('I');
  attr.pinned = has('D');
  attr.exclusive = has('e');

  const auto precision = static_cast<unsigned>(std::ranges::count(letters, 'p'));
  if (precision > 3)
    throw UsageError("an event can have at most three p modifiers", "Use ppp, or P for the most that it allows.");
  attr.precise_ip = (has('P') ? highest_precision(attr) : precision) & 3U;
}

}  // namespace regprof
