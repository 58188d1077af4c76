#include <gmock/gmock.h>

#include "base/text/text.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

TEST(CommandLine, AMistakeGetsStatusTwoAndTheNearestName) {
  const std::vector<std::pair<Arguments, std::string>> mistakes{{{"reprot"}, "Did you mean 'report'?"},
                                                                {{"report", "--jsno"}, "Did you mean '--json'?"},
                                                                {{"report", "--js"}, "has no option --js"},
                                                                {{"report", "-Z"}, "has no option -Z"},
                                                                {{"report", "-i"}, "-i needs a value"},
                                                                {{"report", "--json=1"}, "--json takes no value"},
                                                                {{"script", "--format", "xml"}, "text, jsonl"},
                                                                {{"record", "-F", "fast", "true"}, "'fast'"},
                                                                {{"annotate"}, "needs FUNCTION"}};
  for (const auto& [arguments, advice] : mistakes) {
    const RunResult result = run_regprof(arguments);
    EXPECT_EQ(result.status, 2) << result.err;
    EXPECT_THAT(result.err, HasSubstr(advice));
    EXPECT_EQ(result.out, "");
  }
}

TEST(CommandLine, EveryCommandHasHelpWithExamplesAndAManPage) {
  const std::string names = regprof_output({"manual", "names"});
  ASSERT_THAT(lines_of(names), testing::Contains("record"));
  for (const std::string_view name : lines_of(names)) {
    const std::string command(name);
    EXPECT_THAT(regprof_output({command, "--help"}), HasSubstr("Examples:\n")) << command;
    EXPECT_THAT(regprof_output({"manual", "man", command}), HasSubstr(".TH regprof-" + command + " 1"));
  }
  EXPECT_THAT(regprof_output({"--version"}), testing::MatchesRegex("regprof [0-9]+\\.[0-9]+\\.[0-9]+\n"));
}

TEST(CommandLine, BashCompletesCommandsOptionsAndChoices) {
  const auto complete = [](const std::string& words) {
    const std::string script = R"(source <("$0" manual bash); COMP_WORDS=($1); COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
      _regprof regprof "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[*]}")";
    return output_of({"bash", "-c", script, regprof_path(), words});
  };
  EXPECT_EQ(complete("regprof re"), "record report\n");
  EXPECT_EQ(complete("regprof record --off"), "--off-cpu\n");
  EXPECT_EQ(complete("regprof export --format f"), "folded firefox\n");
}

TEST(CommandLine, AClosedPipeEndsQuietly) {
  REQUIRE_TEST_DATA();
  const std::string script =
      R"({ "$0" script --format jsonl -i "$1" --sysroot "$2"; echo "status $?" >&2; } | head -c 1)";
  const RunResult result = run({"sh", "-c", script, regprof_path(), data_path("recordings/arm64-skid/perf.data"),
                                data_path("recordings/arm64-skid/sysroot")});
  EXPECT_EQ(result.err, "status 0\n");
}

}  // namespace
}  // namespace regprof::test
