#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "export/firefox.h"
#include "export/flame_graph.h"
#include "export/folded.h"
#include "export/html/html_data.h"
#include "export/speedscope.h"
#include "support/sample_maker.h"

namespace regprof {
namespace {

TEST(Exports, AllMarkWaitsExactlyWhereTheyAreAddedToCpuTime) {
  for (const bool has_cpu_time : {false, true}) {
    test::SampleMaker maker;
    maker.add({"main", "work"}, has_cpu_time ? 1 : 0).next.event = &maker.add_waiting_event();
    const Profile profile = maker.add({"main", {"schedule", Mode::kernel}}).finish();
    const ProfileMeasure measure = main_measure(profile);

    std::map<std::string, Sink> outputs;
    write_folded(profile, measure, FoldedCount::weight, outputs["folded"]);
    write_flame_graph(profile, measure, outputs["svg"]);
    write_firefox(profile, outputs["firefox"]);
    write_speedscope(profile, outputs["speedscope"]);
    outputs["html"].write(page_data({profile, RegisterTables()}).json);
    for (auto& [format, out] : outputs) {
      EXPECT_NE(out.text().find("schedule"), std::string::npos) << format;
      EXPECT_EQ(out.text().find("[waiting]") != std::string::npos, has_cpu_time) << format;
    }
  }
}

TEST(Exports, APageHasOneTableOfRegistersForAllKindsOfCore) {
  test::SampleMaker maker;
  const Event& small = maker.add_event("cpu_atom/cycles/", PERF_TYPE_HARDWARE, 0);
  const Event& big = maker.add_event("cpu_core/cycles/", PERF_TYPE_HARDWARE, 0);
  maker.next.user_regs.emplace(Abi::x86_64).set(0, 7);
  RegisterTables registers;
  for (const Event* event : {&big, &small}) {
    maker.next.event = event;
    const std::uint32_t row = maker.builder.add(maker.make({"main"}));
    registers.add(maker.next, maker.builder.profile(), row);
  }
  const auto page = nlohmann::json::parse(page_data({maker.finish(), registers}).json)["profile"];
  ASSERT_EQ(page["measures"].size(), 1);
  const auto& tables = page["registers"]["tables"];
  ASSERT_EQ(tables.size(), 1);
  EXPECT_EQ(tables[0]["samples"], 2);
  EXPECT_EQ(page["events"][tables[0]["event"].get<std::size_t>()]["name"], "cycles");
}

}  // namespace
}  // namespace regprof
