#pragma once

#include <atomic>
#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "store/address.h"
#include "store/http/credentials.h"
#include "store/store_error.h"

namespace regprof::store {

struct HttpRequest {
  /// The path and the query, escaped.
  std::string target;
  std::string_view body;
  std::vector<std::string> headers{};
  /// How long the server may be silent.
  std::chrono::seconds patience{60};
};

struct HttpResponse {
  long status = 0;
  std::string body;
  std::chrono::seconds retry_after{};

  [[nodiscard]] bool is_success() const { return status / 100 == 2; }
};

/// POSTs to one server, and keeps the connection. It follows no redirect, so credentials go nowhere else. A request
/// can arrive twice, since libcurl sends it again if a kept connection turns out to be dead.
class HttpClient {
 public:
  /// Throws Error if libcurl cannot be loaded. It does not connect yet.
  HttpClient(ServerAddress address, Credentials credentials);
  ~HttpClient();

  [[nodiscard]] const ServerAddress& address() const { return address_; }
  /// Throws StoreError if no whole answer comes.
  [[nodiscard]] HttpResponse post(const HttpRequest& request);
  /// Makes the present request fail within a second, and all later ones at once. Any thread may call it.
  void cancel() { is_cancelled_ = true; }

  /// The start of a text from the server, on one line and without any secret that it may echo.
  [[nodiscard]] std::string quote(std::string_view text) const;
  [[nodiscard]] StoreError credentials_error() const;

 private:
  struct Handle;
  [[nodiscard]] StoreError transfer_error(int code) const;

  ServerAddress address_;
  Credentials credentials_;
  std::unique_ptr<Handle> handle_;
  std::atomic<bool> is_cancelled_ = false;
};

}  // namespace regprof::store
