#include <gtest/gtest.h>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "export/flame_graph.h"
#include "export/folded.h"
#include "report/audit_report.h"
#include "report/diff_report.h"
#include "report/report.h"
#include "report/top_screen.h"
#include "support/paths.h"
#include "support/sample_maker.h"
#include "support/subprocess.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

using test::SampleMaker;

constexpr const char* kHostileName = "a;b\n\033[31m</text>]]><script>\"&\xff\xc2\x9b 12";
constexpr const char* kLongName =
    "std::vector<std::pair<int, std::string> > project::detail::Parser<char, std::allocator<char> >::parse_all(char "
    "const*, unsigned long) const";

bool has_text(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

std::string folded_of(const Profile& profile) {
  Sink out;
  const ProfileMeasure measure = main_measure(profile);
  write_folded(profile, measure, natural_count(measure), out);
  return out.text();
}

std::string report_of(const Profile& profile, const ReportOptions& options = {}, std::size_t width = 0) {
  Sink out;
  TextPage page(out, width, false);
  write_report_text(profile, sampled_measures(profile), options, page);
  return out.text();
}

Profile hostile_profile() {
  SampleMaker maker;
  maker.info.command_line = {kHostileName};
  maker.info.events[0].name = kHostileName;
  maker.next.comm = kHostileName;
  maker.add({"main", kHostileName}, 100);
  maker.next.stack_end = StackEnd::bad_frame;
  return maker.add({kHostileName}, 100).finish();
}

TEST(Folded, CountsSamplesAndPutsBrokenStacksUnderTheirReason) {
  SampleMaker maker;
  maker.add({"main", "b"}, 2).add({"main"}).add({"main", test::MadeFrame::inlining("a", "helper")}, 3);
  maker.next.stack_end = StackEnd::truncated;
  EXPECT_EQ(folded_of(maker.add({"b"}, 4).finish()),
            "app;[truncated];b 4\napp;main 1\napp;main;a;helper 3\napp;main;b 2\n");
}

TEST(Folded, CountsMicrosecondsOnceThereIsWaitingTime) {
  SampleMaker maker;
  maker.add({"main"}, 2);
  maker.next.event = &maker.add_waiting_event();
  maker.next.weight = 30'000'400;
  EXPECT_EQ(folded_of(maker.add({"main", "poll"}).finish()), "app;main 2000\napp;main;poll;[waiting] 30000\n");
}

TEST(Folded, AHostileNameStaysOneFrameOfOneLine) {
  SampleMaker maker;
  maker.next.comm = "# my app";
  EXPECT_EQ(folded_of(maker.add({"a;b\nc 12"}).finish()), "__my_app;a:b\\x0ac_12 1\n");
}

TEST(TextWidth, ANameLosesItsLeastTellingPartsFirst) {
  EXPECT_EQ(fit_name(kLongName, 200), kLongName);
  EXPECT_EQ(fit_name(kLongName, 70), "std::vector<…> project::detail::Parser<…>::parse_all(…) const");
  EXPECT_EQ(fit_name(kLongName, 40), "project::detail::Parser::parse_all");
  EXPECT_EQ(fit_name(kLongName, 20), "…::Parser::parse_all");
}

TEST(TextWidth, WideCharactersTakeTwoColumnsAndAreNeverSplit) {
  EXPECT_EQ(display_width("a解析"), 5);
  EXPECT_EQ(clip_end("解析解析", 6), "解析…");
  EXPECT_EQ(clip_middle("解析解析解析解析解析", 16), "解析…析解析解析");
}

TEST(Report, FitsEveryWidth) {
  SampleMaker maker;
  maker.add({"main", kLongName, "解析解析解析解析解析解析解析解析解析解析解析解析", "a", "b", "c", kLongName}, 150);
  const Profile profile = maker.add({"main", {"other", Via::frame_pointer}, kLongName}, 10).finish();
  for (std::size_t width = 12; width < 130; width += 9) {
    for (const ReportOptions& options : {ReportOptions{}, {Grouping::line}, {Grouping::thread}, {.tree = true}}) {
      const std::string text = report_of(profile, options, width);
      for (const std::string_view line : split(text, '\n')) EXPECT_LE(display_width(line), width) << line;
    }
  }
}

TEST(Report, APathThatIsTooLongKeepsTheProgramsFunctionsBeforeTheKernels) {
  SampleMaker maker;
  maker.add({"main",
             "serve",
             {"a_long_kernel_entry", Mode::kernel},
             {"a_long_kernel_helper", Mode::kernel},
             {"schedule", Mode::kernel},
             {"switch", Mode::kernel}},
            200);
  const std::string text = report_of(maker.finish(), {}, 50);
  EXPECT_TRUE(has_text(text, "└ schedule ← … ← serve ← main\n")) << text;
}

TEST(Report, MarksDoubtfulFunctionsAndPointsToTheAuditOnlyWhenItHasSomethingToSay) {
  EXPECT_FALSE(has_text(report_of(SampleMaker().add({"main"}, 200).finish()), "audit"));
  SampleMaker maker;
  maker.add({{"jitted", Via::frame_pointer}, "leaf"}, 100);
  maker.next.notes.add(Note::skid);
  const std::string text = report_of(maker.add({"enters_kernel"}, 100).finish({.lost = 50}));
  for (const char* part : {"200 samples", "50 lost", "100.0% of stacks whole", "jitted [guessed]\n", "leaf\n",
                           "enters_kernel [corrected]\n", "is poor", "`regprof audit`"}) {
    EXPECT_TRUE(has_text(text, part)) << part << " is not in\n" << text;
  }
}

TEST(DiffReport, ARowStatesTheFactorThatItsChangeIsCountedFrom) {
  const auto run = [](std::uint64_t hash_samples) {
    SampleMaker maker;
    return maker.add({"main", "hash"}, hash_samples).add({"main", "steady", "hash"}, 50).finish();
  };
  const ProfileDiff diff = diff_profiles(run(900), run(2700), RunModel::noisy);
  Sink text;
  TextPage page(text, 0, false);
  write_diff_text(diff, {.limit = 0}, page);
  // The rest of the program tripled, of which 1.1 at most is taken out: 50 is an eleventh less than 55.
  const std::vector<std::string_view> lines = lines_of(text.text());
  const auto row = std::ranges::find_if(lines, [](std::string_view line) { return has_text(line, "steady [with"); });
  ASSERT_NE(row, lines.end()) << text.text();
  EXPECT_TRUE(has_text(*row, "-9.1%") && has_text(*row, "50 ms  ×1.100")) << *row;
  EXPECT_TRUE(has_text(text.text(), "Old × Factor"));

  Sink json;
  write_diff_json(diff, {}, json);
  EXPECT_TRUE(has_text(json.text(), R"("new_weight":50000000,"scale":1.1,"change_percent":-9.09)")) << json.text();
}

TEST(HostileNames, NeverReachTheTerminal) {
  const Profile profile = hostile_profile();
  Sink out;
  TextPage page(out, 0, false);
  write_audit_text(profile, audit_profile(profile), true, page);
  write_diff_text(diff_profiles(SampleMaker().add({"main"}, 100).finish(), profile, RunModel::steady), {kHostileName},
                  page);
  TopScreen screen(profile);
  screen.update(profile.rows, "now");
  page.lines(screen.draw({}, 200, 10));
  screen.press("enter");
  page.lines(screen.draw({}, 200, 10));
  for (const ReportOptions& options : {ReportOptions{}, {Grouping::line}, {Grouping::thread}, {.focus = {"*"}}}) {
    out.write(report_of(profile, options));
  }
  EXPECT_TRUE(has_text(out.text(), "a;b\\x0a\\x1b[31m"));
  EXPECT_FALSE(has_text(out.text(), "a;b\n"));
  for (const std::string_view line : split(out.text(), '\n')) EXPECT_EQ(line, printable(line));
}

TEST(HostileNames, StayTextForRealJsonAndXmlParsers) {
  REQUIRE_PROGRAM("python3");
  const Profile profile = hostile_profile();
  const ProfileDiff diff = diff_profiles(profile, profile, RunModel::noisy);
  const test::TempDir folder;
  Sink json;
  write_report_json(profile, sampled_measures(profile), {}, json);
  write_audit_json(profile, audit_profile(profile), json);
  write_diff_json(diff, {}, json);
  Sink flame;
  write_flame_graph(profile, main_measure(profile), flame);
  Sink differential;
  write_diff_flame_graph(diff, kHostileName, differential);

  const std::string check = R"(
import json, sys, xml.dom.minidom
report, audit, diff = [json.loads(line) for line in open(sys.argv[1], encoding='utf-8')]
name = 'a;b\n\033[31m</text>]]><script>"&\ufffd\x9b 12'
assert report['events'][0]['entries'][0]['name'] == audit['breaks'][0]['function'] == name
assert name in [function['name'] for function in diff['functions']]
for path in sys.argv[2:]:
    picture = xml.dom.minidom.parse(path)
    assert len(picture.getElementsByTagName('script')) == 1
    assert any('</text>]]><script>"&' in title.firstChild.data for title in picture.getElementsByTagName('title'))
)";
  const test::RunResult result =
      test::run({"python3", "-c", check, folder.write("all.jsonl", json.text()), folder.write("a.svg", flame.text()),
                 folder.write("b.svg", differential.text())});
  EXPECT_EQ(result.status, 0) << result.err;
}

TEST(FlameGraph, BoxesAreAsWideAsTheirSharesAndStandOnTheirCallers) {
  SampleMaker maker;
  const Profile profile = maker.add({"main", "b"}, 1).add({"main", "a"}, 2).add({"main"}, 1).finish();
  Sink out;
  write_flame_graph(profile, main_measure(profile), out);
  EXPECT_TRUE(has_text(out.text(), R"(data-at="0.000000000 1.000000000 2"><title>main&#10;4 ms, 4 samples, 100.0%)"));
  EXPECT_TRUE(has_text(out.text(), R"(data-at="0.000000000 0.500000000 3"><title>a&#10;)"));
  EXPECT_TRUE(has_text(out.text(), R"(data-at="0.500000000 0.250000000 3"><title>b&#10;)"));
}

TEST(Reports, AnEmptyProfileIsNoError) {
  const Profile profile = SampleMaker().finish();
  EXPECT_EQ(folded_of(profile), "");
  EXPECT_TRUE(has_text(report_of(profile), "has no samples"));
  Sink out;
  write_flame_graph(profile, main_measure(profile), out);
  EXPECT_TRUE(has_text(out.text(), "No samples"));
}

TEST(TopScreen, ShowsAllKindsOfCoreInOneTable) {
  SampleMaker maker;
  const Event& big = maker.add_event("cpu_core/cycles/", PERF_TYPE_HARDWARE, 0);
  maker.next.event = &maker.add_event("cpu_atom/cycles/", PERF_TYPE_HARDWARE, 0);
  maker.add({"on_small"}).next.event = &big;
  const Profile profile = maker.add({"on_big"}, 3).finish();
  TopScreen screen(profile);
  screen.update(profile.rows, "now");
  const std::vector<TextLine> lines = screen.draw({}, 80, 10);
  EXPECT_TRUE(lines[0].text.starts_with("cycles, now: 4,000,000 cycles"));
  EXPECT_TRUE(lines[2].text.starts_with(" 75.0%") && lines[2].text.ends_with("on_big"));
  EXPECT_TRUE(lines[3].text.starts_with(" 25.0%") && lines[3].text.ends_with("on_small"));
}

TEST(TopScreen, KeysSortFilterSelectAndOpenCallers) {
  SampleMaker maker;
  const Profile profile = maker.add({"main", "parse", "hot"}, 6).add({"main", "print", "cold"}, 2).finish();
  TopScreen screen(profile);
  screen.update(profile.rows, "now");
  const auto after_typing = [&](std::string_view keys, std::size_t line) {
    while (!keys.empty()) screen.press(take_key(keys));
    return screen.draw({}, 80, 8).at(line).text;
  };
  EXPECT_TRUE(after_typing("", 2).ends_with("hot"));
  EXPECT_TRUE(after_typing("s", 2).ends_with("main"));
  EXPECT_TRUE(after_typing("ss/PRq\177\r", 2).ends_with("print"));
  EXPECT_FALSE(screen.wants_to_quit());
  EXPECT_EQ(after_typing("\033\033[B\r", 1), "Callers of cold");
  EXPECT_TRUE(after_typing("", 2).ends_with("print ← main"));
  EXPECT_EQ(screen.draw({}, 1, 1).size(), 1);
  EXPECT_TRUE(after_typing("\033[D\033[Hq", 2).ends_with("hot"));
  EXPECT_TRUE(screen.wants_to_quit());
}

}  // namespace
}  // namespace regprof
