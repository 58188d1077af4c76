#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <regex>

#include "base/text/text.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

class PlantedFields : public testing::Test {
 protected:
  void SetUp() override {
    // Where another CPU takes its interrupts has not been measured.
    REQUIRE_X86_MACHINE();
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  }

  void record(const std::string& scene, const Arguments& options = {}, const Arguments& flags = {"-O2", "-g"},
              const std::string& compiler = "gcc") {
    program = compile("tests/programs/planted_fields.c", flags, compiler);
    Arguments arguments{"record", "-o", folder / "fields.data"};
    if (std::ranges::count(options, "-e") == 0) arguments.insert(arguments.end(), {"-e", "cpu-clock:u", "-F", "2000"});
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.insert(arguments.end(), {"--", program, scene, "100"});
    regprof_output(arguments);
  }

  RunResult read(Arguments arguments) const {
    arguments.insert(arguments.end(), {"-i", folder / "fields.data"});
    return run_regprof(arguments);
  }
  nlohmann::json json_of(Arguments arguments) const {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(read(arguments).out);
  }
  nlohmann::json by_field() const { return json_of({"report", "--by", "field"}); }
  static std::string first_name(const nlohmann::json& report) { return report["events"][0]["entries"][0]["name"]; }

  TempDir folder;
  std::string program;
};

TEST_F(PlantedFields, APointerChasePutsItsLinkFirst) {
  for (const auto& [compiler, level] : {std::pair<std::string, const char*>{"gcc", "-O0"}, {clang_path(), "-O2"}}) {
    record("chase", {}, {level, "-g"}, compiler);
    const nlohmann::json report = by_field();
    EXPECT_EQ(first_name(report), "node.next") << compiler;
    EXPECT_EQ(report["by"], "field");
    std::uint64_t samples = 0;
    for (const auto& entry : report["events"][0]["entries"]) samples += entry["self_samples"].get<std::uint64_t>();
    EXPECT_EQ(samples, report["samples"]) << "each sample is in one row";
  }
}

TEST_F(PlantedFields, AColdFieldInAHotArrayIsFirstInEachView) {
  record("cold");
  EXPECT_EQ(first_name(by_field()), "order.customer");
  EXPECT_EQ(first_name(json_of({"report", "--field", "order.cust*"})), "bill");
  EXPECT_EQ(json_of({"report", "--by", "field", "--function", "chase"})["samples"], 0);

  const nlohmann::json fields = json_of({"report", "--type", "struct order"})["events"][0]["types"][0]["fields"];
  const auto hottest =
      std::max_element(fields.begin(), fields.end(), [](auto& a, auto& b) { return a["weight"] < b["weight"]; });
  EXPECT_EQ((*hottest)["name"], "customer");
  EXPECT_THAT(read({"report", "--type", "order"}).out,
              testing::ContainsRegex("% .* 120 +8  customer: long int\n +128 +--- cache line 2 ---\n"));

  EXPECT_THAT(read({"annotate", "bill"}).out, testing::ContainsRegex("; order\\.customer[^\n]* orders in "));
  const RunResult mistyped = read({"report", "--type", "ordr"});
  EXPECT_EQ(mistyped.status, 2);
  EXPECT_THAT(mistyped.err, HasSubstr("are: order"));
}

TEST_F(PlantedFields, ALayoutIsTheOneThatGdbPrints) {
  REQUIRE_PROGRAM("gdb");
  // The chase touches no order, and that type has its layout all the same.
  record("chase");
  const nlohmann::json type = json_of({"report", "--type", "order"})["events"][0]["types"][0];
  std::vector<std::string> ours;
  for (const auto& field : type["fields"]) {
    const bool has_bits = !field["bit_size"].is_null();
    ours.push_back(fmt::format("{} {} {}", field["name"].get<std::string>(),
                               8 * field["offset"].get<int>() + (has_bits ? field["bit_offset"].get<int>() : 0),
                               has_bits ? field["bit_size"].get<int>() : 8 * field["size"].get<int>()));
  }
  for (const auto& hole : type["holes"]) ours.push_back(fmt::format("hole {}", hole["size"].get<int>()));
  ours.push_back(fmt::format("size {}", type["size"].get<int>()));

  const std::string printed = output_of({"gdb", "-batch", "-nx", "-ex", "ptype /o struct order", program});
  const std::regex member(R"(/\* +(\d+)(?:: *(\d+))? +\| +(\d+) \*/[\w ]* (\w+)(?:\[\d+\])?(?: : (\d+))?;)");
  std::vector<std::string> gdbs;
  for (const std::string_view view : lines_of(printed)) {
    const std::string line(view);
    std::smatch match;
    if (std::regex_search(line, match, member)) {
      gdbs.push_back(fmt::format("{} {} {}", match.str(4),
                                 8 * std::stoi(match[1]) + (match[2].matched ? std::stoi(match[2]) : 0),
                                 match[5].matched ? std::stoi(match[5]) : 8 * std::stoi(match[3])));
    }
    if (std::regex_search(line, match, std::regex(R"((\d+)-byte (hole|padding))")))
      gdbs.push_back("hole " + match.str(1));
    if (std::regex_search(line, match, std::regex(R"(\(bytes\): +(\d+))"))) gdbs.push_back("size " + match.str(1));
  }
  EXPECT_EQ(gdbs.size(), 12U) << printed;
  EXPECT_THAT(ours, testing::UnorderedElementsAreArray(gdbs));
}

TEST_F(PlantedFields, FalseSharingIsFoundByFollowingTheAdvice) {
  record("false-sharing");
  EXPECT_THAT(read({"report", "--by", "field"}).out, HasSubstr("Record with --user-regs"));

  record("false-sharing", {"--user-regs"});
  const nlohmann::json report = by_field();
  EXPECT_THAT(first_name(report), testing::AnyOf("counters.produced", "counters.consumed"));
  ASSERT_EQ(report["shared_cache_lines"].size(), 1U);
  const nlohmann::json& accesses = report["shared_cache_lines"][0]["accesses"];
  ASSERT_EQ(accesses.size(), 2U);
  EXPECT_EQ(accesses[0]["field"], "counters.produced");
  EXPECT_EQ(accesses[0]["offset"], 0);
  EXPECT_EQ(accesses[1]["field"], "counters.consumed");
  EXPECT_EQ(accesses[1]["offset"], 8);
  EXPECT_NE(accesses[0]["tid"], accesses[1]["tid"]);
  EXPECT_THAT(read({"report", "--by", "field"}).out, HasSubstr("False sharing: "));
}

TEST_F(PlantedFields, FalseSharingByPlainStoresIsFoundWithoutDebugInfo) {
  record("plain-stores", {"--user-regs"}, {"-O2"});
  const nlohmann::json lines = by_field()["shared_cache_lines"];
  ASSERT_EQ(lines.size(), 1U);
  ASSERT_EQ(lines[0]["accesses"].size(), 2U);
  EXPECT_EQ(lines[0]["accesses"][0]["offset"], 0);
  EXPECT_EQ(lines[0]["accesses"][1]["offset"], 8);
}

TEST_F(PlantedFields, OtherSharingIsNotCalledFalse) {
  for (const char* scene : {"true-sharing", "padded", "in-turn"}) {
    record(scene, {"--user-regs"});
    const nlohmann::json report = by_field();
    EXPECT_THAT(first_name(report), HasSubstr("counters.")) << scene;
    EXPECT_EQ(report["shared_cache_lines"].size(), 0U) << scene;
  }
}

TEST_F(PlantedFields, ADataAddressNamesWhatNoTypeDoes) {
  record("faults", {"-e", "page-faults:u", "-c", "1", "-d"});
  const nlohmann::json entries = json_of({"report", "--by", "field", "--function", "poke"})["events"][0]["entries"];
  ASSERT_GE(entries.size(), 1U);
  EXPECT_EQ(entries[0]["name"], "order.customer");
}

TEST_F(PlantedFields, WithoutDebugInfoTheTimeIsUnknownAndTheReportSaysWhy) {
  record("chase", {}, {"-O2"});
  const nlohmann::json event = json_of({"report", "--by", "field", "--function", "chase"})["events"][0];
  EXPECT_EQ(event["entries"][0]["name"], "[unknown]");
  EXPECT_THAT(event["unknown"].dump(), HasSubstr("no-debug-info"));
  EXPECT_THAT(read({"report", "--by", "field"}).out, HasSubstr("without DWARF"));
}

}  // namespace
}  // namespace regprof::test
