#pragma once

// Each server has a loopback address of its own, made from the test's process id, so tests never compete for a port.

#include <nlohmann/json.hpp>

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "base/os/file.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {

/// `slot` is below 4.
std::string own_loopback_address(unsigned slot);

struct HttpMessage {
  /// The first line and the headers, each with its CRLF.
  std::string head;
  std::string body;

  [[nodiscard]] bool has(std::string_view text) const { return head.find(text) != std::string::npos; }
};

std::string http_answer(int status, std::string_view body = {}, std::string_view headers = {});

/// Answers one request on each connection, with the bytes that `answer` returns. An empty text only hangs up.
class MockServer {
 public:
  using Answer = std::function<std::string(const HttpMessage&)>;

  explicit MockServer(Answer answer);
  ~MockServer();

  /// "127.x.y.z:PORT"
  [[nodiscard]] const std::string& authority() const { return authority_; }
  [[nodiscard]] std::vector<HttpMessage> requests() const;

 private:
  void serve();

  Answer answer_;
  FileDescriptor listener_;
  std::string authority_;
  mutable std::mutex mutex_;
  std::vector<HttpMessage> requests_;
  std::thread thread_;
};

/// Debian's server, or with REGPROF_TEST_CHDB a current engine behind the same interface.
class ClickHouse {
 public:
  /// `shards` are the slots of the servers that form the cluster "fleet".
  explicit ClickHouse(unsigned slot = 0, std::vector<unsigned> shards = {});

  static bool is_installed();
  static bool is_chdb();

  void start();
  void kill() { process_.reset(); }
  [[nodiscard]] const TempDir& folder() const { return folder_; }
  [[nodiscard]] const std::string& address() const { return address_; }
  [[nodiscard]] std::string url() const { return "clickhouse://" + address_ + ":18123/profiles"; }

  /// Passes a request on, and returns the whole answer.
  std::string forward(const HttpMessage& request) const;
  /// The answer to a statement that must succeed, without its last line break.
  std::string sql(const std::string& statement) const;

 private:
  TempDir folder_;
  std::string address_;
  std::vector<unsigned> shards_;
  std::unique_ptr<Subprocess> process_;
};

/// A fixture knows no date, so its file's time stands in. This is a copy whose time does not depend on the checkout.
std::string fixture(const std::string& name);
/// A copy of a fixture, which knows no date, so that its last sample is taken to be at that second since 1970.
std::string fixture_ending_at(const TempDir& folder, const std::string& name, double seconds);

nlohmann::json json_of(Arguments arguments, const RunOptions& options = {});
std::uint64_t samples_in(const std::string& input, const Arguments& more = {});
/// Sorted, and as `export --format folded` prints them.
std::vector<std::string> folded_stacks(const std::string& input, const Arguments& more = {});
/// Waits for up to a minute.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

inline std::string_view missing_clickhouse_reason() {
  const bool is_debian_12 = read_file("/etc/os-release").value_or("").find("=bookworm") != std::string::npos;
  return is_debian_12 ? "scripts/install-clickhouse has not run" : "only Debian 12 has a ClickHouse server";
}

#define REQUIRE_CLICKHOUSE() \
  if (!::regprof::test::ClickHouse::is_installed()) GTEST_SKIP() << ::regprof::test::missing_clickhouse_reason()

/// A test with an empty server.
class WithClickHouse : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_CLICKHOUSE();
    server_.start();
  }

  void push(const std::string& file, Arguments more = {}) const {
    more.insert(more.begin(), {"push", url_, file});
    regprof_output(more);
  }

  ClickHouse server_;
  std::string url_ = server_.url();
  TempDir files_;
};

}  // namespace regprof::test

#define REQUIRE_REAL_SERVER() \
  if (::regprof::test::ClickHouse::is_chdb()) GTEST_SKIP() << "chdb has no users, TLS or shards"
