#include "fleet/servers.h"

#include <arpa/inet.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <filesystem>

#include "base/text/text.h"

namespace regprof::test {
namespace {

sockaddr_in socket_address(const std::string& address, std::uint16_t port) {
  sockaddr_in result{.sin_family = AF_INET, .sin_port = htons(port)};
  inet_pton(AF_INET, address.c_str(), &result.sin_addr);
  return result;
}

void send_text(int socket, std::string_view text) {
  for (ssize_t sent = 0; !text.empty() && sent >= 0; text.remove_prefix(static_cast<std::size_t>(std::max(sent, {}))))
    sent = send(socket, text.data(), text.size(), MSG_NOSIGNAL);
}

std::optional<HttpMessage> read_request(int socket) {
  constexpr std::string_view kLength = "Content-Length: ";
  std::string bytes;
  std::array<char, 65536> block{};
  for (ssize_t size = 0; (size = read(socket, block.data(), block.size())) > 0;) {
    bytes.append(block.data(), static_cast<std::size_t>(size));
    const std::size_t gap = bytes.find("\r\n\r\n");
    if (gap == std::string::npos) continue;
    if (bytes.size() - gap - 4 < std::stoul(bytes.substr(bytes.find(kLength) + kLength.size(), 20))) continue;
    return HttpMessage{bytes.substr(0, gap + 2), bytes.substr(gap + 4)};
  }
  return std::nullopt;
}

}  // namespace

std::string own_loopback_address(unsigned slot) {
  // Process ids have at most 22 bits. The sum keeps clear of 127.0.0.0/16, where the machine's own servers listen.
  const unsigned number = (static_cast<unsigned>(getpid()) << 2 | slot) % 0xFE0000 + 0x10000;
  return fmt::format("127.{}.{}.{}", number >> 16, number >> 8 & 255, number & 255);
}

std::string http_answer(int status, std::string_view body, std::string_view headers) {
  return fmt::format("HTTP/1.1 {} X\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n{}", status, body.size(),
                     headers, body);
}

MockServer::MockServer(Answer answer)
    : answer_(std::move(answer)), listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address = socket_address(own_loopback_address(3), 0);
  socklen_t size = sizeof address;
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  if (bind(listener_.get(), generic, size) != 0 || listen(listener_.get(), 16) != 0 ||
      getsockname(listener_.get(), generic, &size) != 0) {
    throw std::runtime_error("the mock cannot listen: " + errno_text(errno));
  }
  authority_ = fmt::format("{}:{}", own_loopback_address(3), ntohs(address.sin_port));
  thread_ = std::thread([this] { serve(); });
}

MockServer::~MockServer() {
  shutdown(listener_.get(), SHUT_RDWR);
  thread_.join();
}

void MockServer::serve() {
  while (const FileDescriptor client{accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC)}) {
    const std::optional<HttpMessage> request = read_request(client.get());
    if (!request) continue;
    {
      const std::lock_guard lock(mutex_);
      requests_.push_back(*request);
    }
    send_text(client.get(), answer_(*request));
  }
}

std::vector<HttpMessage> MockServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

ClickHouse::ClickHouse(unsigned slot, std::vector<unsigned> shards)
    : address_(own_loopback_address(slot)), shards_(std::move(shards)) {}

bool ClickHouse::is_chdb() { return std::getenv("REGPROF_TEST_CHDB") != nullptr; }

bool ClickHouse::is_installed() {
  return is_chdb() || std::filesystem::exists(source_path("build/clickhouse/clickhouse-server"));
}

void ClickHouse::start() {
  Arguments command{source_path(is_chdb() ? "tests/fleet/chdb/serve.js" : "scripts/run-clickhouse"), folder_.path(),
                    address_};
  for (const unsigned shard : shards_) command.push_back(own_loopback_address(shard));
  process_ = std::make_unique<Subprocess>(command);
  if (!process_->wait_for_output("Ready for connections")) throw std::runtime_error("ClickHouse did not start");
}

std::string ClickHouse::forward(const HttpMessage& request) const {
  const FileDescriptor server(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const sockaddr_in address = socket_address(address_, 18123);
  if (connect(server.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) return {};
  send_text(server.get(), request.head + "Connection: close\r\n\r\n" + request.body);
  return read_to_end(server.get()).value_or("");
}

std::string ClickHouse::sql(const std::string& statement) const {
  // An answer in HTTP 1.0 has no chunks.
  const std::string answer = forward(
      {fmt::format("POST /?wait_end_of_query=1 HTTP/1.0\r\nContent-Length: {}\r\n", statement.size()), statement});
  if (answer.find(" 200 ") != 8) throw std::runtime_error(statement + " failed: " + answer);
  return std::string(trim(std::string_view(answer).substr(answer.find("\r\n\r\n"))));
}

std::string fixture(const std::string& name) {
  // 2024-03-05 12:00:30 UTC
  constexpr double kMiddleOfAMinute = 1'709'640'030;
  static const TempDir folder;
  return fixture_ending_at(folder, name, kMiddleOfAMinute);
}

std::string fixture_ending_at(const TempDir& folder, const std::string& name, double seconds) {
  std::string path = folder / fmt::format("{}-{}", seconds, base_name(name));
  std::filesystem::copy_file(source_path("tests/fixtures/" + name), path, std::filesystem::copy_options::skip_existing);
  const auto whole = static_cast<time_t>(seconds);
  const timespec time{whole, static_cast<long>((seconds - static_cast<double>(whole)) * 1e9)};
  utimensat(AT_FDCWD, path.c_str(), std::array{time, time}.data(), 0);
  return path;
}

nlohmann::json json_of(Arguments arguments, const RunOptions& options) {
  arguments.emplace_back("--json");
  return nlohmann::json::parse(regprof_output(std::move(arguments), options));
}

std::uint64_t samples_in(const std::string& input, const Arguments& more) {
  Arguments arguments{"audit", "-i", input};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return json_of(arguments)["samples"];
}

std::vector<std::string> folded_stacks(const std::string& input, const Arguments& more) {
  Arguments arguments{"export", "--format", "folded", "-i", input};
  arguments.insert(arguments.end(), more.begin(), more.end());
  const std::string text = regprof_output(arguments);
  const std::vector<std::string_view> views = lines_of(text);
  std::vector<std::string> lines(views.begin(), views.end());
  std::ranges::sort(lines);
  return lines;
}

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  return true;
}

}  // namespace regprof::test
