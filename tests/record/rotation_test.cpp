#include "record/rotation.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "support/binaries.h"

namespace regprof::test {
namespace {

TEST(Rotation, BeyondTheStatedBoundTheOldestUnarchivedFileIsRemoved) {
  const TempDir folder;
  Messages messages;
  Rotation rotation(folder / "r", {.keep = 2, .command = "false"}, messages.diagnostics);
  std::vector<std::string> paths;
  while (paths.size() < 105) {
    paths.push_back(rotation.next_path());
    folder.write(std::filesystem::path(paths.back()).filename(), "");
    rotation.file_finished(paths.back());
    rotation.finish([] { return false; });
  }
  for (std::size_t index = 0; index < paths.size(); ++index) {
    EXPECT_EQ(std::filesystem::exists(paths[index]), index >= 3) << index;
  }
  EXPECT_THAT(messages.text, testing::HasSubstr("so the oldest are removed"));
  EXPECT_THAT(rotation.failure().value().what(), testing::EndsWith("105 files, from " + paths[0] + " to " + paths[104] +
                                                                   "; the oldest 3 had to be removed"));
}

TEST(Rotation, AHookThatHangsKeepsOnlyItsOwnFile) {
  const TempDir folder;
  Messages messages;
  Rotation rotation(folder / "r", {.keep = 1, .command = R"(case "$1" in *stuck) sleep 600;; esac)"},
                    messages.diagnostics);
  for (const char* name : {"stuck", "second", "third"}) rotation.file_finished(folder.write(name, ""));
  rotation.finish([&] { return !std::filesystem::exists(folder / "second"); });
  EXPECT_TRUE(std::filesystem::exists(folder / "stuck"));
  EXPECT_TRUE(std::filesystem::exists(folder / "third"));
  EXPECT_THAT(messages.text, testing::HasSubstr("stuck (it was ended)"));
}

}  // namespace
}  // namespace regprof::test
