#include "base/os/file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/paths.h"

namespace regprof {
namespace {

TEST(OpenRegularFile, RefusesFifosAndDevicesWithoutBlocking) {
  const test::TempDir folder;
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  EXPECT_FALSE(open_regular_file(folder / "fifo"));
  EXPECT_FALSE(open_regular_file("/dev/zero"));
}

TEST(OpenRegularFile, NeverLeavesItsRoot) {
  const test::TempDir folder;
  const std::string outside = folder.write("outside", "secret");
  folder.write("root/lib/inside", "code");
  ASSERT_EQ(symlink(outside.c_str(), (folder / "root/absolute").c_str()), 0);
  ASSERT_EQ(symlink("../outside", (folder / "root/relative").c_str()), 0);
  ASSERT_EQ(symlink("lib/inside", (folder / "root/good").c_str()), 0);

  for (const char* path : {"/absolute", "/relative", "/../outside"})
    EXPECT_FALSE(open_regular_file(path, folder / "root")) << path;
  EXPECT_EQ(read_to_end(open_regular_file("/good", folder / "root").get()), "code");
}

}  // namespace
}  // namespace regprof
