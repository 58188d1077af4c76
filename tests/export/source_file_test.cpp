#include "analysis/annotation/source_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "export/html/html_sources.h"
#include "support/paths.h"

namespace regprof::test {
namespace {

TEST(SourceFile, OnlyNamesOfSourceCount) {
  for (const char* path : {"a.c", "/x y/é.CPP", "lib.rs", "start.S", "/usr/include/c++/12/vector"}) {
    EXPECT_TRUE(is_source_path(path)) << path;
  }
  for (const char* path : {"", "/etc/shadow", "id_rsa", "key.pem", ".env", "/home/a/.c", "a.c/token", "config.json"}) {
    EXPECT_FALSE(is_source_path(path)) << path;
  }
}

TEST(SourceFile, LinesKeepTheirNumbersHoweverTheyWereSaved) {
  const TempDir folder;
  for (const char* text : {"a\n\n b\n", "a\r\n\r\n b\r\n", "a\r\r b",
                           "\xef\xbb\xbf"
                           "a\n\n b"}) {
    EXPECT_EQ(read_source_file(folder.write("a.c", text), "").value().lines, (std::vector<std::string>{"a", "", " b"}));
  }
}

TEST(SourceFile, WhatOnlyHasTheNameOfSourceIsRefused) {
  const TempDir folder;
  folder.write("include/c++/vector", "text");
  ASSERT_EQ(symlink(folder.write("token", "text").c_str(), (folder / "link.c").c_str()), 0);
  ASSERT_EQ(mkfifo((folder / "fifo.c").c_str(), 0600), 0);
  folder.write("binary.c", std::string("a\0b", 3));
  ASSERT_EQ(truncate(folder.write("huge.c", "text").c_str(), limits::kSourceFileBytes + 1), 0);
  for (const char* name : {"link.c", "fifo.c", "binary.c", "huge.c", "absent.c", "include/c++/../../token"}) {
    EXPECT_FALSE(read_source_file(folder / name, "")) << name;
  }
  ASSERT_EQ(symlink(folder.write("real.c", "text").c_str(), (folder / "alias.c").c_str()), 0);
  EXPECT_TRUE(read_source_file(folder / "alias.c", ""));
}

TEST(SourceFile, SysrootComesFirstAndItsLinksStayInside) {
  const TempDir folder;
  folder.write("root/regprof-test/a.c", "inside");
  EXPECT_EQ(read_source_file("/regprof-test/a.c", folder / "root").value().lines.at(0), "inside");
  ASSERT_EQ(symlink(folder.write("outside.c", "outside").c_str(), (folder / "root/regprof-test/b.c").c_str()), 0);
  EXPECT_FALSE(read_source_file("/regprof-test/b.c", folder / "root"));
}

TEST(PageSources, HoldOnlyTheLinesAroundSampledOnes) {
  const TempDir folder;
  std::string text;
  for (int line = 1; line <= 100; ++line) text += std::to_string(line) + "\n";
  Profile profile;
  profile.files.push_back(folder.write("a.c", text));
  for (const std::uint32_t line : {2U, 19U, 97U, 5000U}) profile.lines.push_back({kNoFunction, 1, line});
  profile.frames.push_back({.line_count = 4});

  const std::vector<Excerpt> excerpts = gather_sources(profile, "").at(0).excerpts;
  ASSERT_EQ(excerpts.size(), 2U);
  EXPECT_EQ(excerpts[0].lines.front(), "1");
  EXPECT_EQ(excerpts[0].lines.size(), 27U);
  EXPECT_EQ(excerpts[1].first_line, 89U);
  EXPECT_EQ(excerpts[1].lines.front(), "89");
  EXPECT_EQ(excerpts[1].lines.back(), "100");
}

}  // namespace
}  // namespace regprof::test
