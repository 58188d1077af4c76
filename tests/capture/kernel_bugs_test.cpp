#include "capture/events/kernel_bugs.h"

#include <gtest/gtest.h>

#include "capture/target/mount_table.h"
#include "support/paths.h"

namespace regprof {
namespace {

TEST(KernelVersion, FindsThePatchLevelThatADistributionHides) {
  const std::vector<std::array<const char*, 3>> cases{
      {"6.1.25-37.47.amzn2023.x86_64", "#1 SMP PREEMPT_DYNAMIC Mon Apr 24 23:20:16 UTC 2023", "6.1.25"},
      {"6.1.0-9-amd64", "#1 SMP PREEMPT_DYNAMIC Debian 6.1.27-1 (2023-05-08)", "6.1.27"},
      {"6.1.0-0.deb11.13-arm64", "#1 SMP Debian 6.1.55-1~bpo11+1 (2023-10-08)", "6.1.55"},
      {"6.1.0-rpi7-rpi-v8", "#1 SMP PREEMPT Debian 1:6.1.63-1+rpt1 (2023-11-24)", "6.1.63"},
      {"6.2.0-39-generic", "#40~22.04.1-Ubuntu SMP Thu Nov 16 Ubuntu 6.2.0-39.40~22.04.1-generic 6.2.16", "6.2.16"},
      {"6.1.0-1036-oem", "#36-Ubuntu SMP PREEMPT_DYNAMIC", "6.1.0"},
      {"6.1.0-40-custom", "#1 SMP built from 6.10.50", "6.1.0"},
      {"6.4-rc1", "", "6.4.0"},
      {"", "", "0.0.0"}};
  for (const auto& [release, details, version] : cases)
    EXPECT_EQ(KernelVersion::parse(release, details).text(), version);
}

TEST(KernelBugs, TheUsercopyDeadlockLastsFrom519UntilItsFix) {
  const test::TempDir unreadable_proc;
  for (const char* release : {"5.19.0", "6.0.19", "6.1.0", "6.1.35", "6.2.16", "6.3.9"}) {
    EXPECT_TRUE(bpf_user_reads_can_deadlock(KernelVersion::parse(release, ""), unreadable_proc.path())) << release;
  }
  for (const char* release : {"5.18.19", "6.1.36", "6.1.100", "6.3.10", "6.4.0", "6.10.0", "7.0.0"}) {
    EXPECT_FALSE(bpf_user_reads_can_deadlock(KernelVersion::parse(release, ""), unreadable_proc.path())) << release;
  }
}

TEST(KernelBugs, TheUsercopyDeadlockNeedsTheHardening) {
  const auto can_deadlock = [](const std::string& symbols, const std::string& command_line) {
    const test::TempDir proc;
    proc.write("kallsyms", symbols);
    proc.write("cmdline", command_line + "\n");
    return bpf_user_reads_can_deadlock({6, 2, 0}, proc.path());
  };
  const std::string plain = "0000000000000000 T copy_from_user_nofault\n";
  const std::string hardened = plain + "0000000000000000 T __check_object_size\n";
  EXPECT_FALSE(can_deadlock(plain, "quiet"));
  EXPECT_TRUE(can_deadlock(hardened, "quiet"));
  EXPECT_TRUE(can_deadlock("", "quiet")) << "a container can hide the list";
  EXPECT_FALSE(can_deadlock(hardened, "quiet hardened_usercopy=off"));
  EXPECT_TRUE(can_deadlock(hardened, "hardened_usercopy=off hardened_usercopy=on"));
  EXPECT_TRUE(can_deadlock(hardened, "quiet -- hardened_usercopy=off"));
}

TEST(MountTable, FindsTracefsAndTheHierarchyThatPerfEventsFollow) {
  const test::TempDir folder;
  const std::string unified = "cgroup2 /cg/unified cgroup2 rw 0 0\ncgroup /cg/cpu cgroup rw,cpu 0 0\n";
  EXPECT_EQ(find_perf_cgroup_mount(folder.write("mounts", unified)), "/cg/unified");
  EXPECT_EQ(find_perf_cgroup_mount(folder.write("mounts", unified + "cgroup /cg/perf cgroup rw,perf_event 0 0\n")),
            "/cg/perf");
  EXPECT_EQ(find_tracefs(folder.write("mounts", "nodev /my\\040trace tracefs rw 0 0\n")), "/my trace");

  const std::string table = folder.write("mounts", "nodev " + folder.path() + " debugfs rw 0 0\n");
  EXPECT_EQ(find_tracefs(table), "");
  folder.write("tracing/events/enable", "0\n");
  EXPECT_EQ(find_tracefs(table), folder / "tracing");
}

}  // namespace
}  // namespace regprof
