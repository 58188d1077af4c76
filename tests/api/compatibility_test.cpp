// Source that was written for the release still compiles, and a binary that was linked against it keeps running for as
// long as the soname stays. docs/library.md says how to add to the API within those promises.

#include <gmock/gmock.h>

#include <filesystem>
#include <map>

#include "api/released_values.h"
#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

#define REQUIRE_RELEASED_SONAME()                                                     \
  if (trim(read_file(source_path("tests/release/SONAME")).value()) != REGPROF_SONAME) \
  GTEST_SKIP() << "the soname has changed, so no released binary loads this library"

void expect_client_to_pass(const std::string& client) {
  Arguments command{build_path("tests/" + client), source_path("tests/fixtures")};
  const bool may_sample = geteuid() == 0 || users_may_profile();
  if (may_sample) command.emplace_back("live");
  const RunResult result = run(command);
  EXPECT_EQ(result.status, 0) << result.err;
  EXPECT_EQ(result.out, "0 checks failed\n");
  if (!may_sample) GTEST_SKIP() << "Session was left out: this kernel does not let users profile";
}

TEST(ReleasedApi, SourceStillCompilesAndRuns) { expect_client_to_pass("rebuilt_client"); }

TEST(ReleasedApi, BinaryKeepsRunning) {
  REQUIRE_RELEASED_SONAME();
  expect_client_to_pass("released_client");
}

using Layouts = std::map<std::string, std::string>;

/// Each struct and class in the headers, with the offset, type and name of every member, as Clang lays it out.
Layouts layouts_in(const std::string& include_folder) {
  const TempDir folder;
  const std::string dump =
      output_of({clang_path(), "-std=c++20", "-fsyntax-only", "-Xclang", "-fdump-record-layouts-complete", "-I",
                 include_folder, folder.write("all.cpp", "#include <regprof/regprof.h>\n")});
  Layouts layouts;
  std::string record;
  for (const std::string_view line : lines_of(dump)) {
    if (line.starts_with("***")) record.clear();
    if (line.starts_with("0 | struct regprof::") || line.starts_with("0 | class regprof::")) record = line.substr(4);
    if (!record.empty()) layouts[record].append(line).push_back('\n');
  }
  return layouts;
}

std::vector<std::string> changed_records(const Layouts& released, Layouts present) {
  std::vector<std::string> changed;
  for (const auto& [record, layout] : released) {
    if (present[record] != layout) changed.push_back(record);
  }
  return changed;
}

TEST(ReleasedApi, StructsKeepTheirLayout) {
  REQUIRE_RELEASED_SONAME();
  const Layouts released = layouts_in(source_path("tests/release/include"));
  ASSERT_GE(released.size(), 18U);
  EXPECT_THAT(changed_records(released, layouts_in(source_path("include"))), testing::IsEmpty())
      << "Add a function to SampleDetails or to a class instead, or raise SOVERSION in src/api/CMakeLists.txt.";
}

// This field would fit in the struct's padding, and so leave every size and offset as it was.
TEST(ReleasedApi, LayoutCheckNoticesANewField) {
  const TempDir changed;
  const std::string released = source_path("tests/release/include");
  std::filesystem::copy(released, changed.path(), std::filesystem::copy_options::recursive);
  std::string header = read_file(changed / "regprof/samples.h").value();
  constexpr std::string_view kLastField = "bool inlined = false;";
  changed.write("regprof/samples.h", header.insert(header.find(kLastField) + kLastField.size(), " bool is_new;"));
  EXPECT_THAT(changed_records(layouts_in(released), layouts_in(changed.path())),
              testing::ElementsAre("struct regprof::NamedFrame"));
}

// A released binary's name() throws at a value that it does not know.
TEST(ReleasedApi, StructsHoldOnlyReleasedEnumerators) {
  REQUIRE_RELEASED_SONAME();
  for (unsigned number = 0; number <= UINT8_MAX; ++number) {
    const auto via = static_cast<unsigned>(nearest_released(static_cast<Via>(number)));
    const auto end = static_cast<unsigned>(nearest_released(static_cast<StackEnd>(number)));
    EXPECT_TRUE(number < 8 ? via == number : via < 8) << number;
    EXPECT_TRUE(number < 9 ? end == number : end < 9) << number;
  }
  constexpr std::string_view kAdvice =
      "Keep the new value out of the structs in api/released_values.h, or raise SOVERSION.";
  EXPECT_EQ(kAbiNames.size(), 4U) << kAdvice;
  EXPECT_EQ(kModeNames.size(), 6U) << kAdvice;
}

}  // namespace
}  // namespace regprof::test
