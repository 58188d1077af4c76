#include "store/address.h"

#include <gmock/gmock.h>

#include "regprof/error.h"
#include "store/http/credentials.h"

namespace regprof::store {
namespace {

using testing::HasSubstr;
using testing::Not;

template <class Action>
std::string complaint_of(Action action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what() + ("\n" + error.remedy());
  }
  ADD_FAILURE() << "nothing was refused";
  return {};
}

TEST(ServerAddress, DefaultsAreThoseOfEachServer) {
  EXPECT_EQ(parse_server_address("clickhouse://db").text, "clickhouse://db:8123/profiles");
  EXPECT_EQ(parse_server_address("clickhouse+https://db/p").origin, "https://db:8443");
  EXPECT_EQ(parse_server_address("otlp://collector").text, "otlp://collector:4318/v1development/profiles");
  EXPECT_EQ(parse_server_address("pyroscope://p/").text, "pyroscope://p:4040");
}

TEST(ServerAddress, IsReadAsPeopleTypeIt) {
  const ServerAddress address = parse_server_address(" ClickHouse://DB.example:9/My-profiles/ ");
  EXPECT_EQ(address.origin, "http://db.example:9");
  EXPECT_EQ(address.path, "My-profiles");
  EXPECT_EQ(parse_server_address("clickhouse://[::1]:81/p").origin, "http://[::1]:81");
  EXPECT_EQ(parse_server_address("clickhouse://[::1]/p").origin, "http://[::1]:8123");
}

TEST(ServerAddress, NoComplaintRepeatsAPassword) {
  for (const char* text :
       {"clickhouse://me:hunter2@db/p", "clickhouse://db/p?password=hunter2", "https://me:hunter2@db",
        "clickhouse://me:hunter2/p", "me:hunter2@db", "clickhouse://me:hunter2/x@db/p"}) {
    EXPECT_THAT(complaint_of([&] { return parse_server_address(text); }), Not(HasSubstr("hunter2"))) << text;
  }
}

TEST(ServerAddress, ADatabaseCannotHoldSql) {
  for (const char* text : {"clickhouse://db/a`b", "clickhouse://db/a'b", "clickhouse://db/a/b", "clickhouse://db/a%60"})
    EXPECT_THAT(complaint_of([&] { return parse_server_address(text); }), HasSubstr("database")) << text;
}

TEST(ServerAddress, APathWithAColonIsNoUrl) {
  EXPECT_FALSE(is_url("./clickhouse://db"));
  EXPECT_FALSE(is_url("run:1.data"));
  EXPECT_TRUE(is_url("http://db"));
}

TEST(Credentials, AFileGivesTheSameHoweverItWasSaved) {
  const Credentials expected{.user = "me", .password = "a =b#c"};
  for (const char* text : {"REGPROF_STORE_USER=me\nREGPROF_STORE_PASSWORD=a =b#c\n",
                           "\xEF\xBB\xBFREGPROF_STORE_USER = me \r\n\r\n# mine\r\nREGPROF_STORE_PASSWORD=\"a =b#c\"",
                           "export REGPROF_STORE_USER=me\nexport REGPROF_STORE_PASSWORD='a =b#c'\n"}) {
    EXPECT_EQ(parse_credentials(text, "file"), expected) << text;
  }
}

TEST(Credentials, ABadLineIsNamedByItsNumberAlone) {
  const std::string complaint = complaint_of([] { return parse_credentials("# mine\n\nhunter2\n", "secrets"); });
  EXPECT_THAT(complaint, HasSubstr("line 3 of secrets"));
  EXPECT_THAT(complaint, Not(HasSubstr("hunter2")));
}

}  // namespace
}  // namespace regprof::store
