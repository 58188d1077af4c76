#include "capture/events/kernel_bugs.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <algorithm>
#include <charconv>
#include <initializer_list>

#include "base/os/file.h"
#include "base/text/text.h"

namespace regprof {
namespace {

/// From the start of a text such as "6.1.27-1". The numbers that it lacks are zero.
KernelVersion leading_version(std::string_view text) {
  KernelVersion version;
  for (unsigned* number : {&version.major, &version.minor, &version.patch}) {
    const char* end = std::from_chars(text.data(), text.data() + text.size(), *number).ptr;
    text.remove_prefix(static_cast<std::size_t>(end - text.data()));
    if (!text.starts_with('.')) break;
    text.remove_prefix(1);
  }
  return version;
}

bool is_same_series(KernelVersion left, KernelVersion right) {
  return left.major == right.major && left.minor == right.minor;
}

/// `backports` has, for each older stable series, the first release that is known to have the fix.
bool has_fix(KernelVersion version, KernelVersion mainline, std::initializer_list<KernelVersion> backports) {
  return version >= mainline || std::ranges::any_of(backports, [&](KernelVersion backport) {
           return is_same_series(version, backport) && version >= backport;
         });
}

/// The kernel's configuration is often not installed, least of all in a container. Its symbols' names show the same
/// to everyone.
bool is_built_without_hardened_usercopy(const std::string& proc) {
  const std::string symbols = read_file(proc + "/kallsyms").value_or("");
  const bool lists_functions = symbols.find(" copy_from_user_nofault\n") != std::string::npos;
  return lists_functions && symbols.find(" __check_object_size") == std::string::npos;
}

bool is_booted_without_hardened_usercopy(const std::string& proc) {
  constexpr std::string_view kParameter = "hardened_usercopy=";
  const std::string command_line = read_file(proc + "/cmdline").value_or("");
  bool is_off = false;
  for (const std::string_view word : split(command_line, ' ')) {
    // What follows is for init.
    if (word == "--") break;
    if (!word.starts_with(kParameter)) continue;
    const std::string value = lower_case(word.substr(kParameter.size()));
    is_off = value == "off" || value == "0" || value.starts_with('n');
  }
  return is_off;
}

}  // namespace

KernelVersion KernelVersion::parse(std::string_view release, std::string_view details) {
  KernelVersion version = leading_version(release);
  if (version.patch != 0) return version;
  while (!details.empty()) {
    const std::string_view word = take_word(details);
    // A package's version can begin with an epoch, as in "1:6.1.63-1".
    const KernelVersion stated = leading_version(word.substr(word.find(':') + 1));
    if (is_same_series(stated, version)) version = std::max(version, stated);
  }
  return version;
}

KernelVersion KernelVersion::running() {
  utsname system{};
  uname(&system);
  const std::string signature = read_file("/proc/version_signature").value_or("");
  return parse(system.release, fmt::format("{} {}", static_cast<const char*>(system.version), trim(signature)));
}

std::string KernelVersion::text() const { return fmt::format("{}.{}.{}", major, minor, patch); }

bool bpf_user_reads_can_deadlock(KernelVersion version, const std::string& proc) {
  if (version < KernelVersion{5, 19} || has_fix(version, {6, 4}, {{6, 1, 36}, {6, 3, 10}})) return false;
  return !is_booted_without_hardened_usercopy(proc) && !is_built_without_hardened_usercopy(proc);
}

bool build_id_flag_leaks(KernelVersion version) { return !has_fix(version, {7, 3}, {{6, 1, 193}, {6, 12, 122}}); }

}  // namespace regprof
