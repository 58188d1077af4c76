#include "capture/target/cgroup.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <thread>

#include "base/os/file.h"
#include "base/text/text.h"
#include "capture/target/mount_table.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool is_cgroup(const std::string& folder) { return access((folder + "/cgroup.procs").c_str(), F_OK) == 0; }

std::vector<std::uint32_t> members_of(const std::string& folder) {
  std::vector<std::uint32_t> pids;
  const std::string members = read_file(folder + "/cgroup.procs").value_or("");
  for (const std::string_view line : lines_of(members)) {
    // A member outside our pid namespace is listed as zero.
    if (const auto pid = parse_unsigned(line).value_or(0); pid != 0) pids.push_back(static_cast<std::uint32_t>(pid));
  }
  return pids;
}

/// False while it has a member.
bool remove_cgroup_tree(const std::string& folder) {
  for (const std::string& name : names_in_folder(folder)) {
    if (const std::string child = fmt::format("{}/{}", folder, name); is_cgroup(child)) remove_cgroup_tree(child);
  }
  return rmdir(folder.c_str()) == 0 || errno != EBUSY;
}

}  // namespace

std::string find_cgroup(const std::string& name) {
  const std::string mount = find_perf_cgroup_mount();
  if (!mount.empty() && is_cgroup(mount + "/" + name)) return mount + "/" + name;
  if (is_cgroup(name)) return name;
  if (mount.empty()) {
    throw Error("no cgroup hierarchy is mounted", "Mount one with `sudo mount -t cgroup2 none /sys/fs/cgroup`.");
  }
  throw Error(fmt::format("there is no cgroup '{}'", name),
              fmt::format("Give its folder, or its name below {}, as /proc/PID/cgroup shows it.", mount));
}

std::vector<std::uint32_t> processes_in_cgroup(const std::string& folder) {
  std::vector<std::uint32_t> pids = members_of(folder);
  for (const std::string& name : names_in_folder(folder)) {
    const std::string child = fmt::format("{}/{}", folder, name);
    if (!is_cgroup(child)) continue;
    const std::vector<std::uint32_t> below = processes_in_cgroup(child);
    pids.insert(pids.end(), below.begin(), below.end());
  }
  return pids;
}

std::string perf_cgroup_path(std::string_view task) {
  const std::string memberships = read_file(fmt::format("/proc/{}/cgroup", task)).value_or("");
  std::string unified;
  for (std::string_view line : lines_of(memberships)) {
    // "ID:CONTROLLERS:PATH", with no controllers for version 2.
    line.remove_prefix(line.find(':') + 1);
    const std::string_view path = line.substr(line.find(':') + 1);
    if (line.starts_with("perf_event:")) return std::string(path);
    if (line.starts_with(':')) unified = path;
  }
  return unified;
}

std::string own_cgroup() {
  const std::string mount = find_perf_cgroup_mount();
  const std::string path = perf_cgroup_path("self");
  std::string folder = path == "/" ? mount : mount + path;
  // A container can have a part of the hierarchy mounted, while its paths start at the root.
  const bool is_ours =
      !mount.empty() && std::ranges::count(members_of(folder), static_cast<std::uint32_t>(getpid())) != 0;
  return is_ours ? folder : "";
}

bool move_to_cgroup(std::uint32_t pid, const std::string& folder) {
  const FileDescriptor members(open((folder + "/cgroup.procs").c_str(), O_WRONLY | O_CLOEXEC));
  return members && write_all(members.get(), bytes_of(std::to_string(pid)));
}

void dissolve_cgroup(const std::string& folder) {
  // Members can fork meanwhile, and one that exits cannot be moved.
  constexpr int kMostRounds = 1000;
  const std::string parent = folder.substr(0, folder.rfind('/'));
  for (int round = 0; round < kMostRounds; ++round) {
    for (const std::uint32_t pid : processes_in_cgroup(folder)) move_to_cgroup(pid, parent);
    if (remove_cgroup_tree(folder)) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

}  // namespace regprof
