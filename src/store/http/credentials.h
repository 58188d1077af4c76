#pragma once

#include <string>
#include <string_view>

namespace regprof::store {

/// Each field has a variable, such as REGPROF_STORE_USER. An empty one is not used.
struct Credentials {
  std::string user;
  std::string password;
  /// A bearer token, in place of the two above.
  std::string token;
  /// Grafana's X-Scope-OrgID.
  std::string tenant;
  /// The certificates to trust, in place of the machine's.
  std::string ca_file;

  bool operator==(const Credentials&) const = default;
};

/// From lines of VARIABLE=VALUE. Throws Error, which names a bad line of the file at `path` only by its number.
[[nodiscard]] Credentials parse_credentials(std::string_view text, std::string_view path);

/// From the environment, and for what that lacks from the file that REGPROF_STORE_CREDENTIALS names.
[[nodiscard]] Credentials read_credentials();

/// Wipes the secrets from the environment. A command would inherit them, and they lie at the top of its stack, which
/// `--keep-stacks` copies into the recording. Call it before any thread starts.
void erase_secrets_from_environment();

}  // namespace regprof::store
