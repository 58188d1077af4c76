#include "capture/target/mount_table.h"

#include <mntent.h>
#include <unistd.h>

#include <array>
#include <memory>

namespace regprof {
namespace {

/// The folder of the first mount of this type, with this option if one is given. Empty if there is none.
std::string find_mount(const std::string& mount_table, std::string_view type, const char* option = nullptr) {
  const std::unique_ptr<FILE, int (*)(FILE*)> mounts(setmntent(mount_table.c_str(), "re"), endmntent);
  mntent mount{};
  std::array<char, 8192> strings{};
  while (mounts && getmntent_r(mounts.get(), &mount, strings.data(), strings.size()) != nullptr) {
    if (mount.mnt_type == type && (option == nullptr || hasmntopt(&mount, option) != nullptr)) return mount.mnt_dir;
  }
  return {};
}

}  // namespace

std::string find_tracefs(const std::string& mount_table) {
  if (std::string tracefs = find_mount(mount_table, "tracefs"); !tracefs.empty()) return tracefs;
  // The kernel mounts it below debugfs on first use.
  const std::string debugfs = find_mount(mount_table, "debugfs");
  return !debugfs.empty() && access((debugfs + "/tracing/events").c_str(), F_OK) == 0 ? debugfs + "/tracing" : "";
}

std::string find_perf_cgroup_mount(const std::string& mount_table) {
  const std::string version_1 = find_mount(mount_table, "cgroup", "perf_event");
  return version_1.empty() ? find_mount(mount_table, "cgroup2") : version_1;
}

}  // namespace regprof
