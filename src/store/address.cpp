#include "store/address.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof::store {
namespace {

struct Scheme {
  std::string_view name;
  Protocol protocol;
  unsigned http_port;
  unsigned https_port;
  std::string_view default_path;
};

constexpr auto kSchemes = std::to_array<Scheme>({
    {"clickhouse", Protocol::clickhouse, 8123, 8443, "/profiles"},
    {"otlp", Protocol::otlp, 4318, 443, "/v1development/profiles"},
    {"pyroscope", Protocol::pyroscope, 4040, 443, ""},
});

constexpr std::string_view kAfterScheme = "://";

bool consists_of(std::string_view text, std::string_view punctuation) {
  return std::ranges::all_of(text, [&](char character) {
    return absl::ascii_isalnum(static_cast<unsigned char>(character)) ||
           punctuation.find(character) != std::string_view::npos;
  });
}

[[noreturn]] void refuse_address(std::string_view cause) {
  throw UsageError(fmt::format("the address {}", cause),
                   "Write it like clickhouse://HOST:PORT/DATABASE, otlp://HOST:PORT or pyroscope://HOST:PORT. For "
                   "HTTPS, add +https before the '://'.");
}

std::string host_and_port(std::string_view authority, unsigned default_port) {
  const bool is_ipv6 = authority.starts_with('[');
  const std::size_t colon = authority.find(':', is_ipv6 ? authority.find(']') : 0);
  const std::string_view host = authority.substr(0, colon);
  if (host.empty() || !consists_of(host, is_ipv6 ? "[:.]" : "-._")) refuse_address("has no valid host");
  if (colon == std::string_view::npos) return fmt::format("{}:{}", lower_case(host), default_port);
  const std::optional<std::uint64_t> port = parse_unsigned(authority.substr(colon + 1));
  if (!port || *port == 0 || *port > UINT16_MAX) refuse_address("has no valid port");
  return fmt::format("{}:{}", lower_case(host), *port);
}

}  // namespace

bool is_url(std::string_view text) {
  text = trim(text);
  const std::size_t end = text.find(kAfterScheme);
  return end != 0 && end != std::string_view::npos && consists_of(text.substr(0, end), "+-");
}

ServerAddress parse_server_address(std::string_view text) {
  if (!is_url(text)) refuse_address("is not a URL");
  text = trim(text);
  if (text.find_first_of("@?#") != std::string_view::npos) {
    throw UsageError("an address may hold no user, password or query, since all can read a command line",
                     "Set REGPROF_STORE_USER and REGPROF_STORE_PASSWORD, or name a file that sets them in "
                     "REGPROF_STORE_CREDENTIALS.");
  }
  const std::string typed_scheme = lower_case(text.substr(0, text.find(kAfterScheme)));
  text.remove_prefix(typed_scheme.size() + kAfterScheme.size());
  const bool is_https = typed_scheme.ends_with("+https");
  const std::string_view name(typed_scheme.data(), typed_scheme.size() - (is_https ? 6 : 0));
  const auto* scheme = std::ranges::find(kSchemes, name, &Scheme::name);
  if (scheme == kSchemes.end()) refuse_address(fmt::format("cannot start with {}://", typed_scheme));

  while (text.ends_with('/')) text.remove_suffix(1);
  const std::size_t slash = text.find('/');
  const std::string server = host_and_port(text.substr(0, slash), is_https ? scheme->https_port : scheme->http_port);
  const std::string_view path = slash == std::string_view::npos ? scheme->default_path : text.substr(slash);
  const bool is_database = scheme->protocol == Protocol::clickhouse;
  if (is_database && !consists_of(path.substr(1), "_-"))
    refuse_address("has a database whose name is not made of letters, digits, '_' and '-'");
  if (!consists_of(path, "/-._~%:")) refuse_address("has no valid path");
  return {.protocol = scheme->protocol,
          .text = fmt::format("{}://{}{}", typed_scheme, server, path),
          .origin = fmt::format("{}://{}", is_https ? "https" : "http", server),
          .path = std::string(is_database ? path.substr(1) : path)};
}

ServerAddress parse_store_address(std::string_view text) {
  ServerAddress address = parse_server_address(text);
  if (address.protocol == Protocol::clickhouse) return address;
  throw UsageError(fmt::format("regprof can only push recordings to {}", address.text),
                   "Use that server's own tools, or give a clickhouse:// address.");
}

}  // namespace regprof::store
