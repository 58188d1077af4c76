#include <gmock/gmock.h>
#include <sys/stat.h>

#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

class View : public testing::Test {
 protected:
  void SetUp() override {
    const std::string program = compile("workloads/calltree.c", {"-O2", "-g"});
    regprof_output({"record", "-e", "cpu-clock", "--", program, "50", "p"}, {.folder = folder.path()});
    // It tells through a FIFO who ran it with what, so that the test can wait for it.
    ASSERT_EQ(mkfifo((folder / "told").c_str(), 0), 0);
    ASSERT_EQ(chmod((folder / "told").c_str(), 0666), 0);
    browser = folder.write("bin/xdg-open", "#!/bin/sh\necho \"$(id -u):$(id -G):$#:$*\" >" + folder / "told" + " &\n");
    ASSERT_EQ(chmod(browser.c_str(), 0755), 0);
  }

  RunResult view(Arguments arguments, const std::vector<std::string>& environment) {
    RunOptions options{folder.path(), {"BROWSER=", "DISPLAY=", "WAYLAND_DISPLAY=", "SUDO_UID=", "SUDO_GID="}};
    options.environment.insert(options.environment.end(), environment.begin(), environment.end());
    arguments.insert(arguments.begin(), "view");
    return run_regprof(arguments, options);
  }

  [[nodiscard]] std::string browser_report() const { return output_of({"timeout", "60", "cat", folder / "told"}); }

  TempDir folder;
  std::string browser;
};

TEST_F(View, WithoutADisplayItWritesThePageAndSaysWhere) {
  const RunResult result = view({}, {});
  EXPECT_EQ(result.status, 0);
  EXPECT_EQ(result.out, folder / "regprof.data.html\n");
  EXPECT_THAT(result.err, HasSubstr("there is no display"));
  EXPECT_THAT(result.err, HasSubstr("calltree.c"));
  EXPECT_EQ(read_file(folder / "regprof.data.html"), regprof_output({"export", "--format", "html"}, {folder.path()}));
}

TEST_F(View, TheDesktopGetsThePathAsOneArgument) {
  view({"-o", "a b; $(é).html"}, {"WAYLAND_DISPLAY=none", "PATH=" + folder / "bin:/usr/bin:/bin"});
  EXPECT_THAT(browser_report(), testing::EndsWith(":1:" + folder / "a b; $(é).html\n"));
}

TEST_F(View, TheFirstBrowserThatWorksIsUsed) {
  const RunResult result = view({"-o", "a.html"}, {"BROWSER=" + folder / "absent:false:" + browser + " --url=%s -n"});
  EXPECT_THAT(browser_report(), testing::EndsWith(":2:--url=" + folder / "a.html -n\n"));
  EXPECT_THAT(result.err, testing::Not(HasSubstr("yourself")));
}

TEST_F(View, ABrowserThatIsMissingLeavesThePage) {
  const RunResult result = view({}, {"BROWSER=" + folder / "absent"});
  EXPECT_EQ(result.status, 0);
  EXPECT_THAT(result.err, HasSubstr("absent could not be run"));
  EXPECT_THAT(read_file(folder / "regprof.data.html").value(), StartsWith("<!doctype html>"));
  EXPECT_THAT(view({"--no-open", "--no-source"}, {"BROWSER=" + folder / "absent"}).err, "");
}

TEST_F(View, UnderSudoTheBrowserAndThePageAreTheUsers) {
  REQUIRE_ROOT();
  view({}, {"SUDO_UID=65534", "SUDO_GID=65534", "BROWSER=" + browser});
  EXPECT_THAT(browser_report(), StartsWith("65534:65534:1:"));
  struct stat status{};
  ASSERT_EQ(stat((folder / "regprof.data.html").c_str(), &status), 0);
  EXPECT_EQ(status.st_uid, 65534U);
}

TEST_F(View, NeitherTheRecordingNorAStreamIsAPage) {
  const auto recording = read_file(folder / "regprof.data");
  EXPECT_EQ(view({"-o", "regprof.data"}, {}).status, 1);
  EXPECT_EQ(read_file(folder / "regprof.data"), recording);
  EXPECT_EQ(view({"-o", "-"}, {}).status, 2);
}

}  // namespace
}  // namespace regprof::test
