#include "store/http/credentials.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>

#include "base/os/file.h"
#include "base/text/text.h"
#include "regprof/error.h"

namespace regprof::store {
namespace {

struct CredentialVariable {
  const char* name;
  std::string Credentials::* field;
  bool is_secret;
};

constexpr auto kCredentialVariables = std::to_array<CredentialVariable>({
    {"REGPROF_STORE_USER", &Credentials::user, false},
    {"REGPROF_STORE_PASSWORD", &Credentials::password, true},
    {"REGPROF_STORE_TOKEN", &Credentials::token, true},
    {"REGPROF_STORE_TENANT", &Credentials::tenant, false},
    {"REGPROF_STORE_CA_FILE", &Credentials::ca_file, false},
});

std::string_view without_quotes(std::string_view value) {
  const bool is_quoted = value.size() >= 2 && value.front() == value.back() && (value[0] == '"' || value[0] == '\'');
  return is_quoted ? value.substr(1, value.size() - 2) : value;
}

Credentials credentials_of_file() {
  const char* path = std::getenv("REGPROF_STORE_CREDENTIALS");
  if (path == nullptr || *path == '\0') return {};
  if (const std::optional<std::string> text = read_file(path)) return parse_credentials(*text, path);
  // The path is not repeated, in case that it is a password in the wrong variable.
  throw Error(fmt::format("cannot read the file that REGPROF_STORE_CREDENTIALS names: {}", errno_text(errno)),
              "Check its path and its permissions.");
}

}  // namespace

Credentials parse_credentials(std::string_view text, std::string_view path) {
  Credentials credentials;
  for (std::string_view line : lines_of(text)) {
    if (line.starts_with('#')) continue;
    if (line.starts_with("export ")) take_word(line);
    const std::size_t equals = line.find('=');
    const auto* variable = std::ranges::find(kCredentialVariables, trim(line.substr(0, equals)),
                                             [](const auto& known) { return std::string_view(known.name); });
    if (equals == std::string_view::npos || variable == kCredentialVariables.end()) {
      throw Error(
          fmt::format("line {} of {} sets no credential", std::count(text.begin(), line.begin(), '\n') + 1, path),
          "Write lines like REGPROF_STORE_PASSWORD=TEXT. The others end in USER, TOKEN, TENANT and CA_FILE.");
    }
    credentials.*variable->field = without_quotes(trim(line.substr(equals + 1)));
  }
  return credentials;
}

Credentials read_credentials() {
  Credentials credentials = credentials_of_file();
  for (const CredentialVariable& variable : kCredentialVariables) {
    std::string& value = credentials.*variable.field;
    if (const char* set = std::getenv(variable.name); set != nullptr && *set != '\0') value = set;
    // A line break would end an HTTP header.
    if (std::ranges::any_of(value, [](unsigned char byte) { return absl::ascii_iscntrl(byte); }))
      throw Error(fmt::format("{} holds a line break or another control character", variable.name), "Remove it.");
  }
  return credentials;
}

void erase_secrets_from_environment() {
  for (const CredentialVariable& variable : kCredentialVariables) {
    char* value = variable.is_secret ? std::getenv(variable.name) : nullptr;
    if (value == nullptr) continue;
    explicit_bzero(value, std::strlen(value));
    unsetenv(variable.name);
  }
}

}  // namespace regprof::store
