#pragma once

// What /proc says that a process runs and where, as the texts of labels.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace regprof {

/// Which facts to read.
struct FactChoice {
  bool command_line = false;
  bool cgroup = false;

  [[nodiscard]] bool any() const { return command_line || cgroup; }
};

/// Each is empty if it is not known.
struct ProcessFacts {
  std::string command_line;
  std::string cgroup;
  /// It was gone when these were read.
  bool has_ended = false;

  /// Takes those that `newer` knows.
  void update(const ProcessFacts& newer);
  /// As CommRecord::process_labels.
  [[nodiscard]] std::string encoded_labels() const;
};

/// A command line longer than this loses its middle, since compilers and JVMs have what matters at both ends.
inline constexpr std::size_t kMostCommandLineBytes = 2048;

/// A process has no command line in the middle of an exec, or once it exits. Nor has a kernel thread.
[[nodiscard]] ProcessFacts read_process_facts(std::uint32_t pid, FactChoice choice);

/// From the contents of /proc/PID/cmdline: the arguments with spaces between them, as `ps` shows them.
[[nodiscard]] std::string command_line_in(std::string_view arguments);
/// From the contents of /proc/PID/cgroup: its path in the hierarchy that says most about it.
[[nodiscard]] std::string cgroup_in(std::string_view memberships);
/// The innermost systemd unit in a cgroup's path, such as "nginx.service". Slices are not counted.
[[nodiscard]] std::string_view unit_of_cgroup(std::string_view path);
/// The container's id as `docker ps` shortens it, or its name under LXC and systemd-nspawn.
[[nodiscard]] std::string_view container_of_cgroup(std::string_view path);

}  // namespace regprof
