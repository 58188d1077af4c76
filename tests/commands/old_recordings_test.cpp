// A recording that a release wrote opens, whole, in every later one. tests/fixtures/README.md says how the files
// were made.

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <filesystem>
#include <sstream>

#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

// regprof record -e cpu-clock:u -F 499 --user-regs=ip,sp,di --label service=demo -- ./calltree 100 pqs
// perf counts 150 samples in it, 149 of them in leaf_spin. The program is gone, so the names are the file's own.
TEST(OldRecording, OfFormat1OpensWhole) {
  const TempDir no_binaries;
  const std::string file = source_path("tests/fixtures/format-1.data");
  auto samples = script_samples(file, {"--sysroot", no_binaries.path()});
  ASSERT_EQ(samples.size(), 150U);
  EXPECT_EQ(whole_share(samples), 1);
  std::erase_if(samples, [](const ScriptSample& sample) { return sample.frames.at(0).function != "leaf_spin"; });
  ASSERT_EQ(samples.size(), 149U);
  for (const ScriptSample& sample : samples) {
    EXPECT_EQ(sample.event, "cpu-clock:u");
    EXPECT_EQ(sample.comm, "calltree");
    EXPECT_EQ(sample.abi, "x86-64");
    EXPECT_THAT(sample.user_stack("calltree"), testing::MatchesRegex("_start;main;outer;.+;leaf_spin"));
    EXPECT_TRUE(is_true_calltree_stack(sample, "calltree"));
    EXPECT_EQ(sample.frames[0].file, "/opt/demo/calltree.c");
    EXPECT_THAT(sample.frames[0].line, testing::AllOf(testing::Ge(28U), testing::Le(30U)));
    EXPECT_EQ(sample.frames[1].via, "cfi");
    EXPECT_EQ(sample.user_regs.value().size(), 3U);
    EXPECT_EQ(sample.user_regs->at("ip"), sample.ip);
  }
  EXPECT_THAT(regprof_output({"info", "-i", file}), testing::HasSubstr("service=demo"));
}

/// Each as "format-1/waits".
std::vector<std::string> fixture_names() {
  std::vector<std::string> names;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(source_path("tests/fixtures"))) {
    const std::filesystem::path folder = entry.path().parent_path().filename();
    if (entry.path().extension() == ".data" && folder != "fixtures") names.push_back(folder / entry.path().stem());
  }
  std::ranges::sort(names);
  return names;
}

std::vector<nlohmann::json> json_documents(const std::string& text) {
  std::vector<nlohmann::json> documents;
  for (std::istringstream stream(text); !(stream >> std::ws).eof();) stream >> documents.emplace_back();
  return documents;
}

/// The first place where `actual` is not `expected` with fields added. Empty if there is none.
std::string first_loss(const nlohmann::json& expected, const nlohmann::json& actual) {
  for (const nlohmann::json& change : nlohmann::json::diff(expected, actual)) {
    const nlohmann::json::json_pointer place(change["path"]);
    if (change["op"] != "add" || !actual[place.parent_pointer()].is_object()) return change.dump();
  }
  return {};
}

class Fixture : public testing::TestWithParam<std::string> {
 protected:
  /// The JSON that the program which wrote the fixture printed, by command.
  static std::map<std::string, std::string> expected_outputs() {
    const std::string transcript =
        output_of({"gzip", "-dc", source_path("tests/fixtures/" + GetParam() + ".expected.gz")});
    std::map<std::string, std::string> outputs;
    std::string command;
    for (const std::string_view line : lines_of(transcript)) {
      if (line.starts_with("$ ")) {
        command = line.substr(2);
      } else {
        outputs[command] += line;
      }
    }
    return outputs;
  }

  /// Runs a command that finds no binary, so that every name must come from the recording.
  [[nodiscard]] std::string read(const std::string& file, std::string_view command) const {
    const std::vector<std::string_view> words = split(command, ' ');
    Arguments arguments(words.begin(), words.end());
    arguments.insert(arguments.end(), {"-i", "-", "--sysroot", no_binaries_.path()});
    return regprof_output(arguments, {.environment = {"PERF_BUILDID_DIR=" + no_binaries_.path(), "DEBUGINFOD_URLS="},
                                      .input_file = file});
  }

  [[nodiscard]] std::string exported_copy() const {
    return scratch_.write("copy.data", read(file_, "export --format perf"));
  }

  const std::string file_ = source_path("tests/fixtures/" + GetParam() + ".data");
  const TempDir no_binaries_;
  const TempDir scratch_;
};

constexpr const char* kListSamples = "script --format jsonl";

TEST_P(Fixture, GivesAllThatItsWriterGave) {
  const auto outputs = expected_outputs();
  ASSERT_GE(json_documents(outputs.at(kListSamples)).size(), 10U);
  for (const auto& [command, expected] : outputs) {
    EXPECT_EQ(first_loss(json_documents(expected), json_documents(read(file_, command))), "") << command;
  }
}

TEST_P(Fixture, LosesNoSampleFieldWhenWrittenInThePresentFormat) {
  EXPECT_EQ(first_loss(json_documents(expected_outputs().at(kListSamples)),
                       json_documents(read(exported_copy(), kListSamples))),
            "");
}

TEST_P(Fixture, OpensInPerf) {
  REQUIRE_PROGRAM("perf");
  std::vector<std::string> expected;
  for (const nlohmann::json& sample : json_documents(expected_outputs().at(kListSamples))) {
    const bool is_derived = sample["event"] == "peak" || sample["event"] == "unfreed";
    if (is_derived) continue;
    const std::uint64_t time = sample["time_ns"];
    expected.push_back(fmt::format("{} {}.{:09}: {}", sample["tid"].get<int>(), time / 1'000'000'000,
                                   time % 1'000'000'000, sample["ip"].get<std::string>().substr(2)));
  }
  // perf opens only finished files, and the way to finish one is to export it.
  const std::string file = GetParam().ends_with("killed") ? exported_copy() : file_;
  const std::string listing = output_of(
      {"perf", "script", "-f", "-i", file, "-G", "--ns", "-F", "tid,time,event,ip", "--symfs", no_binaries_.path()});
  std::vector<std::string> actual;
  for (const std::string_view line : lines_of(listing)) {
    // regprof shows these two only as parts of waits and of blocks.
    const std::vector<std::string_view> words = split(line, ' ');
    if (words.at(2) != "wakeups:" && words[2] != "freed:")
      actual.push_back(fmt::format("{} {} {}", words[0], words[1], words.back()));
  }
  EXPECT_THAT(actual, testing::UnorderedElementsAreArray(expected));
}

INSTANTIATE_TEST_SUITE_P(OldRecording, Fixture, testing::ValuesIn(fixture_names()), [](const auto& instance) {
  std::string name = instance.param;
  std::ranges::replace_if(name, [](char character) { return character == '/' || character == '-'; }, '_');
  return name;
});

}  // namespace
}  // namespace regprof::test
