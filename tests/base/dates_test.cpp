#include "base/text/dates.h"

#include <gtest/gtest.h>

#include <cstdlib>

#include "regprof/error.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

class Dates : public testing::Test {
 protected:
  static constexpr std::uint64_t kSecond = 1'000'000'000;
  /// 00:30 on 2 January 2027 in the zone, where UTC still has the day before.
  static constexpr std::uint64_t kNow = 1'798'846'200 * kSecond;

  /// Central Europe, by a rule that needs no zone files.
  void SetUp() override {
    if (const char* zone = std::getenv("TZ")) earlier_zone_ = zone;
    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  }
  void TearDown() override { earlier_zone_ ? setenv("TZ", earlier_zone_->c_str(), 1) : unsetenv("TZ"); }

  static std::uint64_t by_gnu_date(const std::string& text) {
    return std::stoull(output_of({"date", "-d", text, "+%s%N"}));
  }

 private:
  std::optional<std::string> earlier_zone_;
};

TEST_F(Dates, MeanWhatTheyMeanToGnuDate) {
  for (const char* text :
       {"2026-12-29", "2026-12-29 03:00", " 2026-07-01  3:05:09 ", "2026-12-29T03:00:05.25", "2026/12/29 03:00",
        "2026-12-29T03:00:00Z", "2026-12-29 03:00 UTC", "2026-07-01 03:00:00+05:30", "2026-07-01 03:00 -0800",
        "29 Dec 2026 03:00", "Dec 29, 2026", "2026-12-29 3:10 PM", "@1798513200"}) {
    EXPECT_EQ(parse_date(text, kNow), by_gnu_date(text)) << text;
  }
}

TEST_F(Dates, ThatLackADayOrAYearGetTheLocalOne) {
  for (const auto& [text, whole] : {std::pair{"00:10", "2027-01-02 00:10"},
                                    {"today", "2027-01-02"},
                                    {"Yesterday", "2027-01-01"},
                                    {"yesterday 23:15:07", "2027-01-01 23:15:07"},
                                    {"Jan 1 03:00:05", "2027-01-01 03:00:05"},
                                    {"Dec 29 03:00", "2026-12-29 03:00"},
                                    {"now", "2027-01-02 00:30"},
                                    {"20261229T030005.123Z", "2026-12-29 03:00:05.123 UTC"}}) {
    EXPECT_EQ(parse_date(text, kNow), by_gnu_date(whole)) << text;
  }
}

TEST_F(Dates, ThatAreSpansCountBackFromNow) {
  for (const auto& [text, seconds] : {std::pair{"1h", 3600U},
                                      {"-90m", 5400U},
                                      {"1h30m", 5400U},
                                      {"2 days ago", 172800U},
                                      {"1 Hour", 3600U},
                                      {"1w", 604800U},
                                      {"1 week 1d", 691200U},
                                      {"45 seconds ago", 45U}}) {
    EXPECT_EQ(parse_date(text, kNow), kNow - seconds * kSecond) << text;
  }
  EXPECT_EQ(parse_date("30000d", kNow), 0U);
}

TEST_F(Dates, ThatAreImpossibleOrAmbiguousAreRefused) {
  for (const char* text : {"", "5", "2026", "2026-02-30", "2026-12-29 25:00", "12/11/2026", "26-12-29", "soon",
                           "1 month ago", "w", "infinite-future", "2026-12-29 03:00 PST"}) {
    EXPECT_THROW(std::ignore = parse_date(text, kNow), UsageError) << text;
  }
}

TEST_F(Dates, AreShownInLocalTimeAndNameFilesInUtc) {
  EXPECT_EQ(format_date_range(kNow, kNow + 61 * kSecond), "2027-01-02 00:30:00 to 00:31:01 CET");
  EXPECT_EQ(format_date_range(kNow - 3600 * kSecond, kNow), "2027-01-01 23:30:00 to 2027-01-02 00:30:00 CET");
  EXPECT_EQ(stamped_path("a/r.data", kNow + 7'900'000), "a/r.data.20270101T233000.007Z");
  EXPECT_EQ(date_of_stamped_path("a/r.data.20270101T233000.007Z"), kNow + 7'000'000);
  EXPECT_EQ(date_of_stamped_path("a/r.data.20270101T233000.007Z.gz"), std::nullopt);
}

}  // namespace
}  // namespace regprof::test
