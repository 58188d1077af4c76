#include "base/os/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <csignal>

#include "regprof/error.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

constexpr auto kAsRecording = OutputFile::Kind::recording;
constexpr auto kAsDocument = OutputFile::Kind::document;
constexpr uid_t kStrangerId = 12345;

void publish_text(const std::string& path, OutputFile::Kind kind, std::string_view text) {
  OutputFile file(path, kind);
  ASSERT_TRUE(write_all(file.fd(), bytes_of(text)));
  file.publish();
}

struct stat entry_status(const std::string& path) {
  struct stat status{};
  EXPECT_EQ(lstat(path.c_str(), &status), 0) << path;
  return status;
}

TEST(OutputFile, ARecordingIsPrivateAndKeepsThePreviousOne) {
  const TempDir folder;
  publish_text(folder.write("a b é", "old"), kAsRecording, "new");
  EXPECT_EQ(read_file(folder / "a b é"), "new");
  EXPECT_EQ(read_file(folder / "a b é.old"), "old");
  EXPECT_EQ(entry_status(folder / "a b é").st_mode & 0777, 0600U);
}

TEST(OutputFile, ADocumentReplacesThePreviousOneAndKeepsItsMode) {
  const TempDir folder;
  chmod(folder.write("out", "old").c_str(), 0640);
  publish_text(folder / "out", kAsDocument, "new");
  EXPECT_EQ(output_of({"ls", "-A", folder.path()}), "out\n");
  EXPECT_EQ(read_file(folder / "out"), "new");
  EXPECT_EQ(entry_status(folder / "out").st_mode & 0777, 0640U);
}

TEST(OutputFile, NothingReplacesOrMovesARecordingThatIsStillOpen) {
  const TempDir folder;
  const std::string path = folder.write("out.old", "previous");
  std::optional<OutputFile> live(std::in_place, path, kAsRecording);
  // These began while the name was not yet taken.
  OutputFile late_recording(path, kAsRecording);
  OutputFile late_document(path, kAsDocument);
  ASSERT_TRUE(write_all(live->fd(), bytes_of("live")));
  live->publish();

  EXPECT_THROW(late_recording.publish(), OutputInUse);
  EXPECT_THROW(late_document.publish(), OutputInUse);
  EXPECT_THROW(OutputFile(path, kAsRecording), OutputInUse);
  EXPECT_THROW(OutputFile(path, kAsDocument), OutputInUse);
  EXPECT_THROW(OutputFile(folder / "out", kAsRecording), OutputInUse) << "its previous file would become out.old";
  EXPECT_EQ(read_file(path), "live");
  EXPECT_EQ(read_file(path + ".old"), "previous");

  live.reset();
  publish_text(path, kAsRecording, "next");
  EXPECT_EQ(read_file(path + ".old"), "live");
}

TEST(OutputFile, ARecordingReplacesOneThatIsLinkedAsItsOwnOldFile) {
  const TempDir folder;
  ASSERT_EQ(link(folder.write("out", "old").c_str(), (folder / "out.old").c_str()), 0);
  publish_text(folder / "out", kAsRecording, "new");
  EXPECT_EQ(read_file(folder / "out"), "new");
  EXPECT_EQ(read_file(folder / "out.old"), "old");
}

TEST(OutputFile, AKillBeforePublishingLeavesTheFolderAsItWas) {
  const TempDir folder;
  const std::string path = folder.write("out", "old");
  const pid_t child = fork();
  if (child == 0) {
    const OutputFile file(path, kAsRecording);
    if (write_all(file.fd(), bytes_of("new"))) raise(SIGKILL);
    _exit(1);
  }
  int status = 0;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_TRUE(WIFSIGNALED(status));
  EXPECT_EQ(output_of({"ls", "-A", folder.path()}), "out\n");
  EXPECT_EQ(read_file(path), "old");
}

TEST(OutputFile, APathThatCannotBeWrittenIsRefusedAtOnce) {
  const TempDir folder;
  for (const std::string& path :
       {folder / "missing/out", folder.path(), folder / "", folder.write("file", "") + "/out"}) {
    EXPECT_THROW(OutputFile(path, kAsRecording), Error) << path;
  }
}

TEST(OutputFile, APlantedLinkIsReplacedAndItsTargetIsUntouched) {
  for (const OutputFile::Kind kind : {kAsRecording, kAsDocument}) {
    const TempDir folder;
    const std::string victim = folder.write("victim", "precious");
    ASSERT_EQ(symlink(victim.c_str(), (folder / "soft").c_str()), 0);
    ASSERT_EQ(symlink(victim.c_str(), (folder / "soft.old").c_str()), 0);
    ASSERT_EQ(link(victim.c_str(), (folder / "hard").c_str()), 0);
    for (const char* name : {"soft", "hard"}) {
      publish_text(folder / name, kind, "new");
      EXPECT_EQ(read_file(folder / name), "new");
    }
    EXPECT_EQ(read_file(victim), "precious");
  }
}

TEST(OutputFile, AStrangersLinkToAFolderIsNotFollowed) {
  REQUIRE_ROOT();
  const TempDir folder;
  const TempDir elsewhere;
  ASSERT_EQ(symlink(elsewhere.path().c_str(), (folder / "link").c_str()), 0);
  publish_text(folder / "link/ours", kAsDocument, "fine");
  ASSERT_EQ(lchown((folder / "link").c_str(), kStrangerId, kStrangerId), 0);
  EXPECT_THROW(OutputFile(folder / "link/theirs", kAsDocument), Error);
}

TEST(OutputFile, AFifoIsWrittenAndStaysAFifo) {
  const TempDir folder;
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  const FileDescriptor reader(open((folder / "fifo").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  publish_text(folder / "fifo", kAsRecording, "through");
  EXPECT_EQ(read_to_end(reader.get()), "through");
  EXPECT_TRUE(S_ISFIFO(entry_status(folder / "fifo").st_mode));
  EXPECT_FALSE(OutputFile("/dev/null", kAsRecording).is_seekable());
}

TEST(OutputFile, UnderSudoItBelongsToTheInvokingUser) {
  REQUIRE_ROOT();
  const TempDir folder;
  setenv("SUDO_UID", "12345", 1);
  setenv("SUDO_GID", "54321", 1);
  publish_text(folder / "out", kAsRecording, "x");
  unsetenv("SUDO_UID");
  unsetenv("SUDO_GID");
  EXPECT_EQ(entry_status(folder / "out").st_uid, kStrangerId);
  EXPECT_EQ(entry_status(folder / "out").st_gid, 54321U);
}

}  // namespace
}  // namespace regprof::test
