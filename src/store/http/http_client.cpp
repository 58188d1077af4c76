#include "store/http/http_client.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <curl/curl.h>
#include <dlfcn.h>
#include <fmt/format.h>

#include "base/os/file.h"
#include "base/text/escape.h"
#include "base/version.h"

namespace regprof::store {
namespace {

constexpr long kConnectSeconds = 10;
constexpr std::size_t kMostQuotedServerBytes = 300;

/// libcurl brings some thirty libraries with it, which would slow the start of every command.
struct CurlLibrary {
  static void* open_library() {
    // Debian has a build for each TLS library, and all have the same interface. The portable archive has the first.
    for (const char* name : {"libcurl-gnutls.so.4", "libcurl.so.4"}) {
      if (void* library = dlopen(name, RTLD_NOW | RTLD_LOCAL)) return library;
    }
    throw Error("libcurl cannot be loaded, and talking to a server needs it", "Install libcurl4.");
  }

  template <class Function>
  Function* function(const char* name) const {
    if (void* address = dlsym(library, name)) return reinterpret_cast<Function*>(address);
    throw Error(fmt::format("this libcurl lacks {}", name), "Install libcurl4.");
  }

  void* library = open_library();
  decltype(curl_easy_init)* init = function<decltype(curl_easy_init)>("curl_easy_init");
  decltype(curl_easy_cleanup)* cleanup = function<decltype(curl_easy_cleanup)>("curl_easy_cleanup");
  decltype(curl_easy_setopt)* set = function<decltype(curl_easy_setopt)>("curl_easy_setopt");
  decltype(curl_easy_getinfo)* get = function<decltype(curl_easy_getinfo)>("curl_easy_getinfo");
  decltype(curl_easy_perform)* perform = function<decltype(curl_easy_perform)>("curl_easy_perform");
  decltype(curl_easy_strerror)* strerror = function<decltype(curl_easy_strerror)>("curl_easy_strerror");
  decltype(curl_slist_append)* append = function<decltype(curl_slist_append)>("curl_slist_append");
  decltype(curl_slist_free_all)* free_list = function<decltype(curl_slist_free_all)>("curl_slist_free_all");
};

std::size_t append_to_body(char* data, std::size_t /*one*/, std::size_t size, void* body) try {
  static_cast<std::string*>(body)->append(data, size);
  return size;
} catch (const std::bad_alloc&) {
  return 0;
}

int check_cancellation(void* is_cancelled, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<std::atomic<bool>*>(is_cancelled)->load() ? 1 : 0;
}

/// ClickHouse's own name for a user who has only a password.
std::string user_or_default(const Credentials& credentials) {
  return credentials.user.empty() ? "default" : credentials.user;
}

}  // namespace

struct HttpClient::Handle {
  CurlLibrary curl;
  std::unique_ptr<CURL, decltype(curl.cleanup)> easy{curl.init(), curl.cleanup};
  std::array<char, CURL_ERROR_SIZE> error_text{};

  template <class Value>
  void set(CURLoption option, Value value) {
    curl.set(easy.get(), option, value);
  }

  template <class Value>
  [[nodiscard]] Value get(CURLINFO what) const {
    Value value{};
    curl.get(easy.get(), what, &value);
    return value;
  }
};

HttpClient::HttpClient(ServerAddress address, Credentials credentials)
    : address_(std::move(address)), credentials_(std::move(credentials)), handle_(std::make_unique<Handle>()) {
  if (!handle_->easy) throw Error("libcurl cannot start", "Check that libcurl4 and its TLS library are whole.");
  handle_->set(CURLOPT_NOSIGNAL, 1L);
  handle_->set(CURLOPT_ERRORBUFFER, handle_->error_text.data());
  handle_->set(CURLOPT_USERAGENT, fmt::format("regprof/{}", version()).c_str());
  handle_->set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
  handle_->set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  handle_->set(CURLOPT_TCP_KEEPALIVE, 1L);
  handle_->set(CURLOPT_WRITEFUNCTION, append_to_body);
  handle_->set(CURLOPT_NOPROGRESS, 0L);
  handle_->set(CURLOPT_XFERINFOFUNCTION, check_cancellation);
  handle_->set(CURLOPT_XFERINFODATA, &is_cancelled_);
  if (!credentials_.ca_file.empty()) {
    handle_->set(CURLOPT_CAINFO, credentials_.ca_file.c_str());
    handle_->set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
  if (!credentials_.token.empty()) {
    handle_->set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    handle_->set(CURLOPT_XOAUTH2_BEARER, credentials_.token.c_str());
  } else if (!credentials_.user.empty() || !credentials_.password.empty()) {
    handle_->set(CURLOPT_USERNAME, user_or_default(credentials_).c_str());
    handle_->set(CURLOPT_PASSWORD, credentials_.password.c_str());
  }
}

HttpClient::~HttpClient() = default;

HttpResponse HttpClient::post(const HttpRequest& request) {
  if (is_cancelled_) throw transfer_error(CURLE_ABORTED_BY_CALLBACK);
  const CurlLibrary& curl = handle_->curl;
  // With "Expect", a large body would wait for a round trip.
  const std::unique_ptr<curl_slist, decltype(curl.free_list)> headers(curl.append(nullptr, "Expect:"), curl.free_list);
  for (const std::string& header : request.headers) curl.append(headers.get(), header.c_str());
  if (!credentials_.tenant.empty()) curl.append(headers.get(), ("X-Scope-OrgID: " + credentials_.tenant).c_str());

  HttpResponse response;
  handle_->set(CURLOPT_URL, (address_.origin + request.target).c_str());
  handle_->set(CURLOPT_HTTPHEADER, headers.get());
  handle_->set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
  handle_->set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  handle_->set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(request.patience.count()));
  handle_->set(CURLOPT_WRITEDATA, &response.body);
  if (const CURLcode code = curl.perform(handle_->easy.get()); code != CURLE_OK) throw transfer_error(code);
  response.status = handle_->get<long>(CURLINFO_RESPONSE_CODE);
  response.retry_after = std::chrono::seconds(handle_->get<curl_off_t>(CURLINFO_RETRY_AFTER));
  return response;
}

StoreError HttpClient::transfer_error(int code) const {
  const std::string detail = quote(handle_->error_text.data());
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return {Failure::setup, fmt::format("the certificate of {} is not trusted: {}", address_.text, detail),
              "Use the host name that it was made for, and name the file of its authority in REGPROF_STORE_CA_FILE."};
    case CURLE_SSL_CACERT_BADFILE:
      return {Failure::setup, fmt::format("cannot read the certificates to trust: {}", detail),
              "Name a file of certificates in PEM format in REGPROF_STORE_CA_FILE."};
    case CURLE_SSL_CONNECT_ERROR:
      return {Failure::transient, fmt::format("{} does not answer in TLS: {}", address_.text, detail),
              "Check the port, or leave +https out."};
    default: break;
  }
  // libcurl's own text has the milliseconds that it tried, so one outage would give many different warnings.
  const auto os_error = static_cast<int>(handle_->get<long>(CURLINFO_OS_ERRNO));
  const std::string cause = code == CURLE_COULDNT_CONNECT && os_error != 0
                                ? errno_text(os_error)
                                : handle_->curl.strerror(static_cast<CURLcode>(code));
  return {Failure::transient, fmt::format("no answer from {}: {}", address_.text, cause),
          "Check that the server runs, and its host and HTTP port. For HTTPS, add +https before the '://'."};
}

std::string HttpClient::quote(std::string_view text) const {
  std::string line(text);
  const std::string basic = absl::Base64Escape(user_or_default(credentials_) + ":" + credentials_.password);
  for (const std::string& secret : {basic, credentials_.password, credentials_.token}) {
    if (!secret.empty()) absl::StrReplaceAll({{secret, "[hidden]"}}, &line);
  }
  absl::StrReplaceAll({{"\n", " "}, {"\r", " "}}, &line);
  absl::RemoveExtraAsciiWhitespace(&line);
  return printable(line.substr(0, kMostQuotedServerBytes)) + (line.size() > kMostQuotedServerBytes ? "…" : "");
}

StoreError HttpClient::credentials_error() const {
  const bool has_some = !credentials_.user.empty() || !credentials_.password.empty() || !credentials_.token.empty();
  return {Failure::setup,
          fmt::format("{} {}", address_.text, has_some ? "refuses the credentials" : "asks for credentials"),
          "Set REGPROF_STORE_USER and REGPROF_STORE_PASSWORD, or REGPROF_STORE_TOKEN, in the environment or in the "
          "file that REGPROF_STORE_CREDENTIALS names."};
}

}  // namespace regprof::store
