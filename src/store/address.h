#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace regprof::store {

enum class Protocol : std::uint8_t { clickhouse, otlp, pyroscope };

/// Where profiles go or come from, as in clickhouse://db:8123/profiles. It never holds a credential.
struct ServerAddress {
  Protocol protocol = Protocol::clickhouse;
  /// For messages: the whole address, with the default port and database filled in.
  std::string text;
  /// "https://db:8443"
  std::string origin;
  /// ClickHouse's database, or the others' path from its first slash on.
  std::string path;
};

/// Whether an argument starts with a scheme and "://", and so names no file.
[[nodiscard]] bool is_url(std::string_view text);

/// Throws UsageError, whose message never repeats a part of `text` that could be a password.
[[nodiscard]] ServerAddress parse_server_address(std::string_view text);

/// The same for an address that must be ClickHouse's, since the others only take profiles.
[[nodiscard]] ServerAddress parse_store_address(std::string_view text);

}  // namespace regprof::store
