#include "import/imported.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;
using namespace std::string_literals;

std::string utf16_of(std::u16string_view text, bool is_big_endian) {
  std::string bytes;
  for (const char16_t unit : u"\ufeff"s + std::u16string(text)) {
    bytes += static_cast<char>(is_big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(is_big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Folded, ReadsTheSameHoweverItWasSaved) {
  const Weights expected{{"main;größe", 30}, {"main;f(int, char) const", 12}};
  const std::u16string wide = u"main;größe 30\r\nmain;f(int, char) const 12\r\n";
  for (const std::string& text : {
           "main;größe 30\nmain;f(int, char) const 12\n"s,
           "\xef\xbb\xbfmain;größe 30\r\nmain;f(int, char) const 12"s,
           "main;größe 30\rmain;f(int, char) const 12\r"s,
           "# made today\n\n  main; größe\t10 \nmain;größe   20.0\nmain;f(int, char) const 1.2e1\nunseen 0\n"s,
           utf16_of(wide, false),
           utf16_of(wide, true),
       }) {
    const Imported imported(text);
    EXPECT_EQ(imported.weights(), expected) << text << imported.error;
    EXPECT_EQ(imported.profile.counts.samples, 42);
    EXPECT_EQ(imported.messages.text, "");
  }
}

TEST(Folded, KeepsFractions) {
  const Imported imported("a;b 0.25\na;c 1.5\n");
  EXPECT_EQ(imported.weights(), (Weights{{"a;b", 250}, {"a;c", 1500}}));
  EXPECT_THAT(imported.messages.text, HasSubstr("thousandths"));
}

TEST(Folded, TakesPeriodsAsWeights) {
  const Imported imported("a;b 30303030\na;c 10101010\n");
  EXPECT_EQ(imported.weights(), (Weights{{"a;b", 30303030}, {"a;c", 10101010}}));
  EXPECT_EQ(imported.profile.counts.samples, 4);
  EXPECT_THAT(imported.messages.text, HasSubstr("seem to be weights"));
}

TEST(Folded, TellsTwoCountsFromANameThatEndsInANumber) {
  const std::string differential = "a;b 10 20\na;c 5 0\n";
  EXPECT_EQ(Imported(differential).weights(), (Weights{{"a;b", 20}}));
  EXPECT_THAT(Imported(differential).messages.text, HasSubstr("two counts a line"));
  EXPECT_EQ(Imported(differential, {}, {FoldedColumn::before}).weights(), (Weights{{"a;b", 10}, {"a;c", 5}}));
  EXPECT_EQ(Imported("a;worker 1 20\na;c 5\n").weights(), (Weights{{"a;worker 1", 20}, {"a;c", 5}}));
}

TEST(Folded, UnderstandsWhatPySpyWrites) {
  const std::string text =
      "process 7:\"/usr/bin/python3 app.py\";thread (8): worker;<module> (app.py:9);run (lib/a.py:3) 4\n"
      "process 7:\"/usr/bin/python3 app.py\";thread (8): worker;<module> (app.py:9);run (lib/a.py:4);exp (libm.so.6) "
      "2\n"
      " 1\n";
  const Imported imported(text);
  EXPECT_EQ(imported.weights(), (Weights{{"<module>;run", 4}, {"<module>;run;exp", 2}, {"", 1}}));
  EXPECT_EQ(imported.profile.threads.front(), (ProfileThread{7, 8, "worker"}));
  const SourceLine leaf = imported.profile.chain(imported.profile.stacks[imported.profile.rows[0].stack].frame)[0];
  EXPECT_EQ(imported.profile.files[leaf.file], "lib/a.py");
  EXPECT_EQ(leaf.line, 3);
  EXPECT_EQ(Imported(text, {.modules = {"a.py"}}).profile.counts.samples, 4);
  EXPECT_EQ(Imported(text, {.modules = {"libm*"}}).profile.counts.samples, 2);
}

TEST(Folded, KeepsTheSemicolonsOfACommandLineOutOfTheStack) {
  const std::string process = "process 7:\"python3 -c import a; a.run()\"";
  const Imported imported(process + ";thread (8): main;run (a.py:3);0x7f10 ([vdso]) 4\n" + process + " 2\n");
  EXPECT_EQ(imported.weights(), (Weights{{"run;0x7f10", 4}, {"", 2}}));
  EXPECT_EQ(imported.profile.threads.front(), (ProfileThread{7, 8, "main"}));
}

TEST(Folded, UnderstandsFlameGraphsMarks) {
  const Imported imported("libc.so.1`read;List`1.Add_[j];schedule_[k] 3\n");
  EXPECT_EQ(imported.weights(), (Weights{{"read;List`1.Add;schedule", 3}}));
  EXPECT_EQ(imported.profile.counts.of(Mode::kernel), 3);
}

TEST(Folded, NamesTheLineThatItCannotRead) {
  EXPECT_THAT(Imported("a;b 1\na;c 1,200\na;d 2\n").error, HasSubstr("line 2 ('a;c 1,200') does not end in a count"));
  EXPECT_THAT(Imported("a;b 1\n\na;c\na;d 2\n").error, HasSubstr("line 3"));
  EXPECT_THAT(Imported("a;b 1\na;c -2\n").error, HasSubstr("negative"));
  EXPECT_THAT(Imported("a;b 1\na;c 1e30\n").error, HasSubstr("too large"));
  EXPECT_THAT(Imported("a;b 1\na;c 18446744073709551615\n").error, HasSubstr("2^53"));

  const Imported titled_and_cut("Stacks of today\na;b 1\na;cu");
  EXPECT_EQ(titled_and_cut.weights(), (Weights{{"a;b", 1}}));
  EXPECT_THAT(titled_and_cut.messages.text, HasSubstr("2 lines without a count"));
}

TEST(Folded, ReadsAStackThatIsLongerThanTheFirstBlock) {
  std::string stack = "main";
  for (int depth = 0; depth < 10'000; ++depth) stack += ";recurse";
  EXPECT_EQ(Imported(stack + " 5\n").profile.stacks.size(), 10'002);
}

TEST(OtherFiles, AreNamedForWhatTheySeemToBe) {
  for (const auto& [bytes, words] : std::vector<std::pair<std::string, std::string>>{
           {R"({"$schema": "https://www.speedscope.app/file-format-schema.json"})", "speedscope"},
           {R"({"nodes":[{"id":1,"callFrame":{}}]})", ".cpuprofile"},
           {"<?xml version=\"1.0\"?>\n<svg width=\"1200\">", "SVG"},
           {"<!DOCTYPE html>\n<html>", "web page"},
           {"app 12 3.5: 1000 cycles: \n\t 4005d0 main+0x1 (/app)\n\n", "perf script"},
           {"  app 12 4723.753834: 250000 cpu-clock:u:  4005d0 main+0x1 (/app)\n", "perf script"},
           {"# captured on: today\n  app 12 4723.753834: 250000\n  app 12 4723.754084: 250000\n", "perf script"},
           {"#\n# Total Lost Samples: 0\n#\n# Children      Self  Command\n", "perf report"},
           {"1\n2\n3\n", "starts with '1'"},
           {"Name: bash\nPid: 12\nPPid: 1\n", "starts with 'Name: bash'"},
           {"\xff\xfe\0\0m\0\0\0"s, "UTF-32"},
           {"goroutine profile: total 4\n1 @ 0x1\n", "debug="},
           {"version: 1\nevents: Ir\nfn=main\n15 90\n16 20\n", "Callgrind"},
           {"FLR\0\0\2\0\1\0\0"s, "Flight Recorder"},
           {"\177ELF\2\1\1\0\0\0\0\0\0\0\0\0"s, "a program or a library"},
           {"version https://git-lfs.github.com/spec/v1\nsize 12\n", "Git LFS"},
           {"name,count\nmain,5\n", "starts with 'name,count'"},
           {"\n \n", "blank"},
           {"PERFILE2", "left to the reader"},
           {"", "left to the reader"},
       }) {
    EXPECT_THAT(Imported(bytes).error, HasSubstr(words));
  }
}

}  // namespace
}  // namespace regprof::test
