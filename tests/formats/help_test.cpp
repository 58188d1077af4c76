#include <gmock/gmock.h>

#include "base/text/text.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

TEST(Help, HasTheCommonOptionsFirst) {
  for (const auto& [command, common, rare] :
       {std::array{"record", "-p, --pid", "--mmap-pages"}, std::array{"report", "-i, --input", "--percent-limit"}}) {
    const std::string help = regprof_output({command, "--help"});
    const std::size_t start = help.find("\nCommon options:\n");
    ASSERT_NE(start, std::string::npos);
    EXPECT_THAT(help.substr(start, help.find("\n\n", start) - start),
                testing::AllOf(testing::HasSubstr(common), testing::Not(testing::HasSubstr(rare))));
  }
}

TEST(Help, HasEveryOptionOfTheReference) {
  const std::string reference = regprof_output({"manual", "markdown"});
  std::string help;
  std::size_t options = 0;
  for (const std::string_view line : lines_of(reference)) {
    if (line.starts_with("## ")) help = regprof_output({std::string(line.substr(3)), "--help"});
    if (!line.starts_with("| `-")) continue;
    EXPECT_THAT(help, testing::HasSubstr("\n  " + std::string(line.substr(3, line.find_first_of("`\\", 3) - 3))));
    ++options;
  }
  EXPECT_GT(options, 100);
}

}  // namespace
}  // namespace regprof::test
