#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/file.h>

#include <filesystem>

#include "base/os/file.h"
#include "record/rotation.h"
#include "support/binaries.h"

namespace regprof::test {
namespace {

using namespace std::chrono_literals;
using testing::ElementsAre;

class Retention : public testing::Test {
 protected:
  std::string file(const std::string& name, std::size_t bytes, std::chrono::hours age = 0h) const {
    const std::string path = folder.write(name, std::string(bytes, 'x'));
    std::filesystem::last_write_time(path, std::filesystem::file_time_type::clock::now() - age);
    return path;
  }
  [[nodiscard]] std::set<std::string> names() const {
    std::set<std::string> found;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path())) found.insert(entry.path().filename());
    return found;
  }

  TempDir folder;
  Messages messages;
};

TEST_F(Retention, ByAgeRemovesOnlyTheFinishedFilesOfItsOwnSeries) {
  for (const char* name : {"r.20200101T000000.000Z", "r.20200101T000000.000Z.gz", "r.notes", "rr.20200101T000000.000Z"})
    file(name, 1, 49h);
  const FileDescriptor live(open(file("r.20200102T000000.000Z", 1, 49h).c_str(), O_RDONLY | O_CLOEXEC));
  ASSERT_EQ(flock(live.get(), LOCK_EX), 0);
  file("r.20200103T000000.000Z", 1, 47h);
  Rotation rotation(folder / "r", {.keep_for = 48h}, messages.diagnostics);
  rotation.file_finished(file("r.new", 1));
  EXPECT_THAT(names(), ElementsAre("r.20200101T000000.000Z.gz", "r.20200102T000000.000Z", "r.20200103T000000.000Z",
                                   "r.new", "r.notes", "rr.20200101T000000.000Z"));
}

TEST_F(Retention, BySizeCountsEarlierRunsAndAlwaysKeepsTheNewest) {
  file("r.20200101T000000.000Z", 400);
  file("r.20200102T000000.000Z", 400);
  Rotation rotation(folder / "r", {.keep_bytes = 1000}, messages.diagnostics);
  rotation.file_finished(file("r.a", 600));
  EXPECT_THAT(names(), ElementsAre("r.20200102T000000.000Z", "r.a"));
  rotation.file_finished(file("r.b", 2000));
  EXPECT_THAT(names(), ElementsAre("r.b"));
}

TEST_F(Retention, ByCountLeavesEarlierRunsAlone) {
  file("r.20200101T000000.000Z", 1);
  Rotation rotation(folder / "r", {.keep = 1, .keep_bytes = 1000}, messages.diagnostics);
  for (const char* name : {"r.a", "r.b"}) rotation.file_finished(file(name, 1));
  EXPECT_THAT(names(), ElementsAre("r.20200101T000000.000Z", "r.b"));
}

TEST_F(Retention, SparesAFileWhoseCommandFailed) {
  Rotation rotation(folder / "r", {.keep_bytes = 1, .command = R"(case "$1" in *.a) false;; esac)"},
                    messages.diagnostics);
  for (const char* name : {"r.a", "r.b", "r.c"}) rotation.file_finished(file(name, 10));
  rotation.finish([] { return false; });
  EXPECT_THAT(names(), ElementsAre("r.a", "r.c"));
}

}  // namespace
}  // namespace regprof::test
