#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <filesystem>

#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

constexpr const char* kSource = "tests/programs/word_index.cpp";

std::size_t widest_line(std::string_view text) {
  std::size_t widest = 0;
  for (const std::string_view line : lines_of(text)) {
    const auto starts_character = [](char c) { return (c & 0xc0) != 0x80; };
    widest = std::max(widest, static_cast<std::size_t>(std::ranges::count_if(line, starts_character)));
  }
  return widest;
}

class MyCodeFirst : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  std::string record(const std::string& name, const Arguments& command) const {
    Arguments arguments{"record", "-o", folder / name, "-e", "cpu-clock:u", "-F", "4000"};
    arguments.insert(arguments.end(), command.begin(), command.end());
    regprof_output(arguments);
    return folder / name;
  }

  static std::string program() { return compile(kSource, {"-O2", "-g"}, "g++"); }
  static nlohmann::json json_of(Arguments arguments) {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(regprof_output(arguments));
  }

  static std::string hot_line() {
    const std::string text = read_file(source_path(kSource)).value();
    return fmt::format("word_index.cpp:{}", 1 + std::ranges::count(text.substr(0, text.find("The hot line")), '\n'));
  }

  TempDir folder;
};

TEST_F(MyCodeFirst, ReportsAndExportsLeadToTheOwnLine) {
  const std::string data = record("old.data", {program()});
  const nlohmann::json mine = json_of({"report", "-i", data, "--mine", "--by", "line"});
  EXPECT_EQ(mine["events"][0]["entries"][0]["name"], hot_line());
  EXPECT_EQ(mine["samples"], json_of({"report", "-i", data})["samples"]);
  EXPECT_THAT(regprof_output({"report", "-i", data}), HasSubstr("--mine"));
  EXPECT_THAT(regprof_output({"export", "-i", data, "--format", "folded", "--mine"}), Not(HasSubstr(";std::")));

  const std::string rooted = regprof_output({"export", "-i", data, "--format", "folded", "--root", "lookup"});
  ASSERT_NE(rooted, "");
  for (const std::string_view line : lines_of(rooted)) EXPECT_TRUE(split(line, ';').at(1).starts_with("Index::lookup"));

  const auto samples_with = [&](const char* flag, const char* name) {
    return json_of({"report", "-i", data, flag, name})["samples"].get<int>();
  };
  EXPECT_EQ(samples_with("--function", "lookup") + samples_with("--exclude-function", "lookup"), mine["samples"]);
  EXPECT_EQ(samples_with("--module", "libc*") + samples_with("--exclude-module", "libc*"), mine["samples"]);
  EXPECT_THAT(run_regprof({"report", "-i", data, "--exclude-comm", "nobody"}).err, HasSubstr("matches no sample"));
  EXPECT_EQ(run_regprof({"export", "-i", data, "--mine", "-o", folder / "out.data"}).status, 2);

  const RunResult unknown = run_regprof({"report", "-i", data, "--mine=elsewhere"});
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.err, HasSubstr("--mine=elsewhere"));
  EXPECT_EQ(json_of({"report", "-i", data, "--mine=word_index.cpp"})["events"],
            json_of({"report", "-i", data, "--mine"})["events"]);
}

TEST_F(MyCodeFirst, DiffLeadsWithTheFunctionThatWasFixed) {
  const std::string before = record("old.data", {program()});
  const std::string after = record("new.data", {compile(kSource, {"-O2", "-g", "-DFIX"}, "g++")});
  const nlohmann::json first = json_of({"diff", before, after, "--steady"})["functions"][0];
  EXPECT_THAT(first["name"].get<std::string>(), testing::StartsWith("Index::lookup"));
  EXPECT_EQ(first["verdict"], "faster");
}

TEST_F(MyCodeFirst, AnnotationOpensWithHotLinesAndCountsCalls) {
  const std::string data = record("old.data", {program()});
  const auto total_of = [&](const char* name) {
    return json_of({"report", "-i", data, "--function", name})["samples"];
  };
  const nlohmann::json lookup = json_of({"annotate", "-i", data, "lookup"})["functions"][0];
  EXPECT_EQ(lookup["total_samples"], total_of("lookup"));
  const nlohmann::json whole = json_of({"annotate", "-i", data, "main"})["functions"][0];
  EXPECT_EQ(whole["total_samples"], total_of("main"));
  const auto calls_mix = [](const nlohmann::json& one) {
    return one["text"].get<std::string>().ends_with("<mix(long)>");
  };
  const auto call = std::find_if(whole["instructions"].begin(), whole["instructions"].end(), calls_mix);
  ASSERT_NE(call, whole["instructions"].end());
  EXPECT_EQ((*call)["call_samples"], total_of("mix"));

  const std::string text = regprof_output({"annotate", "-i", data, "lookup", "--all"});
  EXPECT_THAT(text, ContainsRegex("Hot lines\n[^\n]*\n" + hot_line() + "[^\n]*by_name.at"));
  EXPECT_THAT(text, HasSubstr("inlined into main"));
  EXPECT_THAT(text, Not(HasSubstr("<mix(long)>")));

  const std::string sources = std::filesystem::path(source_path(kSource)).parent_path();
  const RunResult moved =
      run_regprof({"annotate", "-i", data, "lookup", "--source-map", sources + "=" + folder.path()});
  EXPECT_THAT(moved.err, HasSubstr("word_index.cpp is not at hand"));
  EXPECT_THAT(moved.out, HasSubstr("(no source)"));
}

TEST_F(MyCodeFirst, EveryCommandFitsAWidthAndEscapesBidirectionalControls) {
  // The escape is spelled in bytes, as compilers warn of the character itself.
  const std::string override = {'\xe2', '\x80', '\xae'};
  const std::string copy = folder / ("a" + override + "pp");
  std::filesystem::copy_file(program(), copy);
  const std::string data =
      record("wide.data", {"--label", "k=" + override, "--", copy, override + std::string(50'000, 'x')});
  const std::vector<Arguments> commands{{"report", "-i", data, "--limit", "0"},
                                        {"report", "-i", data, "--tree"},
                                        {"report", "-i", data, "-s", "comm"},
                                        {"report", "-i", data, "--by", "label:k"},
                                        {"diff", data, data, "--limit", "0"},
                                        {"annotate", "-i", data, "main"},
                                        {"audit", "-i", data},
                                        {"info", "-i", data, "--build-ids"}};
  for (Arguments command : commands) {
    const std::string piped = regprof_output(command);
    EXPECT_THAT(piped, Not(HasSubstr(override))) << command[0];
    command.insert(command.end(), {"--width", "90"});
    EXPECT_LE(widest_line(regprof_output(command)), 90) << command[0];
  }
  EXPECT_GT(widest_line(regprof_output({"report", "-i", data, "--width", "0"})), 50'000);
  const std::string report = regprof_output({"report", "-i", data});
  EXPECT_LT(report.find('\n'), 400) << "the title is shortened";
  const std::string script = regprof_output({"script", "-i", data, "--width", "120"});
  EXPECT_LE(widest_line(script), 120);
  EXPECT_THAT(script, Not(HasSubstr(override)));
  for (const char* format : {"folded", "svg", "speedscope", "firefox"})
    EXPECT_THAT(regprof_output({"export", "-i", data, "--format", format}), Not(HasSubstr(override))) << format;
}

TEST_F(MyCodeFirst, CommGroupsProcessesByName) {
  const std::string copy = folder / "worker";
  std::filesystem::copy_file(program(), copy);
  const std::string data = record("two.data", {"--", "sh", "-c", "\"$0\"; \"$0\"; true", copy});
  const nlohmann::json first = json_of({"report", "-i", data, "-s", "comm"})["events"][0]["entries"][0];
  EXPECT_EQ(first["name"], "worker");
  EXPECT_EQ(first["processes"], 2);
  EXPECT_EQ(first["self_samples"], json_of({"report", "-i", data, "--comm", "worker"})["samples"]);
}

}  // namespace
}  // namespace regprof::test
