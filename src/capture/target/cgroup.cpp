#include "capture/target/cgroup.h"

#include <fmt/format.h>
#include <unistd.h>

#include "base/os/file.h"
#include "base/text/text.h"
#include "capture/target/mount_table.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

bool is_cgroup(const std::string& folder) { return access((folder + "/cgroup.procs").c_str(), F_OK) == 0; }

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
  std::vector<std::uint32_t> pids;
  const std::string members = read_file(folder + "/cgroup.procs").value_or("");
  for (const std::string_view line : lines_of(members)) {
    // A member outside our pid namespace is listed as zero.
    if (const auto pid = parse_unsigned(line).value_or(0); pid != 0) pids.push_back(static_cast<std::uint32_t>(pid));
  }
  for (const std::string& name : names_in_folder(folder)) {
    const std::string child = fmt::format("{}/{}", folder, name);
    if (!is_cgroup(child)) continue;
    const std::vector<std::uint32_t> below = processes_in_cgroup(child);
    pids.insert(pids.end(), below.begin(), below.end());
  }
  return pids;
}

}  // namespace regprof
