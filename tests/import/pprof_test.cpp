#include <protozero/pbf_writer.hpp>

#include "import/imported.h"
#include "profile/labels.h"

namespace regprof::test {
namespace {

using testing::HasSubstr;

/// A message of number fields.
std::string numbers(std::initializer_list<std::pair<std::uint32_t, std::int64_t>> fields) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const auto& [tag, value] : fields) writer.add_int64(tag, value);
  return bytes;
}

std::string nested(std::uint32_t tag, const std::string& message) {
  std::string bytes;
  protozero::pbf_writer(bytes).add_bytes(tag, message);
  return bytes;
}

/// `inner` is inlined into `outer` at location 7, which `main` calls from location 9. Location 5 has no name.
std::string pprof_with(const std::string& samples) {
  std::string bytes = nested(1, numbers({{1, 1}, {2, 2}})) + nested(1, numbers({{1, 3}, {2, 4}})) + samples;
  bytes += nested(3, numbers({{1, 1}, {2, 0x1000}, {4, 0x200}, {5, 8}}));
  bytes += nested(4, numbers({{1, 7}, {2, 1}}) + nested(4, numbers({{1, 3}, {2, 11}})) + nested(4, numbers({{1, 2}})));
  bytes += nested(4, numbers({{1, 9}, {2, 1}}) + nested(4, numbers({{1, 1}})));
  bytes += nested(4, numbers({{1, 5}, {2, 1}, {3, 0x1010}}));
  for (const int id : {1, 2, 3}) bytes += nested(5, numbers({{1, id}, {2, id + 4}}));
  for (const char* text : {"", "samples", "count", "cpu", "milliseconds", "main", "outer", "inner", "/bin/app", "zone"})
    bytes += nested(6, text);
  return bytes;
}

TEST(Pprof, GivesStacksWithInlinedCallsLabelsAndUnits) {
  const Imported imported(
      pprof_with(nested(2, numbers({{1, 7}, {1, 9}, {2, 3}, {2, 30}}) + nested(3, numbers({{1, 9}, {3, -4}}))) +
                 nested(2, numbers({{1, 5}, {2, 1}, {2, 10}}))));
  EXPECT_EQ(imported.weights(), (Weights{{"main;outer;inner", 30'000'000}, {"app+0x210", 10'000'000}}))
      << imported.error;
  EXPECT_EQ(imported.profile.counts.samples, 4);
  EXPECT_EQ(imported.profile.events.at(0).measure.unit, Unit::nanoseconds);
  EXPECT_EQ(label_value(imported.profile, imported.profile.rows.at(0).labels, "zone"), "-4");
  EXPECT_THAT(imported.messages.text, HasSubstr("addresses without names"));
}

TEST(Pprof, WithoutInlinedCallsNoFilterFindsThem) {
  const std::string bytes = pprof_with(nested(2, numbers({{1, 7}, {1, 9}, {2, 3}, {2, 30}})));
  EXPECT_EQ(Imported(bytes, {.functions = {"outer"}}, {}, false).weights(), (Weights{{"main;outer", 30'000'000}}));
  EXPECT_EQ(Imported(bytes, {.functions = {"inner"}}, {}, false).weights(), Weights{});
}

TEST(Pprof, UndoesTheScalingOfAHeapToCountItsSamples) {
  std::string bytes = nested(1, numbers({{1, 1}, {2, 2}})) + nested(1, numbers({{1, 3}, {2, 4}}));
  // With a period of 512 KiB, a sample of 1 KiB stands for 512.5 blocks, and one of 64 MiB for itself.
  bytes += nested(2, numbers({{2, 20'500}, {2, 20'500 << 10}})) + nested(2, numbers({{2, 3}, {2, 3 << 26}}));
  for (const char* text : {"", "inuse_objects", "count", "inuse_space", "bytes", "space"}) bytes += nested(6, text);
  const Imported imported(bytes + nested(11, numbers({{1, 5}, {2, 4}})) + numbers({{12, 512 << 10}}));
  ASSERT_EQ(imported.profile.events.size(), 2) << imported.error;
  for (const ProfileEvent& event : imported.profile.events) {
    EXPECT_EQ(event.total.samples, 40 + 3) << event.name;
    // Folded exports would count in periods.
    EXPECT_EQ(event.period, 0) << event.name;
  }
}

TEST(Pprof, RefusesDamageAndDifferences) {
  const auto error_for = [](const std::string& sample) { return Imported(pprof_with(nested(2, sample))).error; };
  EXPECT_THAT(error_for(numbers({{1, 8}, {2, 1}, {2, 1}})), HasSubstr("a location is missing"));
  EXPECT_THAT(error_for(numbers({{1, 7}, {2, 1}})), HasSubstr("lacks a value"));
  EXPECT_THAT(error_for(numbers({{2, 1}, {2, 1}}) + nested(3, numbers({{1, 99}}))), HasSubstr("a text is missing"));
  EXPECT_THAT(error_for(numbers({{1, 7}, {2, 1}, {2, -1}})), HasSubstr("negative values"));
}

TEST(Pprof, IsNeverReadInPart) {
  const std::string whole = pprof_with(nested(2, numbers({{1, 7}, {2, 1}, {2, 1}}) + nested(3, numbers({{1, 9}}))));
  ASSERT_EQ(Imported(whole).error, "");
  for (std::size_t size = 1; size < whole.size(); ++size) EXPECT_NE(Imported(whole.substr(0, size)).error, "") << size;
}

}  // namespace
}  // namespace regprof::test
