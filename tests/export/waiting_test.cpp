#include <gtest/gtest.h>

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
    outputs["html"].write(page_data_json(profile, RegisterTables(), {}));
    for (auto& [format, out] : outputs) {
      EXPECT_NE(out.text().find("schedule"), std::string::npos) << format;
      EXPECT_EQ(out.text().find("[waiting]") != std::string::npos, has_cpu_time) << format;
    }
  }
}

}  // namespace
}  // namespace regprof
